"""The server: its rate beside the released one's, what HTTP adds, and what a swap costs."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from http.client import HTTPConnection, HTTPException
from itertools import cycle
from pathlib import Path
from typing import Any

import psutil

import whoknows
from benchmarks.harness import WHOKNOWS, Row, real, run_process, table
from benchmarks.released import SITES, command, pythons, questions_of
from whoknows.storage.files import now
from whoknows.storage.releases import changing_releases
from whoknows.storage.workspace import Home, Workspace

CLIENTS, ROUNDS, ROUND_SECONDS = 8, 3, 5
SWAPS_UNDER_LOAD, SWAPS, SETTLED = 5, 1000, 50
PATIENCE = 120  # seconds
PAGES = "/open", "/people", "/topics", "/quality", "/?title=bread"
# So that a thousand swaps take minutes, this server looks for a new model more often.
EAGER = "from whoknows import cli; from whoknows.web import watcher; watcher.LOOK_SECONDS = 0.02"

Question = dict[str, Any]


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process

    def connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE))


def measure(physics: Path | None = None) -> list[Row]:
    """`physics` is a workspace with that site's model, which saves training it."""
    rows = []
    with tempfile.TemporaryDirectory() as name:
        for site, source in SITES.items():
            folder = Path(name, site)
            for version, python in pythons().items():
                if physics and (site, version) == ("physics", "now"):
                    shutil.copytree(physics, folder / version)
                else:
                    run_process(command(python, folder / version, "run", real(source)))
            questions = json.loads(questions_of(real(source), folder / "asked.json").read_text())
            rows.append(rate(site, folder, questions))
            with serving(command(sys.executable, folder / "now", "serve")) as server:
                rows.append(overhead(site, folder / "now", server, questions))
                rows.append(swaps_under_load(site, folder / "now", server, questions))
        run_process([*WHOKNOWS, "demo", "--workspace", Path(name, "demo")])
        return [*rows, memory(Path(name, "demo"))]


def rate(site: str, folder: Path, questions: list[Question]) -> Row:
    """The versions take turns, and each has its best round counted."""
    with ExitStack() as stack:
        servers = {
            version: stack.enter_context(serving(command(python, folder / version, "serve")))
            for version, python in pythons().items()
        }
        best = dict.fromkeys(servers, 0.0)
        for version, server in ROUNDS * list(servers.items()):
            with clients(server, questions) as replies:
                time.sleep(ROUND_SECONDS)
                best[version] = max(best[version], len(replies) / ROUND_SECONDS)
            if any(model is None for model, _ in replies):
                raise RuntimeError(f"The {version} server failed a request.")
    ours, released = best["now"], best["released"]
    return Row(
        f"`POST /api/route`, {CLIENTS} clients, {site}",
        f"{ours / released:.1f}× ({ours:,.0f} a second against {released:,.0f})",
        "4×",
        ours >= 4 * released,
    )


def overhead(site: str, workspace: Path, server: Server, questions: list[Question]) -> Row:
    """Each question goes both ways in turn, so that both meet the same load."""
    advisor, calls, requests = whoknows.load(workspace), [], []
    with server.connect() as connection:
        for question in questions:
            start = time.perf_counter()
            routing = advisor.ask(**question)
            between = time.perf_counter()
            _, content = route(connection, question)
            requests.append(time.perf_counter() - between)
            calls.append(between - start)
            named = [expert["user_id"] for expert in json.loads(content)["experts"]]
            if named != [expert.user_id for expert in routing.experts]:
                raise RuntimeError(f"HTTP and Python disagree on {question}")
    call, request = (1000 * statistics.median(times) for times in (calls, requests))
    return Row(
        f"`POST /api/route` against `ask` in Python, {site}, median",
        f"{request - call:+.1f} ms ({request:.1f} ms, {call:.1f} ms)",
        "within 5 ms",
        request - call <= 5,
    )


