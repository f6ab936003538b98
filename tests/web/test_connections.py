import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.waiting import PATIENCE
from whoknows.web import connections

POST = b"POST /api/route HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"


@pytest.mark.parametrize("sent", [b"", b"GET / HT", POST], ids=["nothing", "head", "body"])
def test_a_silent_connection_is_closed(client, monkeypatch, sent):
    monkeypatch.setattr(connections, "SILENT_SECONDS", 0.2)
    with socket.create_connection(("127.0.0.1", client.base_url.port), PATIENCE) as silent:
        silent.sendall(sent)
        assert silent.recv(1) == b""


def test_more_idle_connections_than_files_do_not_block_the_health_check(tmp_path):
    serve = f"ulimit -n 256; exec {sys.executable} -m whoknows serve --port 0"
    environment = os.environ | {"WHOKNOWS_WORKSPACE": str(tmp_path)}
    with ExitStack() as stack:
        server = stack.enter_context(
            subprocess.Popen(serve, shell=True, stderr=subprocess.PIPE, text=True, env=environment)
        )
        stack.callback(server.terminate)
        port = int(next(m for line in server.stderr if (m := re.search(r"\.1:(\d+)", line)))[1])
        for _ in range(300):
            stack.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE))
        sooner = connections.SILENT_SECONDS / 2
        health = httpx.get(f"http://127.0.0.1:{port}/api/health", timeout=sooner, trust_env=False)
        server.terminate()
        assert health.status_code == 200 and "Too many open files" not in server.stderr.read()
