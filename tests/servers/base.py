"""A local HTTP server for tests, which records its calls and fails on demand."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


@dataclass
class Call:
    path: str
    query: dict  # each name's list of values
    headers: object
    body: bytes
    method: str

    def get(self, name, default=None):
        return self.query.get(name, [default])[0]


@dataclass
class Answer:
    body: object = b""  # bytes, or anything that JSON can hold
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_after: int | None = None  # the connection drops after this many bytes
    too_late: bool = False  # as a fault, it comes after the server has acted on the call

    @property
    def content(self):
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


class Server:
    """Subclasses define `answer(call)`. `fault(call)` may return another answer in its place."""

    def __init__(self, port=0):
        self.calls = []
        self.fault = lambda call: None
        self._httpd = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._httpd.owner = self
        self._httpd.handle_error = lambda *_: None  # clients hang up on purpose
        self.url = f"http://127.0.0.1:{self._httpd.server_port}"

    def __enter__(self):
        threading.Thread(target=self._httpd.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._httpd.shutdown()
        self._httpd.server_close()

    def fail_with(self, *answers):
        """Give these answers to the next calls. None lets one through."""
        queue = list(answers)
        self.fault = lambda call: queue.pop(0) if queue else None

    def fail_after(self, calls, answer):
        """Let so many calls through, and give this answer to all later ones."""
        limit = len(self.calls) + calls
        self.fault = lambda call: answer if len(self.calls) > limit else None

    def mend(self):
        self.fail_with()
        self.calls.clear()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url, server = urlsplit(self.path), self.server.owner
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(unquote(url.path), parse_qs(url.query), self.headers, body, self.command)
        server.calls.append(call)
        answer = server.fault(call) or server.answer(call)
        if answer.too_late:
            server.answer(call)
        content = answer.content
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(content), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: answer.cut_after])
        self.close_connection = answer.cut_after is not None

    do_POST = do_GET

    def log_message(self, *_):
        pass
