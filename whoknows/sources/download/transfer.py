"""One file's transfer: resumed when broken, checked when done, skipped when unchanged."""

import base64
import hashlib
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock
from pydantic import ValidationError

from whoknows.errors import WhoknowsError
from whoknows.sources.failures import RetryCall, Unavailable
from whoknows.sources.http import Client, Payload
from whoknows.work import progress

MAX_DOWNLOAD_BYTES = 200 << 30  # Stack Overflow's dump has 69 GB

Checksum = tuple[str, str]  # hashlib's name for the algorithm, and the digest in hex


@dataclass(frozen=True)
class RemoteFile:
    """A file, with whatever is known of it beforehand."""

    url: str
    size: int | None = None
    checksum: Checksum | None = None


class _Version(Payload):
    """Which version of the host's file a copy is of. The whole one and the part each have one."""

    validator: str | None = None  # its strong ETag, or else its Last-Modified
    etag: str | None = None
    size: int | None = None
    checksum: Checksum | None = None
    resumable: bool = False
    stamp: tuple[int, int] | None = None  # our copy's size and time, once it is whole


def fetch(client: Client, wanted: RemoteFile, path: Path) -> None:
    """Make `path` a copy of the host's file. It is replaced only by a whole, checked one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(_beside(path, "lock")):
        if wanted.checksum and holds(path) and _version_of(path).checksum == wanted.checksum:
            return
        transfer = _Transfer(client, wanted, path)
        while not client.retry(transfer.attempt):
            pass


def holds(path: Path) -> bool:
    """Whether the file was downloaded whole and has not been touched since."""
    return path.exists() and _version_of(path).stamp == _stamp(path)


class _Transfer:
    def __init__(self, client: Client, wanted: RemoteFile, path: Path) -> None:
        self._client = client
        self._wanted = wanted
        self._path = path
        self._part = _beside(path, "part")
        self._furthest = 0

    def attempt(self) -> bool:
        """Whether the file is done. A try that got further than any before is no failure."""
        try:
            with self._client.open(self._wanted.url, self._conditions()) as response:
                if self._is_unchanged(response):
                    return True
                version = self._receive(response)
        except RetryCall:
            if self._have() > self._furthest and _version_of(self._part).resumable:
                self._furthest = self._have()
                return False
            raise
        self._check(version)
        self._part.replace(self._path)
        _record(self._path, version.model_copy(update={"stamp": _stamp(self._path)}))
        return True

    def _conditions(self) -> dict[str, str]:
        headers = {"Accept-Encoding": "identity"}
        part, whole, checksum = (
            _version_of(self._part),
            _version_of(self._path),
            self._wanted.checksum,
        )
        if self._have() and part.resumable and checksum in (None, part.checksum):
            # One byte again: a range that starts at the very end would be refused.
            headers["Range"] = f"bytes={self._have() - 1}-"
            if part.validator:
                headers["If-Range"] = part.validator
        elif holds(self._path) and not checksum and (tag := whole.etag or whole.validator):
            headers["If-None-Match" if whole.etag else "If-Modified-Since"] = tag
        return headers

    def _is_unchanged(self, response: httpx.Response) -> bool:
        if response.status_code not in (200, 304) or not holds(self._path):
            return False
        if response.status_code == 304:
            return True
        offered = self._describe(response).model_copy(update={"stamp": _stamp(self._path)})
        return bool(offered.validator or offered.checksum) and offered == _version_of(self._path)

    def _receive(self, response: httpx.Response) -> _Version:
        if response.status_code in (206, 416):
            version = _version_of(self._part)
            start = self._resumed_at(response, version)
        else:
            self._check_offer(response)
            self._part.unlink(missing_ok=True)
            start, version = 0, self._describe(response)
            _record(self._part, version)
        self._check_room(version.size or 0, start)
        chunks = response.iter_bytes() if self._is_packed(response) else response.iter_raw()
        shown = {"total": version.size, "initial": start, "unit": "B", "unit_scale": True}
        with self._part.open("ab") as file, progress(None, self._path.name, **shown) as bar:
            file.truncate(start)
            size = start
            for chunk in chunks:
                size += file.write(chunk)
                bar.update(len(chunk))
                if size > (version.size or MAX_DOWNLOAD_BYTES):
                    return version  # `_check` refuses it
        if size < (version.size or 0):
            raise RetryCall(f"it sent only {size:,} of {version.size:,} bytes")
        return version

    def _resumed_at(self, response: httpx.Response, version: _Version) -> int:
        span = re.fullmatch(r"bytes (\d+)-\d+/(\S+)", response.headers.get("content-range", ""))
        is_same_file = _validator(response) in (None, version.validator) or version.checksum
        fits = span and int(span[1]) < self._have() and span[2] in ("*", str(version.size))
        if span and fits and is_same_file:
            return int(span[1])
        self._part.unlink(missing_ok=True)
        raise RetryCall("it sent a part of another file")

    def _describe(self, response: httpx.Response) -> _Version:
        is_packed = self._is_packed(response)
        length = None if is_packed else response.headers.get("content-length")
        checksum = self._wanted.checksum or (None if is_packed else _announced(response))
        return _Version(
            validator=_validator(response),
            etag=response.headers.get("etag"),
            size=self._wanted.size or (int(length) if length else None),
            checksum=checksum,
            resumable=bool(_validator(response) or checksum) and not is_packed,
        )

    def _is_packed(self, response: httpx.Response) -> bool:
        """Whether the file was compressed for the way, so that lengths and ranges are not its."""
        coding = response.headers.get("content-encoding", "identity")
        return coding != "identity" and not self._path.name.lower().endswith("gz")

    def _check_offer(self, response: httpx.Response) -> None:
        if response.status_code != 200:
            raise WhoknowsError(
                f"{self._wanted.url} gives HTTP {response.status_code}. Check the URL; if it "
                "needs a login, download the file and give its path."
            )
        is_page = response.headers.get("content-type", "").startswith("text/html")
        if is_page and not self._wanted.checksum:
            raise WhoknowsError(
                f"{self._wanted.url} gives a web page, not a file. Give the file's direct link, "
                "or download it and give its path."
            )

    def _check_room(self, size: int, start: int) -> None:
        room = min(MAX_DOWNLOAD_BYTES, start + shutil.disk_usage(self._path.parent).free)
        if size > room:
            raise WhoknowsError(
                f"{self._path.name} has {size / 2**30:,.1f} GB, and the disk or the limit of "
                f"{MAX_DOWNLOAD_BYTES >> 30} GB leaves room for {room / 2**30:,.1f}. Free some "
                "space, or use a workspace on another disk."
            )

    def _check(self, version: _Version) -> None:
        fault = None
        if self._have() > (version.size or MAX_DOWNLOAD_BYTES):
            fault = "is longer than its host says, or than the limit"
        elif version.checksum:
            algorithm, expected = version.checksum
            with self._part.open("rb") as file:
                if hashlib.file_digest(file, algorithm).hexdigest() != expected.lower():
                    fault = f"does not match its host's {algorithm} checksum"
        if fault:
            self._part.unlink()
            raise Unavailable(f"{self._path.name} {fault}, and was thrown away. Run again.")

    def _have(self) -> int:
        return self._part.stat().st_size if self._part.exists() else 0


def _validator(response: httpx.Response) -> str | None:
    etag = response.headers.get("etag", "")
    return etag if etag and not etag.startswith("W/") else response.headers.get("last-modified")


def _announced(response: httpx.Response) -> Checksum | None:
    """The checksum in a reply's headers, in any of the usual spellings."""
    said = [response.headers.get(name, "") for name in ("repr-digest", "digest", "x-goog-hash")]
    said.append(f"md5={response.headers.get('content-md5')}")
    found = re.search(
        r"(sha-256)=:?([a-z0-9+/]{43}=)|(md5)=:?([a-z0-9+/]{22}==)", ",".join(said), re.I
    )
    if not found:
        return None
    algorithm, digest = filter(None, found.groups())
    return algorithm.lower().replace("-", ""), base64.b64decode(digest).hex()


def _version_of(path: Path) -> _Version:
    try:
        return _Version.model_validate_json(_beside(path, "receipt").read_bytes())
    except (FileNotFoundError, ValidationError):
        return _Version()  # so the file is fetched again


def _record(path: Path, version: _Version) -> None:
    _beside(path, "receipt").write_text(version.model_dump_json(), "utf-8")


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(f".{path.name}.{ending}")
