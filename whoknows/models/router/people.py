"""Finding the history's people by id, and by the mentions in a text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from whoknows.asof.keys import UNKNOWN, keys_of
from whoknows.history import History

MOST_MENTIONS = 10  # in one post; more are a list of thanks, or code

_Lookup = tuple[np.ndarray, np.ndarray]  # sorted keys, and the person who has each


@dataclass(frozen=True)
class People:
    ids: pl.Series
    id_keys: np.ndarray
    handle_keys: np.ndarray

    @classmethod
    def of(cls, history: History, known: "People | None" = None, count: int = 0) -> "People":
        """The first `count` people are those of `known`."""
        ids = keys_of(history.people[count:].to_list())
        handles = _handle_keys(history.handles[count:].to_list())
        if known:
            ids = np.append(known.id_keys[:count], ids)
            handles = np.append(known.handle_keys[:count], handles)
        return cls(history.people, ids, handles)

    def __len__(self) -> int:
        return len(self.id_keys)

    def with_ids(self, keys: np.ndarray) -> np.ndarray:
        """The person whose id has each key, or -1."""
        return _find(self._by_id, keys)

    def mentioned(self, mentions: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """For a column of `mentions`: the row of each that names someone, and that person.

        Of several with one handle, it is taken to be the first who answered.
        """
        lists = enumerate(mentions.to_list())
        pairs = [(row, text) for row, texts in lists for text in (texts or ())[:MOST_MENTIONS]]
        if not pairs:
            return np.empty(0, int), np.empty(0, int)
        rows, texts = zip(*pairs, strict=True)
        handles = [text.partition("@")[2].partition("<")[0] for text in texts]
        people = _find(self._by_handle, _handle_keys(handles))
        return np.array(rows)[people >= 0], people[people >= 0]

    @cached_property
    def _by_id(self) -> _Lookup:
        return _lookup(self.id_keys)

    @cached_property
    def _by_handle(self) -> _Lookup:
        return _lookup(self.handle_keys)


def _handle_keys(handles: list[str]) -> np.ndarray:
    """A mention may differ in letter case and spaces, and may end a sentence."""
    return keys_of([handle.replace(" ", "").rstrip(".-").casefold() for handle in handles])


def _lookup(keys: np.ndarray) -> _Lookup:
    order = np.argsort(keys, kind="stable")
    return np.append(keys[order], np.iinfo(np.int64).max), np.append(order, -1)


def _find(lookup: _Lookup, keys: np.ndarray) -> np.ndarray:
    ordered, people = lookup
    places = ordered.searchsorted(keys)
    return np.where((ordered[places] == keys) & (keys != UNKNOWN), people[places], -1)
