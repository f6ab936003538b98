"""Keys, caching, locking and publishing, written once for all stages."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact, Artifacts, digest_of
from whoknows.work import one_blas_thread


@dataclass(frozen=True)
class Stage:
    """A function from artifacts and plain options to a value that storage can keep.

    It may also take `settings`, holding only the groups in `reads`, and `folder`, to write
    files of its own into. Raise `version` when the same inputs would give another value.
    """

    function: Callable[..., Any]
    version: int
    reads: tuple[str, ...]
    looks_outside: bool  # it always runs, and counts as cached when it finds nothing new

    @property
    def name(self) -> str:
        return self.function.__name__


def stage(
    version: int, reads: tuple[str, ...] = (), looks_outside: bool = False
) -> Callable[[Callable[..., Any]], Stage]:
    return lambda function: Stage(function, version, reads, looks_outside)


@dataclass(frozen=True)
class Outcome:
    value: Any
    cached: bool


@dataclass(frozen=True)
class Job:
    """One call of a stage. It runs wherever the workspace can be reached."""

    stage: Stage
    store: Artifacts
    settings: Settings
    arguments: tuple[Any, ...]  # artifacts and options: these make the key
    context: dict[str, Any] = field(default_factory=dict)  # where things lie: not in the key
    force: bool = False

    def __call__(self) -> Outcome:
        recipe = {
            "stage": self.stage.name,
            "version": self.stage.version,
            "settings": self.settings.model_dump(mode="json", include=set(self.stage.reads)),
            "inputs": _described(self.arguments),
        }
        key = f"{self.stage.name}-{digest_of(recipe)}"
        with self.store.claim(key):
            reusable = not self.force and not self.stage.looks_outside
            if reusable and (found := self.store.find(key)):
                found.touch()
                return Outcome(found, cached=True)
            artifact, known = self.store.publish(key, recipe, self._compute)
        return Outcome(artifact, cached=known and self.stage.looks_outside and not self.force)

    def _compute(self, folder: Path) -> Any:
        offered = {"settings": self.settings.only(self.stage.reads), "folder": folder}
        wanted = inspect.signature(self.stage.function).parameters
        extras = {name: value for name, value in offered.items() if name in wanted}
        # The same figures on any number of cores. A mere look outside should load no NumPy.
        with nullcontext() if self.stage.looks_outside else one_blas_thread():
            return self.stage.function(*self.arguments, **extras, **self.context)


def _described(argument: Any) -> Any:
    """An input counts by its content, so later stages rerun exactly when its bytes change."""
    match argument:
        case Artifact():
            return argument.digest
        case dict():
            return {name: _described(item) for name, item in argument.items()}
        case list() | tuple():
            return [_described(item) for item in argument]
    return argument
