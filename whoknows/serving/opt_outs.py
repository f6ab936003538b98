"""Who has opted out: in the operator's preferences, or on their own page. Either is enough."""

import os
from pathlib import Path

import numpy as np
import polars as pl

from whoknows.storage.files import checksum
from whoknows.storage.workspace import Home


class OptOuts:
    """It looks at the files on every call, and matches names again only if they have changed."""

    def __init__(self, home: Home, people: pl.DataFrame) -> None:
        """`people` has `id`, `name` and perhaps `handle`."""
        self._home, self._people = home, people
        self._last: tuple[list[bytes | None], np.ndarray] = [], np.zeros(0, bool)

    def mask(self) -> np.ndarray:
        """Per person, whether they have opted out."""
        # By content, since two edits can share a size and a modification time.
        contents = _contents(self._home)
        seen, mask = self._last
        if contents != seen or b"" in contents:
            is_any = any(content is not None for content in contents)
            mask = self._match() if is_any else np.zeros(self._people.height, bool)
            self._last = contents, mask
        return mask.copy()

    def _match(self) -> np.ndarray:
        from whoknows.serving.preferences import rows_named  # slow to import
        from whoknows.storage.choices import read_choices

        stopped = [id_ for id_, choices in read_choices(self._home).items() if choices.opt_out]
        mask = self._people["id"].is_in(stopped).to_numpy(writable=True)
        for rows in rows_named(self._home, self._people).opt_outs.values():
            mask[rows] = True
        return mask


def opt_outs_checksum(home: Home) -> str:
    """It changes whenever the opt-outs may have."""
    return checksum(repr(_contents(home)).encode())


def _contents(home: Home) -> list[bytes | None]:
    return [*map(_content, (home.preferences_file, home.choices_file, home.named_file))]


def _content(path: Path) -> bytes | None:
    """None if there is no such file. Empty if it cannot be read: its reader then says why."""
    try:
        return path.read_bytes() if os.path.lexists(path) else None
    except OSError:
        return b""
