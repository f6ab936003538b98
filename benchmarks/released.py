"""This version against the released one, side by side, on what users wait for every day."""

import json
import shutil
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.harness import Row, Usage, real, released_python, run_process, table, tokenised
from whoknows.storage.tables import Tables

SITES = {"physics": "physics-2018.7z", "slicer": "slicer-2026"}
QUESTIONS = 300
# The median time of one question with its reasons, each asked for the first time.
ASK_EACH = """
import json, statistics, sys, time, whoknows

advisor, times = whoknows.load(sys.argv[1]), []
for question in json.load(open(sys.argv[2])):
    start = time.perf_counter()
    advisor.ask(question["title"], question["body"], tags=question["tags"])
    times.append(time.perf_counter() - start)
print(statistics.median(times))
"""


def pythons() -> dict[str, object]:
    return {"now": sys.executable, "released": released_python()}


def command(python: object, workspace: Path, *arguments: object) -> list[object]:
    # -P: the checkout in the current folder must not stand in for the released version.
    return [python, "-P", "-m", "whoknows", *arguments, "--workspace", workspace]


def sooner(what: str, figures: dict[str, float], target: float | None, unit: str = "s") -> Row:
    now, released = figures["now"], figures["released"]
    measured = f"{released / now:.1f}× ({now:.3g} {unit} against {released:.3g} {unit})"
    return Row(
        what, measured, f"{target:g}×" if target else "", target and released / now >= target
    )


def cold_runs(source: Path, folder: Path) -> dict[str, tuple[float, Usage]]:
    """Each version's seconds until its model is published, and its whole run. The best of two."""
    runs: dict[str, list[tuple[float, Usage]]] = {name: [] for name in pythons()}
    for name, python in 2 * list(pythons().items()):
        shutil.rmtree(folder / name, ignore_errors=True)
        usage = run_process(
            command(python, folder / name, "run", source, "--json"),
            watched=(folder / name, "state/*/releases.json"),
        )
        runs[name].append((usage.appeared, usage))
    return {name: min(both, key=lambda run: run[1].seconds) for name, both in runs.items()}


def questions_of(source: Path, path: Path) -> Path:
    with tokenised(source) as (run, posts):
        questions = run.result(posts.tables).load(Tables).table("questions").tail(QUESTIONS)
    path.write_text(
        json.dumps(questions.select("title", "body", pl.col("tags").fill_null([])).to_dicts())
    )
    return path


def site_rows(site: str, folder: Path) -> list[Row]:
    source = real(SITES[site])
    runs = cold_runs(source, folder)
    asked = questions_of(source, folder / "questions.json")
    latencies = {name: float("inf") for name in pythons()}
    starts = dict(latencies)
    for name, python in 3 * list(pythons().items()):
        middle = float(run_process([python, "-P", "-c", ASK_EACH, folder / name, asked]).output)
        latencies[name] = min(latencies[name], 1000 * middle)
        cold = run_process(command(python, folder / name, "ask", "How do I measure a volume?"))
        starts[name] = min(starts[name], cold.seconds)
    return [
        sooner(f"Source to published model, {site}", {n: run[0] for n, run in runs.items()}, 2),
        sooner(f"The whole `run`, {site}", {n: run[1].seconds for n, run in runs.items()}, 1.3),
        sooner(
            f"Its peak memory, {site}", {n: run[1].peak_gb for n, run in runs.items()}, None, "GB"
        ),
        sooner(f"One question with reasons, model loaded, {site}", latencies, 5, "ms"),
        sooner(f"`ask` as a command, {site}", starts, None),
    ]


def refresh_rows(folder: Path) -> list[Row]:
    """Slicer is trained without its last five days, and then gets them one at a time."""
    posts = pl.read_parquet(real("slicer-2026") / "messages.parquet")
    times = posts["created_at"].str.to_datetime(time_zone="UTC")
    source = folder / "slicer" / "messages.parquet"

    def each(verb: str, days_left_out: int) -> dict[str, Usage]:
        posts.filter(times <= times.sort()[-1] - timedelta(days=days_left_out)).write_parquet(
            source, mkdir=True
        )
        return {
            name: run_process(command(python, folder / name, verb, source.parent))
            for name, python in pythons().items()
        }

    def typical(rounds: list[dict[str, Usage]], field: str) -> dict[str, float]:
        return {name: median(getattr(one[name], field) for one in rounds) for name in pythons()}

    each("run", 5)
    days, idle = (
        [each("refresh", days) for days in range(4, -1, -1)],
        [each("refresh", 0) for _ in range(3)],
    )
    written = typical(idle, "written_mb")["now"]
    return [
        sooner("`refresh` after a day's posts, slicer", typical(days, "seconds"), 3),
        sooner("The bytes that it writes", typical(days, "written_mb"), 20, "MB"),
        sooner("A `refresh` that finds nothing new", typical(idle, "seconds"), None),
        Row(
            "The bytes that it writes",
            f"{1000 * written:.1f} kB",
            "only its record",
            written < 0.01,
        ),
    ]


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        for python in pythons().values():  # each compiles its kernels once, and that is not timed
            run_process(
                command(
                    python, Path(name, "warm", str(hash(python))), "run", real("devops-2020.7z")
                )
            )
        rows = [row for site in SITES for row in site_rows(site, Path(name, site))]
        return rows + refresh_rows(Path(name, "refresh"))


if __name__ == "__main__":
    print(table(measure()))
