"""A host of files, laid out as archive.org is."""

import hashlib

from tests.servers.base import Answer, Server


class Archive(Server):
    def __init__(self, files, port=0):
        super().__init__(port)
        self.files = files  # bytes by path, such as /download/ITEM/beer.stackexchange.com.7z
        self.validator = "ETag"  # or "Last-Modified", or None
        self.ranges = True
        self.headers = {}
        self.cut_after = None
        self.sent = 0

    def answer(self, call):
        if call.path.startswith("/metadata/"):
            return self._metadata(call.path.replace("/metadata/", "/download/") + "/")
        if call.path not in self.files:
            return Answer(b"No such file", 404)
        content = self.files[call.path]
        digest = hashlib.md5(content).digest()
        tag = f'"{digest.hex()}"'
        if self.validator == "Last-Modified":
            tag = f"Mon, 01 Jan 2024 00:{digest[0] % 60:02}:{digest[1] % 60:02} GMT"
        headers = {**self.headers, **({self.validator: tag} if self.validator else {})}
        if tag in (call.headers["If-None-Match"], call.headers["If-Modified-Since"]):
            return Answer(b"", 304, headers)
        status = 200
        if self.ranges and call.headers["Range"] and call.headers["If-Range"] in (None, tag):
            start = int(call.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
            content, status = content[start:], 206
        self.sent += len(content[: self.cut_after])
        return Answer(content, status, headers, self.cut_after)

    def _metadata(self, root):
        files = [
            {
                "name": path.removeprefix(root),
                "size": str(len(content)),
                "md5": hashlib.md5(content).hexdigest(),
                "sha1": hashlib.sha1(content).hexdigest(),
            }
            for path, content in self.files.items()
            if path.startswith(root)
        ]
        return Answer({"files": files} if files else {})
