"""Generated communities of up to five million questions: a cold run, and a refresh after a day."""

import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.generated import LAST_DAY, Site, write_export
from benchmarks.harness import WHOKNOWS, Row, Usage, run_process, table

SIZES = 100_000, 1_000_000, 5_000_000
LIVE_SIZES = 100_000, 1_000_000
WHOLE = "whole run"
TRAIN = """
import sys
from whoknows.flows.pipeline import pipeline
pipeline.fn(*sys.argv[1:], evaluate=False)
"""
SLOW_STAGE = 0.02  # of the whole run; quicker stages are not listed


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
        if ended := re.match(r"(\S+) +([\d.]+) s ", line):
            stages[ended[1]] = float(ended[2]), peaks[-1]
            peaks.append(0.0)
    if run.wait():
        raise RuntimeError(line)
    return stages | {WHOLE: (time.perf_counter() - start, max(peaks))}


def from_files(questions: int) -> tuple[dict[str, tuple[float, float]], Usage]:
    with tempfile.TemporaryDirectory() as scratch:
        export, workspace = Path(scratch, "generated"), Path(scratch, "workspace")
        write_export(questions, export, until=LAST_DAY)
        stages = by_stage(export, workspace)
        write_export(questions, export)
        return stages, run_process([*WHOKNOWS, "refresh", export, "--workspace", workspace])


def from_a_service(questions: int) -> Usage:
    with tempfile.TemporaryDirectory() as scratch, Site() as site:
        export, source = Path(scratch, "generated"), f"{site.url}/2.3/questions?site=generated"
        train = [sys.executable, "-c", TRAIN, source]
        refresh = [*WHOKNOWS, "refresh", source, "--workspace"]
        for command, until in ((train, LAST_DAY), (refresh, None)):
            write_export(questions, export, until)
            site.show(export)
            usage = run_process([*command, Path(scratch, "workspace")], STACK_EXCHANGE_KEY="local")
    return usage


def refresh_row(what: str, usage: Usage, cold: float, judged: bool) -> Row:
    share = f"1/{cold / usage.seconds:.0f} of a cold run"
    measured = f"{share} ({usage.seconds:.1f} s, {usage.written_mb:,.0f} MB written)"
    return Row(what, measured, "1/20" * judged, usage.seconds <= cold / 20 if judged else None)


def measure() -> list[Row]:
    live = {size: from_a_service(size) for size in reversed(LIVE_SIZES)}
    runs, refreshes = zip(*map(from_files, SIZES), strict=True)
    cold = {size: run[WHOLE][0] for size, run in zip(SIZES, runs, strict=True)}
    (million, peak), (five, five_peak) = runs[-2][WHOLE], runs[-1][WHOLE]
    growth = f"{five / million:.1f}× ({five:.0f} s against {million:.0f} s)"
    day = "`refresh` after a day's posts"
    return [
        Row(
            "Peak memory of `run`, a million questions",
            f"{peak:.2f} GB",
            "under 2.8 GB",
            peak < 2.8,
        ),
        Row("The same for five million", f"{five_peak:.1f} GB", "under 12 GB", five_peak < 12),
        Row("Its time against one million", growth, "at most 6×", five <= 6 * million),
        *(
            refresh_row(f"{day}, {size:,} questions in files", usage, cold[size], size == 10**6)
            for size, usage in zip(SIZES, refreshes, strict=True)
        ),
        *(
            refresh_row(f"{day}, {size:,} in a service", live[size], cold[size], size == 10**6)
            for size in LIVE_SIZES
        ),
        Row("**By stage**", f"**{' / '.join(f'{size:,}' for size in SIZES)} questions**"),
        *(
            Row(stage, stage_figures([run[stage] for run in runs]))
            for stage, (seconds, _) in runs[-1].items()
            if seconds >= SLOW_STAGE * five
        ),
    ]


def stage_figures(runs: list[tuple[float, float]]) -> str:
    seconds, peaks = zip(*runs, strict=True)
    return (
        f"{' / '.join(f'{s:.0f}' for s in seconds)} s; {' / '.join(f'{p:.1f}' for p in peaks)} GB"
    )


if __name__ == "__main__":  # one size, stage by stage
    stages, refreshed = from_files(int(sys.argv[1]))
    rows = [Row(stage, stage_figures([figures])) for stage, figures in stages.items()]
    print(table([*rows, refresh_row("`refresh`", refreshed, stages[WHOLE][0], False)]))
