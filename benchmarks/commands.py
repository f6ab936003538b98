"""Every command and Python call on a small and a large community, with a Prefect server running."""

import json
import os
import re
import shutil
import socket
import sys
import tempfile
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import py7zr

import whoknows
from benchmarks import web
from benchmarks.harness import WHOKNOWS, Row, Usage, best_seconds, real, run_process
from benchmarks.topics import plain_pass
from tests.communities import encode, gather
from whoknows.flows.server import prefect_server
from whoknows.settings import Settings
from whoknows.sources.files import read_files
from whoknows.storage.workspace import Workspace

NINE = "download", "parse", "tokenise", "tfidf", "lda", "split", "graph", "train", "evaluate"
WITH_THEM = "index", "skills", "encode", "refit"
EMPTY_FLOW = "import whoknows; from prefect import flow; flow(lambda: None, name='empty')()"
LIBRARIES = "import numpy, polars, scipy.sparse, Stemmer; from pydantic import BaseModel"
QUESTION = "Why does light bend near a star?"


def fastest(command: list[object], repeats: int = 5) -> Usage:
    return by_turns([command], repeats)[0]


def by_turns(commands: list[list[object]], repeats: int) -> list[Usage]:
    """Each one's best. A shared machine's speed drifts, so rivals must run close together."""
    rounds = [[run_process(command) for command in commands] for _ in range(repeats)]
    return [min(runs, key=lambda usage: usage.seconds) for runs in zip(*rounds, strict=True)]


def with_another_day(archive: Path, folder: Path) -> Path:
    """The dump, with the posts of its last day made once more a day later."""
    with py7zr.SevenZipFile(archive) as packed:
        packed.extract(folder / "unpacked", ["Posts.xml", "Users.xml", "Votes.xml"])
    posts = folder / "unpacked" / "Posts.xml"
    *lines, end = posts.read_text(encoding="utf-8").splitlines()
    date = re.compile(r'(?<= CreationDate=")[^"]+')
    dated = [(datetime.fromisoformat(on[0]), line) for line in lines if (on := date.search(line))]
    newest, day = max(dated)[0], timedelta(days=1)
    for time, line in dated:
        if time > newest - day:
            renumbered = re.sub(r'( Id| ParentId| AcceptedAnswerId)="', r'\1="9000', line)
            lines.append(date.sub((time + day).isoformat(), renumbered))
    posts.write_text("\n".join([*lines, end]), encoding="utf-8")
    with py7zr.SevenZipFile(
        folder / archive.name, "w", filters=[{"id": py7zr.FILTER_LZMA2, "preset": 3}]
    ) as packed:
        for file in posts.parent.iterdir():
            packed.write(file, file.name)
    return folder / archive.name


def use(source: Path, folder: Path) -> tuple[dict[str, Usage], dict[str, float]]:
    """Each command, and the seconds of the rivals that were timed beside some."""
    workspace, newer = folder / "workspace", with_another_day(source, folder)
    words = encode(gather(read_files(source, Settings().source)))[0].questions.words

    def command(*arguments: object, workspace: Path = workspace) -> list[object]:
        return [*WHOKNOWS, *arguments, "--workspace", workspace, "--json"]

    used = {"inspect": fastest(command("inspect", source), 2)}
    before = plain_pass(words)[0]
    used["run, cold"] = run_process(command("run", source))
    plain = (before + plain_pass(words)[0]) / 2
    shutil.copytree(workspace, copy := folder / "refreshed")
    used["refresh, one new day"] = run_process(command("refresh", newer, workspace=copy))
    studied = command("study", source, "--output", folder / "report", workspace=folder / "study")
    used["study, cold"] = run_process(studied)
    python = [sys.executable, "-c"]
    used["run, cached"], empty = by_turns([command("run", source), [*python, EMPTY_FLOW]], 5)
    used["ask"], libraries = by_turns([command("ask", QUESTION), [*python, LIBRARIES]], 9)
    advisor = whoknows.load(workspace)
    questions = advisor.catalogue.questions.select("id", "title", "tags", "asker_id", "created")
    questions.sample(5000, with_replacement=True, seed=0).write_ndjson(folder / "questions.jsonl")
    used["route, 5,000 questions"] = fastest(command("route", folder / "questions.jsonl"), 2)
    person = advisor.ask(QUESTION).experts[0].user_id
    used["suggest"] = fastest(command("suggest", person), 2)
    used["digest"] = fastest(command("digest"), 2)
    used["status"] = fastest(command("status"), 2)
    for name, call in (
        ("ask", partial(advisor.ask, QUESTION)),
        ("suggest", partial(advisor.suggest, person)),
    ):
        used[f"{name}, from Python, loaded"] = Usage(best_seconds(call, 9), 0, "")
    return used, {"plain": plain, "empty": empty.seconds, "libraries": libraries.seconds}


def ratio(what: str, ours: float, theirs: float, most: float) -> Row:
    measured = f"{ours / theirs:.2f}× ({ours:.2f} s against {theirs:.2f} s)"
    return Row(what, measured, f"at most {most:g}×", ours <= most * theirs)


def targets(used: dict[str, Usage], plain: float, empty: float, libraries: float) -> list[Row]:
    cold = used["run, cold"]
    by_stage = json.loads(cold.output)["seconds"]
    nine = cold.seconds - sum(by_stage[stage] for stage in by_stage.keys() - {*NINE, *WITH_THEM})
    rate = 5000 / used["route, 5,000 questions"].seconds
    seconds = {name: usage.seconds for name, usage in used.items()}
    return [
        ratio("Cold `run` on physics, against a plain gensim pass", cold.seconds, plain, 8),
        ratio("The same without the router and replay", nine, plain, 6),
        Row("Its peak memory", f"{cold.peak_gb:.2f} GB", "under 2 GB", cold.peak_gb < 2),
        ratio("Cached `run`, against an empty flow", seconds["run, cached"], empty, 1.5),
        ratio("`refresh`, against a cold run", seconds["refresh, one new day"], cold.seconds, 0.1),
        ratio("Cold `ask`, against importing its libraries", seconds["ask"], libraries, 1.3),
        Row("`route` with reasons, start-up included", f"{rate:,.0f} a second", "500", rate >= 500),
        ratio("Cold `study`, against the nine stages", seconds["study, cold"], nine, 8),
    ]


def measure() -> list[Row]:
    small, large = real("beer.stackexchange.com.7z"), real("physics-2018.7z")
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    with tempfile.TemporaryDirectory() as name, prefect_server(Workspace.at(name), port) as address:
        os.environ.setdefault("PREFECT_API_URL", f"{address}/api")
        beer, _ = use(small, Path(name, "beer"))
        physics, rivals = use(large, Path(name, "physics"))
        rows = targets(physics, **rivals) + web.measure(Path(name, "physics", "workspace"))
    rows.append(Row("`--help`", f"{fastest([*WHOKNOWS, '--help']).seconds:.3f} s"))
    return rows + [
        Row(f"{what}: beer / physics", f"{beer[what].seconds:.3g} / {physics[what].seconds:.3g} s")
        for what in physics
    ]