def swaps_under_load(site: str, workspace: Path, server: Server, questions: list[Question]) -> Row:
    home = Workspace.at(workspace).pick(None)
    with clients(server, questions) as replies:
        for number in range(SWAPS_UNDER_LOAD):
            time.sleep(1)
            swap(home, server, f"swap-{number}")
        time.sleep(1)
    errors, waits = sum(model is None for model, _ in replies), [wait for _, wait in replies]
    return Row(
        f"{CLIENTS} HTTP clients through {SWAPS_UNDER_LOAD} swaps of the model, {site}",
        f"{errors} errors in {len(replies):,} requests; the slowest took {1000 * max(waits):.0f} "
        f"ms, the median {1000 * statistics.median(waits):.0f} ms",
        "no error",
        errors == 0,
    )


def memory(workspace: Path) -> Row:
    """Each model answers for every page before the next takes over."""
    home, sizes = Workspace.at(workspace).pick(None), []
    program = [sys.executable, "-c", f"{EAGER}; cli.start()", "serve", "--workspace", workspace]
    with serving(program) as server, server.connect() as connection:
        for number in range(SWAPS):
            swap(home, server, f"swap-{number}")
            for page in PAGES:
                connection.request("GET", page)
                content_of(connection)
            sizes.append(server.process.memory_info().rss / 1e6)
    early, late = max(sizes[:SETTLED]), max(sizes[-SETTLED:])
    return Row(
        f"Memory of `serve` over {SWAPS:,} swaps, the demo",
        f"{late / early:.2f}× ({late:.0f} MB, against {early:.0f} MB in the first {SETTLED})",
        "at most 1.1×",
        late <= 1.1 * early,
    )


def swap(home: Home, server: Server, new_id: str) -> None:
    """Publish the same files under a new id, which the server loads afresh, and wait for that."""
    with changing_releases(home) as releases:
        releases.line[-1] = replace(releases.line[-1], id=new_id, refreshed=now())
    deadline = time.monotonic() + PATIENCE
    with server.connect() as connection:
        while route(connection, {"title": "swap"})[0] != new_id:
            if time.monotonic() > deadline:
                raise RuntimeError("The server did not take up the new model.")
            time.sleep(0.03)


@contextmanager
def clients(server: Server, questions: list[Question]) -> Iterator[list[tuple[str | None, float]]]:
    """While it lasts, it gathers each reply's model, or None for an error, and its seconds."""
    replies: list[tuple[str | None, float]] = []
    done = threading.Event()

    def client(number: int) -> None:
        with server.connect() as connection:
            for question in cycle(questions[number::CLIENTS]):
                if done.is_set():
                    return
                start, model = time.perf_counter(), None
                try:
                    model, _ = route(connection, question)
                except (OSError, HTTPException):
                    connection.close()
                replies.append((model, time.perf_counter() - start))

    with ThreadPoolExecutor(CLIENTS) as pool:
        running = pool.map(client, range(CLIENTS))
        try:
            yield replies
        finally:
            done.set()
        list(running)


def route(connection: HTTPConnection, question: Question) -> tuple[str, bytes]:
    body = json.dumps(question).encode()
    connection.request("POST", "/api/route", body, {"Content-Type": "application/json"})
    return content_of(connection)


def content_of(connection: HTTPConnection) -> tuple[str, bytes]:
    """The model that answered, and its reply."""
    reply = connection.getresponse()
    content = reply.read()
    if reply.status != 200:
        raise HTTPException(content)
    return reply.headers["Whoknows-Model"], content


@contextmanager
def serving(program: Sequence[object]) -> Iterator[Server]:
    words, environment = [*map(str, program), "--port", "0"], os.environ | {"WHOKNOWS_TOKEN": ""}
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(words, stderr=log, env=environment) as server,
    ):
        try:
            while not (port := re.search(r"127\.0\.0\.1:(\d+)", Path(log.name).read_text())):
                if server.poll() is not None:
                    raise RuntimeError(Path(log.name).read_text())
                time.sleep(0.1)
            yield Server(int(port[1]), psutil.Process(server.pid))
        finally:
            server.terminate()


if __name__ == "__main__":
    print(table(measure(*map(Path, sys.argv[1:]))))
