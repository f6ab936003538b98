"""Local stand-ins for the services that digests go to."""

import email
import email.policy
import json
import socketserver
import threading

from tests.servers.base import Answer, Server

SLACK = "slack://T0AAAAAAA/B0BBBBBBB/secretsecretsecretsecret"
DISCORD = "discord://123456789012345678/secretsecretsecretsecret"
TEAMS = "workflow://127.0.0.1/flow123/secretsecretsecretsecret"


class Hooks(Server):
    """Takes every message, as Slack does, unless it is for a path in `down`."""

    def __init__(self):
        super().__init__()
        self.down, self.taken = set(), []

    def answer(self, call):
        if call.path in self.down:
            return Answer(status=500)
        self.taken.append((call.path, json.loads(call.body)))
        return Answer(b"ok")

    def address(self, path):
        return self.url.replace("http", "json") + path

    def payloads(self, path=None):
        return [payload for to, payload in self.taken if path in (None, to)]


class Mail(socketserver.TCPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Smtp)
        self.messages = []
        port = self.server_address[1]
        self.address = f"mailto://127.0.0.1:{port}?from=bot@example.org&mode=insecure"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                content = b"".join(iter(self.rfile.readline, b".\r\n"))
                message = email.message_from_bytes(content, policy=email.policy.default)
                self.server.messages.append(message)
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")
