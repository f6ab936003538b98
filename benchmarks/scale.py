"""A cold run on generated communities of three sizes: time and peak memory, stage by stage."""

import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import WHOKNOWS, Row, table
from whoknows.sources.synthetic import Synthetic

SIZES = 10_000, 100_000, 1_000_000
QUESTIONS_PER_PERSON = 19  # a few never answer, so a million questions have 50,000 answerers
WHOLE = "whole run"


def generate(questions: int, folder: Path) -> int:
    """An export as Spark would write it: a folder of Parquet parts for each table."""
    answerers = set()
    for number, batch in enumerate(
        Synthetic(questions, questions // QUESTIONS_PER_PERSON).batches()
    ):
        answerers.update(batch.answers["author_id"].unique())
        for name in ("questions", "answers", "people"):
            if len(rows := getattr(batch, name)):
                rows.write_parquet(folder / name / f"part-{number:05}.parquet", mkdir=True)
    return len(answerers - {None})


def by_stage(source: Path, workspace: Path) -> dict[str, tuple[float, float]]:
    """Seconds and peak GB. Memory is sampled, and the run's log says which stage it belongs to."""
    start, peaks, stages = time.perf_counter(), [0.0], {}
    command = [*WHOKNOWS, "run", str(source), "--workspace", str(workspace)]
    run = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    def sample() -> None:
        with suppress(psutil.NoSuchProcess):
            while run.poll() is None:
                peaks[-1] = max(peaks[-1], run.memory_info().rss / 1e9)
                time.sleep(0.02)

    threading.Thread(target=sample, daemon=True).start()
    line = ""
    for line in run.stderr:
        if ended := re.fullmatch(r"(\S+) +([\d.]+) s\n", line):
            stages[ended[1]] = float(ended[2]), peaks[-1]
            peaks.append(0.0)
    if run.wait():
        raise RuntimeError(line)
    return stages | {WHOLE: (time.perf_counter() - start, max(peaks))}


def measure(sizes: tuple[int, ...] = SIZES) -> list[Row]:
    runs, answerers = [], []
    for questions in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            answerers.append(generate(questions, Path(scratch, "synthetic")))
            runs.append(by_stage(Path(scratch, "synthetic"), Path(scratch, "workspace")))
    (tenth, _), (seconds, peak) = runs[-2][WHOLE], runs[-1][WHOLE]
    largest = f"{sizes[-1]:,} questions, {answerers[-1]:,} answerers"
    growth = f"{seconds / tenth:.1f}× ({seconds:.0f} s against {tenth:.0f} s)"
    heading = " / ".join(f"{questions:,}" for questions in sizes)
    return [
        Row(f"Peak memory of `run`: {largest}", f"{peak:.1f} GB", "under 8 GB", peak < 8),
        Row("Its time against a tenth of the size", growth, "at most 12×", seconds <= 12 * tenth),
        Row("**By stage**", f"**{heading} questions**"),
        *(
            Row(
                stage,
                " / ".join(f"{run[stage][0]:.1f}" for run in runs)
                + " s; "
                + " / ".join(f"{run[stage][1]:.1f}" for run in runs)
                + " GB",
            )
            for stage in runs[-1]
            if runs[-1][stage][0] >= 0.5
        ),
    ]


if __name__ == "__main__":
    print(table(measure(tuple(map(int, sys.argv[1:])) or SIZES)))
