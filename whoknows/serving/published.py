"""The published model, as it stands towards the latest read of the source.

Whatever people are shown comes from the latest read. Usually the model has seen that very read.
When it has not, because it was rolled back, a newer one was held back or a run failed, the history
and the catalogue are brought up to the read in memory, and the router keeps what it knew.
"""

from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from whoknows.history import COLUMNS_READ, History, Questions, rows_of
from whoknows.models.model import Model
from whoknows.models.registry import model_class
from whoknows.serving.catalogue import Catalogue
from whoknows.serving.reasons import Explainer
from whoknows.settings import Settings
from whoknows.storage.latest_read import Read
from whoknows.storage.releases import Release
from whoknows.storage.tables import Tables
from whoknows.storage.workspace import Home
from whoknows.text.encoder import Encoder

ROUTER = "router"
Value = TypeVar("Value")


class Published:
    """Its parts load on first use. All of them number questions and people alike."""

    def __init__(self, home: Home, release: Release, read: Read | None) -> None:
        self.release, self.read = release, read
        self._store = home.workspace.artifacts
        self._models: dict[str, Model] = {}
        self._tables = self._store.named(read.tables) if read else None
        self._is_behind = self._tables is not None and self._tables.digest != release.tables

    @property
    def data(self) -> dict[str, Any]:
        """The summary of the posts that are shown."""
        return self.read.data if self.read else self.release.data

    @cached_property
    def settings(self) -> Settings:
        """Those that the model was trained with."""
        return Settings.model_validate(self.release.settings)

    @cached_property
    def encoder(self) -> Encoder:
        return self._load("encoder", Encoder)

    @cached_property
    def history(self) -> History:
        stored = self._load("history", History)
        if not self._is_behind:
            return stored
        tables = self._latest()
        return self.encoder.newer_history(tables.outline(COLUMNS_READ), stored, tables.rows)

    @cached_property
    def catalogue(self) -> Catalogue:
        stored = self._store.named(self.release.artifacts["catalogue"])
        if not self._tables or (not self._is_behind and stored.is_whole()):
            return stored.load(Catalogue)
        from whoknows.serving.cataloguing import catalogue_of  # slow to import

        return catalogue_of(self._latest(), self.history, self.encoder, stored)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.catalogue)

    def model(self, name: str) -> Any:
        """A published model is loaded. Any other is fitted here, once."""
        if name not in self._models:
            self._models[name] = self._make(name)
        return self._models[name]

    def _make(self, name: str) -> Any:
        kind = model_class(name)
        if name not in self.release.artifacts:
            return kind.fit(self.history, self.settings)
        model: Any = self._load(name, kind)
        if name == ROUTER:
            return _Renumbered(model, self.history) if self._is_behind else model
        # Few ask for these, so a refresh leaves them as they are.
        return model.observe(self.history) if self._is_behind or self.release.refreshed else model

    def _latest(self) -> Tables:
        assert self._tables
        return self._tables.load(Tables)

    def _load(self, role: str, expected: type[Value]) -> Value:
        return self._store.named(self.release.artifacts[role]).load(expected)


class _Renumbered:
    """A router that speaks of another history's people. One whom it has not seen has no chance."""

    def __init__(self, router: Any, history: History) -> None:
        self._router = router
        self._theirs = rows_of(history.people, router.people)
        self._ours = rows_of(router.people, history.people)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._router, name)

    def score(self, questions: Questions) -> np.ndarray:
        return np.where(self._theirs >= 0, self._router.score(questions)[:, self._theirs], 0)

    def top(
        self, questions: Questions, count: int, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        people, chances = self._router.top(
            questions, count, (self._ours >= 0) & allowed[self._ours]
        )
        return np.where(people >= 0, self._ours[people], -1), chances
