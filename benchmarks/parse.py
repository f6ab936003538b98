"""Parse against a plain lxml loop, and how each reader's time and memory grow with its input."""

import io
import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import polars as pl
import py7zr
from lxml import etree

from benchmarks.harness import Row, best_seconds, real, run_process, table
from benchmarks.made_up_exports import WRITERS
from whoknows.community import ANSWERS, QUESTIONS, conform
from whoknows.settings.files import SourceSettings
from whoknows.sources.dumps.reader import ATTRIBUTES
from whoknows.sources.files import read_files
from whoknows.storage.table_writing import write_tables
from whoknows.storage.tables import Tables

POSTS = ATTRIBUTES["posts"]
THREADS = 500, 5000, 40_000  # the first shows what it costs to start
IN_STEP = 1.5  # at most this many times as much for each thread, in the largest as in the second
# A child's peak memory counts what its parent held, but for the figure that Linux keeps in /proc.
PARSE_ONCE = """
import sys, pathlib, re, time
from whoknows.settings.files import SourceSettings
from whoknows.sources.files import read_files
from whoknows.storage.table_writing import write_tables
source, folder = map(pathlib.Path, sys.argv[1:])
answers = write_tables(read_files(source, SourceSettings()), folder).summary.answers
peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(answers, time.process_time(), int(peak) * 1024 / 1e9)
"""


def parse(source: Path, folder: Path) -> Tables:
    return write_tables(read_files(source, SourceSettings()), folder)


def plain_parse(source: Path, folder: Path) -> None:
    """The usual loop, with every row held in memory and nothing checked."""
    rows = []
    for _, row in etree.iterparse(_posts_xml(source), tag="row"):
        rows.append([row.get(name) for name in POSTS])
        row.clear()
        while row.getprevious() is not None:
            del row.getparent()[0]
    posts = pl.DataFrame(rows, dict.fromkeys(POSTS.values(), pl.String), orient="row")
    owner = pl.when(~pl.col("author").str.starts_with("-")).then("author")
    posts = posts.with_columns(
        pl.col("created", "updated").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_zone="UTC"),
        pl.col("tags").str.extract_all("[^<>|]+"),
        pl.col("closed").is_not_null(),
        asker_id=owner,
        author_id=owner,
    )
    for name, kind, schema in (("questions", "1", QUESTIONS), ("answers", "2", ANSWERS)):
        frame = conform(posts.filter(kind=kind), schema)
        frame.write_parquet(folder / f"{name}.parquet", compression_level=1)


def _posts_xml(source: Path) -> io.BufferedIOBase:
    if source.suffix != ".7z":
        return source.open("rb")
    unpacked = py7zr.io.BytesIOFactory(sys.maxsize)
    with py7zr.SevenZipFile(source) as archive:
        archive.extract(targets=["Posts.xml"], factory=unpacked)
    unpacked.get("Posts.xml").seek(0)
    return io.BytesIO(unpacked.get("Posts.xml").read())


def write_dump(path: Path, megabytes: int) -> Path:
    """Synthetic posts of about 1.5 kB, as long as real ones, by 50,000 people."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(2, 9))) for _ in range(5000)]
    paragraphs = [f"&lt;p&gt;{' '.join(rng.choices(words, k=30))}&lt;/p&gt;&#xA;" for _ in words]
    with path.open("wb") as file:
        file.write(b"<posts>\n")
        number = 0
        while file.tell() < megabytes * 1e6:
            kind = f'PostTypeId="2" ParentId="{number - number % 3}"'
            if number % 3 == 0:
                kind = f'PostTypeId="1" Title="{rng.choice(words)}?" Tags="|{rng.choice(words)}|"'
            file.write(
                f'<row Id="{number}" {kind} CreationDate="2020-01-01T00:00:00.000" Score="1" '
                f'Body="{"".join(rng.choices(paragraphs, k=6))}" ViewCount="9" CommentCount="0" '
                f'OwnerUserId="{rng.randrange(50_000)}" ContentLicense="CC BY-SA 4.0" />\n'.encode()
            )
            number += 1
        file.write(b"</posts>")
    return path


def speed(label: str, source: Path, folder: Path) -> Row:
    ours = best_seconds(lambda: parse(source, folder))
    answers = parse(source, folder).table("answers").with_columns(body=None)
    plain = best_seconds(lambda: plain_parse(source, folder))
    assert answers.equals(
        pl.read_parquet(folder / "answers.parquet")
        .with_columns(body=None)
        .cast(answers.schema)
        .sort("created", "id")
    )
    measured = f"{plain / ours:.1f}× as fast ({ours:.2f} s against {plain:.2f} s)"
    return Row(f"Parse {label}, against a plain `iterparse` loop", measured, "1×", ours <= plain)


class Cost(NamedTuple):
    answers: float
    cpu_seconds: float
    peak_gb: float


def cost(source: Path, folder: Path) -> Cost:
    output = run_process([sys.executable, "-c", PARSE_ONCE, source, folder]).output
    return Cost(*map(float, output.split()))


def growth(label: str, folder: Path) -> Row:
    costs = []
    for count in THREADS:
        with tempfile.TemporaryDirectory() as source:
            WRITERS[label](Path(source), count)
            costs.append(cost(Path(source), folder))
        assert costs[-1].answers >= count
    start, small, large = costs
    more = (THREADS[2] - THREADS[0]) / (THREADS[1] - THREADS[0])
    time = (large.cpu_seconds - start.cpu_seconds) / (small.cpu_seconds - start.cpu_seconds) / more
    peak = (large.peak_gb - start.peak_gb) / (small.peak_gb - start.peak_gb) / more
    measured = f"time {time:.2f}×, memory {peak:.2f}×"
    measured += f" ({large.cpu_seconds:.1f} s of CPU and {large.peak_gb:.2f} GB in all)"
    what = f"Read {label}: cost of a thread among {THREADS[2]:,} against {THREADS[1]:,}"
    return Row(what, measured, f"{IN_STEP}×", max(time, peak) <= IN_STEP)


def memory(small: Path, large: Path, folder: Path) -> Row:
    low, high = (cost(source, folder).peak_gb for source in (small, large))
    measured = f"{high / low:.2f}× ({high:.2f} GB against {low:.2f} GB)"
    return Row("Parse memory, a 1 GB dump against 100 MB", measured, "1.5×", high <= 1.5 * low)


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small = write_dump(folder / "small.xml", 100)
        return [
            speed("physics-2018.7z", real("physics-2018.7z"), folder),
            speed("devops-2020.7z", real("devops-2020.7z"), folder),
            speed("100 MB of synthetic XML", small, folder),
            memory(small, write_dump(folder / "large.xml", 1000), folder),
            *(growth(label, folder) for label in WRITERS),
        ]


if __name__ == "__main__":
    print(table(measure()))
