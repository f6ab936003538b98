"""What stages compute, kept by key and checked by checksum.

An artifact is the manifest `artifacts/KEY/DIGEST.json` and the files in `artifacts/parts/` that it
lists. The key comes from what went into it and the digest from what came out, so an artifact never
changes while someone reads it.
"""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, overload

from whoknows.storage import codec
from whoknows.storage.files import checksum, locked, write_atomically
from whoknows.storage.parts import Damaged, Part

Value = TypeVar("Value")


def digest_of(content: Any) -> str:
    return checksum(json.dumps(content, sort_keys=True).encode())[:20]


@dataclass(frozen=True)
class Artifact:
    manifest: Path

    @property
    def name(self) -> str:
        return f"{self.manifest.parent.name}/{self.digest}"

    @property
    def digest(self) -> str:
        return self.manifest.stem

    @property
    def stage(self) -> str:
        return self.manifest.parent.name.partition("-")[0]

    @overload
    def load(self, expected: type[Value]) -> Value: ...
    @overload
    def load(self, expected: Any) -> Any: ...
    def load(self, expected: Any) -> Any:
        try:
            return codec.read(self._read()["value"], self._store.parts, expected)
        except (KeyError, TypeError, ValueError) as error:  # other code wrote it, in another shape
            raise Damaged(self.manifest) from error

    def parts(self) -> list[Part]:
        return [Part(self._store.parts / name) for name in codec.part_names(self._read()["value"])]

    def contents(self) -> str:
        """What it holds, in a few words."""
        return self._read()["contents"]

    def note(self) -> str | None:
        """What the stored value has to tell the user, read without loading the value."""
        return self._read()["note"]

    def is_made_like(self, recipe: dict[str, Any]) -> bool:
        """Whether it is whole, and the same code made it with the same settings."""
        parts = "stage", "code", "settings"
        return self.is_whole() and all(self._read().get(part) == recipe[part] for part in parts)

    def is_whole(self) -> bool:
        with suppress(Damaged):
            return all(part.is_whole() for part in self.parts())
        return False

    def touch(self) -> None:
        """Mark it as just used, which is what clean-up goes by."""
        with suppress(FileNotFoundError):
            os.utime(self.manifest, ns=(time.time_ns(),) * 2)

    @property
    def _store(self) -> "Artifacts":
        return Artifacts(self.manifest.parents[1])

    def _read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            manifest = json.loads(self.manifest.read_bytes())
            if digest_of(manifest["value"]) == self.digest and {"note", "contents"} < {*manifest}:
                return manifest
        raise Damaged(self.manifest)


@dataclass(frozen=True)
class Artifacts:
    root: Path

    @property
    def parts(self) -> Path:
        return self.root / "parts"

    def named(self, name: str) -> Artifact:
        return Artifact(self.root / f"{name}.json")

    def __iter__(self) -> Iterator[Artifact]:
        return map(Artifact, self.root.glob("*-*/[!.]*.json"))

    def find(self, key: str) -> Artifact | None:
        """The newest artifact with this key, unless it is damaged."""
        manifests = (self.root / key).glob("[!.]*.json")
        newest = max(manifests, key=lambda path: path.stat().st_mtime_ns, default=None)
        found = newest and Artifact(newest)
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

    def put(self, key: str, value: Any, contents: str = "", **recipe: Any) -> tuple[Artifact, bool]:
        """Store a value. Also tells whether the very same artifact was there already."""
        outline = codec.write(value, self.parts)
        artifact = self.named(f"{key}/{digest_of(outline)}")
        if known := artifact.is_whole():
            artifact.touch()
        else:
            about = {"contents": contents, "note": getattr(value, "note", None)}
            manifest = json.dumps({**about, **recipe, "value": outline})
            write_atomically(artifact.manifest, manifest.encode(), durably=False)
        return artifact, known

    def discard(self, artifact: Artifact) -> None:
        """Its parts go at the next clean-up, unless another artifact has them too."""
        artifact.manifest.unlink(missing_ok=True)
        self._drop_if_empty(artifact.manifest.parent)

    def _drop_if_empty(self, key_folder: Path) -> None:
        if not any(key_folder.glob("[!.]*")):
            shutil.rmtree(key_folder, ignore_errors=True)
