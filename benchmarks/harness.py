"""What the benchmarks share: the real communities, timing, and the rows of the table."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from whoknows.flows.reading import Tokenised, parse, tokenise
from whoknows.flows.run import Run
from whoknows.settings import Settings
from whoknows.storage.workspace import Workspace

DATA = Path(os.environ.get("WHOKNOWS_DATA", Path(__file__).parents[2] / "shared" / "data"))
WHOKNOWS = [sys.executable, "-m", "whoknows"]


@dataclass(frozen=True)
class Row:
    what: str
    measured: str  # the ratio, then the two figures that give it
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_gb: float
    output: str
    written_mb: float = 0  # scratch files and the terminal included
    appeared: float = 0  # the seconds until the watched file did


def real(name: str) -> Path:
    if not (DATA / name).exists():
        raise SystemExit(f"Skipped: {name} is not in {DATA}. Set WHOKNOWS_DATA to its folder.")
    return DATA / name


def best_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def run_process(
    command: Sequence[object], watched: tuple[Path, str] | None = None, **environment: str
) -> Usage:
    """Run a command to its end. `watched` is a folder, and a pattern for a file to wait for."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, appeared = time.perf_counter(), 0.0
        process = psutil.Popen(
            [str(part) for part in command],
            stdout=output,
            stderr=errors,
            env=os.environ | environment,
        )
        while watched and not appeared and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)
            appeared = (time.perf_counter() - start) * any(watched[0].glob(watched[1]))
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds, written = time.perf_counter() - start, process.io_counters().write_chars
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{errors.read()[-3000:]}")
        return Usage(seconds, usage.ru_maxrss * 1024 / 1e9, output.read(), written / 1e6, appeared)


def released_python() -> Path:
    """`make bench` installs the released version there."""
    folder = os.environ.get("WHOKNOWS_RELEASED", Path(__file__).parents[1] / ".venv" / "released")
    return Path(folder, ".venv", "bin", "python")


def table(rows: list[Row]) -> str:
    verdicts = {True: "yes", False: "**no**", None: ""}
    lines = [f"| {r.what} | {r.measured} | {r.target} | {verdicts[r.met]} |" for r in rows]
    return "\n".join(["| What | Measured | Target | Met |", "|---|---|---|---|", *lines])


@contextmanager
def tokenised(source: Path, settings: Settings | None = None) -> Iterator[tuple[Run, Tokenised]]:
    """A run in a scratch workspace, as far as the stage `tokenise`."""
    with tempfile.TemporaryDirectory() as folder:
        run = Run(Workspace.at(folder).home("benchmark"), settings or Settings())
        yield run, tokenise(run, parse(run, str(source)))
