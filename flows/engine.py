"""Running a flow's stages as Prefect tasks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prefect import Flow, flow
from prefect.context import FlowRunContext
from prefect.futures import PrefectFuture
from prefect.runtime import deployment, flow_run
from prefect.states import State
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from prefect.utilities.collections import visit_collection
from prefect.utilities.engine import collect_task_run_inputs_sync

from whoknows.flows import ui
from whoknows.flows.run import Direct, Run, Submitted
from whoknows.flows.runners import task_runner
from whoknows.settings import Settings
from whoknows.tasks.stage import Done, Job


def whoknows_flow(verb: str) -> Callable[[Callable[..., Any]], Flow[..., Any]]:
    """A flow whose runs are named by this verb, and that tells the operator when it fails."""

    def decorate(function: Callable[..., Any]) -> Flow[..., Any]:
        return flow(
            name=f"whoknows-{function.__name__}",
            flow_run_name=ui.run_name(verb),
            on_failure=[ui.notify],
            on_crashed=[ui.notify],
        )(function)

    return decorate


@contextmanager
def engine_for(settings: Settings, processes: int = 1) -> Iterator[Direct]:
    """Prefect inside a flow run, and no Prefect when a flow's function is called as it is."""
    if FlowRunContext.get() is None:
        yield Direct()
        return
    with task_runner(settings.operations.dask, processes) as runner:
        yield Prefect(runner)


class Prefect(Direct):
    def __init__(self, runner: TaskRunner[Any]) -> None:
        self._runner = runner
        self._local: set[PrefectFuture[Any]] = set()
        self.scheduled, self.url = deployment.id is not None, flow_run.ui_url

    def submit(self, job: Job, inputs: dict[str, Any]) -> Submitted:
        """The futures among the inputs are what the UI draws as arrows."""
        task = job.stage.task.with_options(task_run_name=job.label)
        if isinstance(self._runner, ThreadPoolTaskRunner):
            return self._runner.submit(task, {"job": job, **inputs})
        if job.context:  # it needs this machine's files or secrets
            self._local.add(future := task.submit(job=job, **inputs))
            future.wait()
            return future
        arrows: Any = {name: collect_task_run_inputs_sync(value) for name, value in inputs.items()}
        portable = visit_collection(inputs, self._as_portable, return_data=True)
        return self._runner.submit(task, {"job": job, **portable}, dependencies=arrows)

    def wait(self, submitted: Submitted) -> Done:
        ended = submitted.result()
        return ended.result() if isinstance(ended, State) else ended

    def show(self, run: Run, outcome: dict[str, Any]) -> None:
        ui.show_outcome(run, outcome)

    def _as_portable(self, value: Any) -> Any:
        is_local = isinstance(value, PrefectFuture) and value in self._local
        return self.wait(value) if is_local else value
