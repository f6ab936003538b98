"""HTTP against the Python call, and eight clients while the model is swapped, on physics."""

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
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from http.client import HTTPConnection, HTTPException
from itertools import cycle
from pathlib import Path
from typing import Any

from benchmarks.harness import WHOKNOWS, Row, real, run_process, table
from whoknows.serving.advisor import Advisor, load
from whoknows.storage.releases import changing_releases
from whoknows.storage.workspace import Home

QUESTIONS, CLIENTS, SWAPS = 300, 8, 3
PATIENCE = 120  # seconds

Question = dict[str, Any]


def measure(workspace: Path | None = None) -> list[Row]:
    """The swaps are made in a copy of `workspace`. Without one, physics is trained first."""
    with tempfile.TemporaryDirectory() as folder:
        if workspace:
            shutil.copytree(workspace, folder, dirs_exist_ok=True)
        else:
            run_process([*WHOKNOWS, "run", real("physics-2018.7z"), "--workspace", folder])
        advisor = load(folder)
        questions = advisor.catalogue.questions.tail(QUESTIONS).select("title", "tags").to_dicts()
        with _server(folder) as port:
            return [_overhead(advisor, port, questions), _swaps(advisor.home, port, questions)]


def _overhead(advisor: Advisor, port: int, questions: list[Question]) -> Row:
    """Each question goes both ways in turn, so that both meet the same load."""
    calls, requests = [], []
    with _connection(port) as connection:
        for question in questions:
            start = time.perf_counter()
            routing = advisor.ask(**question)
            between = time.perf_counter()
            _, named = _route(connection, question)
            requests.append(time.perf_counter() - between)
            calls.append(between - start)
            if named != [expert.user_id for expert in routing.experts]:
                raise RuntimeError(f"HTTP and Python disagree on {question}")
    call, request = (1000 * statistics.median(times) for times in (calls, requests))
    return Row(
        "`POST /api/route` against `ask` in Python, physics, median",
        f"{request - call:+.1f} ms ({request:.1f} ms, {call:.1f} ms)",
        "within 5 ms",
        request - call <= 5,
    )


def _swaps(home: Home, port: int, questions: list[Question]) -> Row:
    """Each swap publishes the same files under a new id, which the server loads afresh."""
    seen: list[str] = []  # the model of each reply, or "error"
    done = threading.Event()

    def client(number: int) -> None:
        with _connection(port) as connection:
            for question in cycle(questions[number::CLIENTS]):
                if done.is_set():
                    return
                try:
                    seen.append(_route(connection, question)[0])
                except (OSError, HTTPException):
                    seen.append("error")
                    connection.close()

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = pool.map(client, range(CLIENTS))
        try:
            for swap in range(SWAPS):
                time.sleep(1)
                _swap(home, f"swap-{swap}", seen)
        finally:
            done.set()
        list(clients)
    errors = seen.count("error")
    return Row(
        f"{CLIENTS} HTTP clients through {SWAPS} swaps of the model, physics",
        f"{errors} errors in {len(seen):,} requests",
        "no error",
        errors == 0,
    )


def _swap(home: Home, new_id: str, seen: list[str]) -> None:
    with changing_releases(home) as releases:
        releases.line.append(replace(releases.line[-1], id=new_id))
    deadline = time.monotonic() + PATIENCE
    while new_id not in seen:
        if time.monotonic() > deadline:
            raise RuntimeError("The server did not take up the new model.")
        time.sleep(0.1)


def _route(connection: HTTPConnection, question: Question) -> tuple[str, list[str]]:
    """The model that answered, and whom it named."""
    body = json.dumps(question).encode()
    connection.request("POST", "/api/route", body, {"Content-Type": "application/json"})
    reply = connection.getresponse()
    content = reply.read()
    if reply.status != 200:
        raise HTTPException(content)
    return reply.headers["Whoknows-Model"], [e["user_id"] for e in json.loads(content)["experts"]]


def _connection(port: int) -> closing[HTTPConnection]:
    return closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE))


@contextmanager
def _server(workspace: str) -> Iterator[int]:
    log = Path(workspace, "serve.log")
    command = [*WHOKNOWS, "serve", "--port", "0", "--workspace", workspace]
    environment = os.environ | {"WHOKNOWS_TOKEN": ""}
    with log.open("w") as file, subprocess.Popen(command, stderr=file, env=environment) as server:
        try:
            while not (address := re.search(r"127\.0\.0\.1:(\d+)", log.read_text())):
                if server.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.1)
            yield int(address[1])
        finally:
            server.terminate()


if __name__ == "__main__":
    print(table(measure(*map(Path, sys.argv[1:]))))
