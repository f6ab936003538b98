"""One run of a flow for one community: it submits the stages, and keeps account of them."""

import errno
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.settings import Settings
from whoknows.storage import attempts
from whoknows.storage.artifacts import Artifact
from whoknows.storage.attempts import Attempt
from whoknows.storage.cleanup import clean_up, is_full
from whoknows.storage.workspace import Home
from whoknows.tasks.stage import Done, Job, Stage

logging.getLogger("whoknows").setLevel(logging.INFO)  # a served run has no command to do so

Submitted = Any  # a Prefect future, or with no Prefect, `Done`. A later stage takes either.


class StageFailed(WhoknowsError):
    """Carries the state of every stage so far, for `--json`."""

    stages: dict[str, str]


class Direct:
    """The way to run with no Prefect server: each stage at once, in this process.

    `whoknows.flows.engine.Prefect` has the same members, and makes each stage a task run.
    """

    scheduled = False
    url: str | None = None

    def submit(self, job: Job, inputs: dict[str, Any]) -> Submitted:
        return job.run(inputs)

    def wait(self, submitted: Submitted) -> Done:
        return submitted

    def show(self, run: "Run", outcome: dict[str, Any]) -> None:
        """Present a finished run, wherever there is to do so."""


@dataclass
class Run:
    home: Home
    settings: Settings
    engine: Direct = field(default_factory=Direct)
    force: Sequence[str] = ()
    prefix: str = ""  # tells communities apart when a flow has several
    attempt: Attempt = field(default_factory=lambda: Attempt("run"))
    token: str | None = None  # from `Workspace.in_use`; without one, nothing is recorded
    _waiting: list[tuple[str, Submitted]] = field(default_factory=list)

    def __call__(
        self,
        stage: Stage,
        *inputs: Any,
        label: str | None = None,
        model: str | None = None,
        **context: Any,
    ) -> Submitted:
        """Submit a stage. The code and the settings of the named `model` join its key."""
        label = label or stage.name
        store, force = self.home.workspace.artifacts, label in self.force
        job = Job(stage, self.prefix + label, store, self.settings, context, force, model)
        with self._blaming(label):
            submitted = self.engine.submit(job, dict(zip(stage.inputs, inputs, strict=True)))
        self._waiting.append((label, submitted))
        if isinstance(submitted, Done):
            self.settle()
        return submitted

    def result(self, submitted: Submitted) -> Any:
        """Its artifact, once it and all the stages submitted so far are done."""
        self.settle()
        return self.engine.wait(submitted).value

    def settle(self) -> None:
        """Wait for the stages in the order of their submission, so that a cause comes first."""
        while self._waiting:
            label, submitted = self._waiting.pop(0)
            with self._blaming(label):
                done = self.engine.wait(submitted)
            self.attempt.stages[label], self.attempt.seconds[label] = done.state, done.seconds
            if isinstance(done.value, Artifact):
                self.attempt.artifacts.append(done.value.name)

    def notes(self) -> list[str]:
        """What the stages have to tell the user, cached or not."""
        self.settle()
        artifacts = map(self.home.workspace.artifacts.named, self.attempt.artifacts)
        return sorted({note for artifact in artifacts if (note := artifact.note())})

    def move_to(self, home: Home) -> None:
        """The source has been read, and turns out to be this community's."""
        if self.token:
            attempts.unmark(self.home, self.attempt.kind, self.token)
            attempts.mark_started(home, self.attempt.kind, self.token)
        self.home = home

    @contextmanager
    def _blaming(self, label: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.attempt.stages[label] = "Failed"
            failure = StageFailed(_explain(self.prefix + label, error))
            failure.stages = self.attempt.stages
            raise failure from error


@contextmanager
def running(
    kind: str, home: Home, settings: Settings, engine: Direct, **more: Any
) -> Iterator[Run]:
    """A run that leaves a record however it ends, and cleans up after itself."""
    workspace, ran_out = home.workspace, False
    if is_full(workspace):
        clean_up(workspace, settings.operations, disk_full=True)
    try:
        with workspace.in_use() as token:
            attempt = Attempt(kind, scheduled=engine.scheduled, url=engine.url)
            run = Run(home, settings, engine, attempt=attempt, token=token, **more)
            with _recorded(run, token):
                yield run
                run.settle()
    except Exception as error:
        ran_out = _is_out_of_space(error.__cause__ or error)
        raise
    finally:
        with suppress(OSError):  # it must not hide how the run went; the next one tries again
            clean_up(workspace, settings.operations, ran_out)


@contextmanager
def _recorded(run: Run, token: str) -> Iterator[None]:
    attempt = run.attempt
    if run.home.state.is_dir():
        attempts.mark_started(run.home, attempt.kind, token)
    try:
        yield
    except BaseException as error:
        attempt.error = str(error) if isinstance(error, Exception) else "It was interrupted."
        with suppress(OSError):  # then its mark stays, and tells of it
            _record_failure(run, token)
        raise
    attempts.record(run.home, attempt, token)


def _record_failure(run: Run, token: str) -> None:
    if run.home.state.is_dir():
        attempts.record(run.home, run.attempt, token)
    elif run.attempt.stages.get("download") == "Completed":
        # A source that could not be read, of no known community, leaves no trace.
        store = run.home.workspace.artifacts
        store.discard(store.named(run.attempt.artifacts[0]))


def _is_out_of_space(error: BaseException) -> bool:
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)


def _explain(label: str, error: Exception) -> str:
    if isinstance(error, WhoknowsError):
        return str(error)
    resume = "run again; the stages that finished are kept"
    if _is_out_of_space(error):
        return f"The disk filled up in stage {label}. Free some space and {resume}."
    if isinstance(error, MemoryError):
        return f"Memory ran out in stage {label}. Free some, or lower lda.topics, and {resume}."
    return f"Stage {label} failed with {type(error).__name__}: {error}. Mend that and {resume}."
