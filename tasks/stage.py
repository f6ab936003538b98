"""What makes a function a stage: its key, its place in the cache, its lock and its Prefect task."""

import inspect
import logging
import pkgutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args

from whoknows.models.registry import code_and_settings_of, is_foreign
from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact, Artifacts, digest_of
from whoknows.tasks.code import fingerprint
from whoknows.work import one_blas_thread, release_memory

if TYPE_CHECKING:
    from prefect import Task

log = logging.getLogger(__name__)

RETRY_SECONDS = [2.0, 20.0, 60.0]


@dataclass(frozen=True)
class Stage:
    """A function from the values of earlier stages, and plain options, to a value to store.

    Its positional parameters are its inputs. Each is loaded as the type that it is annotated
    with, unless that is `Artifact`. Its keyword parameters may be `settings`, which holds only
    the groups in `reads`, and what the flow gives it of this machine, which is not in the key.
    One of those may be `earlier`: an artifact of the same stage, which spares it some work.
    """

    function: Callable[..., Any]
    tells: Callable[[Any], str]  # what the value holds, for the log
    reads: tuple[str, ...] = ()
    # A stage that `looks` outside always runs, and counts as cached if it finds nothing new. One
    # that `acts` stores nothing, and counts as cached unless its value says that it `changed`.
    kind: Literal["computes", "looks", "acts"] = "computes"
    is_outdated: Callable[[Artifact], bool] = lambda _: False
    retries_on: type[Exception] | None = None

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """Their types, by name."""
        parameters = inspect.signature(self.function).parameters.values()
        return {p.name: p.annotation for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD}

    @cached_property
    def task(self) -> "Task[..., Any]":
        """Made on first use, since importing Prefect takes longer than a whole cached run.

        The workspace is the cache. A record kept by Prefect could outlive a damaged artifact.
        """
        from prefect import Task
        from prefect.cache_policies import NO_CACHE
        from prefect.states import Completed

        def perform(job: Job, **inputs: Any) -> Any:
            done = job.run(inputs)
            return Completed(name=done.state, data=done)

        def is_transient(task: Any, task_run: Any, state: Any) -> bool:
            return isinstance(state.result(raise_on_failure=False), self.retries_on or ())

        kind = inspect.Parameter.KEYWORD_ONLY  # so that the UI names each input
        parameters = [inspect.Parameter(name, kind) for name in ("job", *self.inputs)]
        perform.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return Task(
            perform,
            name=self.name,
            description=self.function.__doc__,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_SECONDS) if self.retries_on else 0,
            retry_delay_seconds=RETRY_SECONDS,
            retry_condition_fn=is_transient,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{self.function.__module__}:{self.name}",)


def stage(tells: Callable[[Any], str], **options: Any) -> Callable[[Callable[..., Any]], Stage]:
    return lambda function: Stage(function, tells, **options)


def rows(table: Any) -> str:
    return f"{len(table):,} rows"


@dataclass(frozen=True)
class Done:
    """What a stage hands to the next. The value is an artifact, unless the stage acts."""

    value: Any
    cached: bool
    seconds: float

    @property
    def state(self) -> str:
        return "Cached" if self.cached else "Completed"


class Job:
    """One call of a stage. Without a `context` it runs wherever the workspace can be reached."""

    def __init__(
        self,
        stage: Stage,
        label: str,
        store: Artifacts,
        settings: Settings,
        context: dict[str, Any],
        force: bool = False,
        model: str | None = None,
    ) -> None:
        self.stage, self.label, self.store = stage, label, store
        module, *reads = code_and_settings_of(model) if model else ("",)
        self.modules, self.reads = [module] if module else [], {*stage.reads, *reads}
        self.context = context
        self.force = force or is_foreign(model or "")  # there is no telling what its code reads
        self.settings = settings.only(self.reads)

    def run(self, inputs: dict[str, Any]) -> Done:
        start = time.perf_counter()
        if self.stage.kind == "acts":
            value = self._compute(inputs)
            cached, contents = not value.changed, self.stage.tells(value)
        else:
            value, cached = self._find_or_compute(inputs)
            contents = value.contents()
        seconds = time.perf_counter() - start
        line = f"{self.label:<22}{'cached' if cached else f'{seconds:.1f} s':>9}   {contents}"
        log.info(line, extra={"cached": cached})
        if seconds > 1:
            release_memory()
        return Done(value, cached, round(seconds, 2))

    def _find_or_compute(self, inputs: dict[str, Any]) -> tuple[Artifact, bool]:
        stage = self.stage
        recipe = {
            "stage": stage.name,
            "code": fingerprint(stage.function, *self.modules),
            "settings": self.settings.model_dump(mode="json", include=self.reads),
            # An input counts by its content, so a stage reruns exactly when that changes.
            "inputs": _each_artifact(inputs, lambda artifact: artifact.digest),
        }
        key = f"{stage.name}-{digest_of(recipe)}"
        with self.store.claim(key):
            found = stage.kind == "computes" and not self.force and self.store.find(key)
            if found and not stage.is_outdated(found):
                found.touch()
                return found, True
            earlier = self.context.get("earlier")
            if earlier and (self.force or not earlier.is_made_like(recipe)):
                self.context = self.context | {"earlier": None}
            value = self._compute(inputs)
            artifact, known = self.store.put(key, value, stage.tells(value), **recipe)
        return artifact, known and stage.kind == "looks" and not self.force

    def _compute(self, inputs: dict[str, Any]) -> Any:
        def loaded(name: str, expected: Any) -> Any:
            as_it_is = Artifact in (expected, *get_args(expected))
            return _each_artifact(inputs[name], lambda a: a if as_it_is else a.load(expected))

        arguments = [loaded(name, expected) for name, expected in self.stage.inputs.items()]
        settings = {"settings": self.settings} if self.reads else {}
        if "seed" in self.reads:  # it fits something, and a BLAS that loads later is not limited
            import scipy.linalg  # noqa: F401
        with one_blas_thread():  # the same figures on any number of cores
            return self.stage.function(*arguments, **settings, **self.context)


def _each_artifact(argument: Any, change: Callable[[Artifact], Any]) -> Any:
    match argument:
        case Done():
            return _each_artifact(argument.value, change)
        case Artifact():
            return change(argument)
        case dict():
            return {name: _each_artifact(item, change) for name, item in argument.items()}
        case list() | tuple():
            return [_each_artifact(item, change) for item in argument]
    return argument
