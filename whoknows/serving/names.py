"""The one way to find a person from what somebody typed: an id, a handle or a name."""

import re
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Only the accents of Latin, Greek and Cyrillic letters: other scripts' marks are part of the word.
_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_NAME_AND_ADDRESS = re.compile(r"([^<>]*)<([^<>]+)>\s*")


def folded(text: str) -> str:
    """Text as it is compared: without case, accents, stray spaces, unseen marks or a leading @."""
    if not text.isascii():
        letters = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
        text = "".join(c for c in letters.translate(_STROKED) if unicodedata.category(c) != "Cf")
    return " ".join(text.lower().split()).removeprefix("@").lstrip()


class PersonFinder:
    """Finds rows of a frame that has `id`, `name` and perhaps `handle`."""

    def __init__(self, people: "pl.DataFrame") -> None:
        self._people = people
        self._indexes: dict[tuple[str, bool], dict[str, list[int]]] = {}

    def closest(self, typed: str) -> list[int]:
        """Who is meant: an id wins over a handle, and that over a name. Several are namesakes."""
        return next(filter(None, self._matches(typed)), [])

    def everyone(self, typed: str) -> list[int]:
        """All who could be meant. An opt-out holds for each of them."""
        return sorted({row for rows in self._matches(typed) for row in rows})

    def with_id(self, id_: str | None) -> list[int]:
        return self._index("id", fold=False).get(id_, []) if id_ else []

    def _matches(self, typed: str) -> Iterator[list[int]]:
        """The rows that match, surest first."""
        texts = [typed.strip()]
        if both := _NAME_AND_ADDRESS.fullmatch(typed):
            texts += [both[2].strip(), both[1].strip(" \"'")]
        for text in texts:
            yield self.with_id(text)
            # A mention holds a handle, which may happen to be someone else's id.
            is_mention = text.startswith("@")
            for column in ("handle", "id", "name") if is_mention else ("id", "handle", "name"):
                yield self._index(column, fold=True).get(_key(text), [])

    def _index(self, column: str, fold: bool) -> dict[str, list[int]]:
        if (column, fold) not in self._indexes:
            index: dict[str, list[int]] = {}
            texts = self._people[column].to_list() if column in self._people.columns else []
            for row, text in enumerate(texts):
                if text and (key := _key(text) if fold else text):
                    index.setdefault(key, []).append(row)
            self._indexes[column, fold] = index
        return self._indexes[column, fold]


def _key(text: str) -> str:
    """Without any space, as a mention spells a name: @AdaLovelace."""
    return folded(text).replace(" ", "")
