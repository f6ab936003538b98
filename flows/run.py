"""One run of a flow: it calls the stages as Prefect tasks, and keeps account of them."""

import errno
import gc
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.states import Completed, State

from whoknows.errors import WhoknowsError
from whoknows.flows.cluster import Cluster, connected, local_processes
from whoknows.settings import Settings
from whoknows.sources.locate import Local
from whoknows.storage.artifacts import Artifact
from whoknows.storage.cleanup import clean_up
from whoknows.storage.workspace import Home, Workspace
from whoknows.tasks.sources import Origin
from whoknows.tasks.stage import Job, Outcome, Stage
from whoknows.work import cores

log = logging.getLogger(__name__)
logging.getLogger("whoknows").setLevel(logging.INFO)  # a served run has no command to do so
Value = TypeVar("Value")

MOST_AT_ONCE = 32


class StageFailed(WhoknowsError):
    """Carries the state of every stage so far, for `--json`."""

    stages: dict[str, str]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def in_prefect() -> bool:
    return FlowRunContext.get() is not None


@task(cache_policy=NO_CACHE, persist_result=False)
def _as_task(work: Callable[[], Outcome]) -> State:
    """The workspace is the cache. A record kept by Prefect could outlive a damaged artifact."""
    outcome = work()
    return Completed(name="Cached" if outcome.cached else "Completed", data=outcome)


@dataclass
class Run:
    home: Home
    settings: Settings
    cluster: Cluster = None
    force: tuple[str, ...] = ()
    prefix: str = ""  # tells communities apart when a flow has several
    on_stage: Callable[[float], None] | None = None  # told how many are done
    stages: dict[str, str] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    artifacts: list[Artifact] = field(default_factory=list)
    held_back: str | None = None  # why the model was not published
    processes: Executor | None = None

    def __call__(
        self,
        stage: Stage,
        *arguments: Any,
        label: str | None = None,
        reads: tuple[str, ...] = (),
        **context: Any,
    ) -> Artifact:
        """Run a stage, or find its artifact. `reads` adds to the settings that the stage reads."""
        label = label or stage.name
        stage = replace(stage, reads=(*stage.reads, *reads))
        store = self.home.workspace.artifacts
        job = Job(stage, store, self.settings, arguments, context, label in self.force)
        # A job with a context needs this machine's files or secrets.
        artifact = self.step(label, job, portable=not context)
        self.artifacts.append(artifact)
        return artifact

    def step(self, label: str, work: Callable[[], Outcome], portable: bool = False) -> Any:
        start = time.perf_counter()
        try:
            outcome = self._perform(label, work, portable)
        except Exception as error:
            self.stages[label] = "Failed"
            failure = StageFailed(_explain(self.prefix + label, error))
            failure.stages = self.stages
            raise failure from error
        self.stages[label] = "Cached" if outcome.cached else "Completed"
        self.seconds[label] = round(time.perf_counter() - start, 2)
        if not outcome.cached:
            log.info("%-22s %6.1f s", self.prefix + label, self.seconds[label])
            if self.seconds[label] > 1:
                gc.collect()  # cycles can hold a long stage's arrays
            if self.on_stage:
                self.on_stage(len(self.stages))
        return outcome.value

    def together(self, calls: Iterable[Callable[[], Value]], at_once: int = 1) -> list[Value]:
        """Independent work: all side by side on a cluster, and else `at_once` at a time."""
        if not self.cluster and at_once == 1:
            return [call() for call in calls]
        pool = ThreadPoolExecutor(MOST_AT_ONCE if self.cluster else at_once)
        try:
            futures = [pool.submit(copy_context().run, call) for call in calls]
            return [future.result() for future in futures]
        finally:
            pool.shutdown(cancel_futures=True)

    def in_processes(self, calls: Iterable[Callable[[], Value]]) -> list[Value]:
        """`together`, for long stages that would wait for the interpreter's lock in threads."""
        count = min(cores(), self.settings.operations.processes)
        if self.cluster or count == 1:
            return self.together(calls)
        try:
            with local_processes(count) as self.processes:
                return self.together(calls, count)
        finally:
            self.processes = None

    def notes(self) -> list[str]:
        """What the stages so far have to tell the user, cached or not."""
        return sorted({note for artifact in self.artifacts if (note := artifact.note())})

    @contextmanager
    def recorded(self, kind: str, origin: Origin) -> Iterator[None]:
        """Keep the record that `status` shows, which also saves these artifacts from clean-up."""
        record: dict[str, Any] = {"started": now(), "error": "It was interrupted."}
        try:
            yield
            record["error"] = None
        except Exception as error:
            record["error"] = str(error)
            raise
        finally:
            # Input that could not be read at all leaves no trace. A service that is down does.
            outage = not isinstance(origin.source, Local) and self.home.releases_file.exists()
            if self.artifacts or outage:
                record |= {"ended": now(), "stages": self.stages, "seconds": self.seconds}
                names = [artifact.name for artifact in self.artifacts]
                record |= {"held_back": self.held_back, "artifacts": names}
                # After a failure, a second one here must not hide its cause.
                with suppress(OSError) if record["error"] else nullcontext():
                    self.home.record_run(kind, record)

    def _perform(self, label: str, work: Callable[[], Outcome], portable: bool) -> Outcome:
        if portable and self.processes:
            work = partial(_in_process, self.processes, work)
        if not in_prefect():
            return work()
        named = _as_task.with_options(
            name=label.partition(":")[0], task_run_name=self.prefix + label
        )
        opaque = partial(work)  # Prefect and Dask would take a bare dataclass apart
        if portable and self.cluster:
            ended: Any = self.cluster.submit(named, {"work": opaque}).result()
        else:
            ended = named(opaque)
        return ended.result() if isinstance(ended, State) else ended


@contextmanager
def working_in(workspace: Workspace, settings: Settings) -> Iterator[Cluster]:
    with workspace.in_use(), connected(settings.operations.dask) as cluster:
        yield cluster
    clean_up(workspace, settings.operations)


def _in_process(processes: Executor, work: Callable[[], Outcome]) -> Outcome:
    return processes.submit(work).result()


def _explain(label: str, error: Exception) -> str:
    if isinstance(error, WhoknowsError):
        return str(error)
    resume = "run again; the stages that finished are kept"
    if getattr(error, "errno", None) == errno.ENOSPC or "No space left" in str(error):
        return f"The disk filled up in stage {label}. Free some space and {resume}."
    if isinstance(error, MemoryError):
        return f"Memory ran out in stage {label}. Free some, or lower lda.topics, and {resume}."
    return f"Stage {label} failed with {type(error).__name__}: {error}. Mend that and {resume}."
