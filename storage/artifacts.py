"""What stages compute, kept by key and checked by checksum.

An artifact lies at `artifacts/KEY/DIGEST/`. The key comes from what went into it and the digest
from what came out, so a folder's content never changes while someone reads it.
"""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whoknows.errors import WhoknowsError
from whoknows.storage import codec
from whoknows.storage.files import checksum, locked

if TYPE_CHECKING:
    from whoknows.community import Community

FORMAT = 1
MANIFEST = "manifest.json"


class DamagedArtifact(WhoknowsError):
    pass


def digest_of(content: Any) -> str:
    return checksum(json.dumps(content, sort_keys=True).encode())[:20]


@dataclass(frozen=True)
class Artifact:
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.digest}"

    @property
    def digest(self) -> str:
        return self.folder.name

    def load(self) -> Any:
        return codec.read(self._checked_outline(), self.folder)

    def community(self, bodies: bool = True) -> "Community":
        """The tables in an artifact of the parse stage."""
        from whoknows.storage.tables import read_tables

        self._checked_outline()
        return read_tables(self.folder, bodies)

    def note(self) -> str | None:
        """What the stored value has to tell the user, read without loading the value."""
        return codec.note_in(json.loads((self.folder / MANIFEST).read_bytes())["value"])

    def is_whole(self) -> bool:
        with suppress(DamagedArtifact):
            self._checked_outline()
            return True
        return False

    def touch(self) -> None:
        """Mark it as just used, which is what clean-up goes by."""
        with suppress(FileNotFoundError):
            os.utime(self.folder / MANIFEST, ns=(time.time_ns(),) * 2)

    def _checked_outline(self) -> codec.Outline:
        with suppress(OSError, ValueError, KeyError, TypeError):
            manifest = json.loads((self.folder / MANIFEST).read_bytes())
            checksums = {name: checksum(self.folder / name) for name in manifest["checksums"]}
            if digest_of([manifest["value"], checksums]) == self.digest:
                return manifest["value"]
        raise DamagedArtifact(
            f"{self.folder} is missing or damaged. `whoknows run` on the same source rebuilds it."
        )


@dataclass(frozen=True)
class Artifacts:
    root: Path

    def named(self, name: str) -> Artifact:
        return Artifact(self.root / name)

    def find(self, key: str) -> Artifact | None:
        """The newest artifact with this key, unless it is damaged."""
        manifests = (self.root / key).glob(f"[!.]*/{MANIFEST}")
        newest = max(manifests, key=lambda path: path.stat().st_mtime_ns, default=None)
        found = newest and Artifact(newest.parent)
        return found if found and found.is_whole() else None

    @contextmanager
    def claim(self, key: str) -> Iterator[None]:
        """Be the one process that works on a key. Others wait, then find the result."""
        (self.root / key).mkdir(parents=True, exist_ok=True)
        try:
            with locked(self.root / key / ".lock"):
                yield
        except BaseException:
            self._drop_if_empty(self.root / key)
            raise

    def publish(
        self, key: str, recipe: dict[str, Any], make: Callable[[Path], Any]
    ) -> tuple[Artifact, bool]:
        """Store what `make` returns, and any file that it leaves in the folder it is given.

        Also tells whether the very same artifact was there already. The caller holds the claim.
        """
        (self.root / key).mkdir(exist_ok=True)  # gone, if the last holder of the claim failed
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=self.root / key) as scratch:
            draft = Path(scratch)
            outline = codec.write(make(draft), draft)
            checksums = {file.name: checksum(file) for file in sorted(draft.iterdir())}
            artifact = self.named(f"{key}/{digest_of([outline, checksums])}")
            if known := artifact.is_whole():
                artifact.touch()
                return artifact, known
            manifest = {"format": FORMAT, **recipe, "checksums": checksums, "value": outline}
            (draft / MANIFEST).write_text(json.dumps(manifest, indent=1))
            artifact.folder.mkdir(exist_ok=True)
            for name in [*checksums, MANIFEST]:  # the manifest last: it makes the artifact real
                (draft / name).replace(artifact.folder / name)
        return artifact, known

    def discard(self, artifact: Artifact) -> None:
        shutil.rmtree(artifact.folder, ignore_errors=True)
        self._drop_if_empty(artifact.folder.parent)

    def _drop_if_empty(self, key_folder: Path) -> None:
        if not any(key_folder.glob("*/")):
            shutil.rmtree(key_folder, ignore_errors=True)
