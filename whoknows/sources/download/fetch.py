"""Downloads a site's dump from archive.org, or a file from its URL, into a lasting folder."""

import logging
import shutil
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

import xxhash

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.settings.live import LATEST, LiveSettings
from whoknows.sources import http, sites
from whoknows.sources.download.transfer import RemoteFile, fetch, holds
from whoknows.sources.failures import RateLimited, Unavailable
from whoknows.sources.http import Client, Payload, Reply
from whoknows.sources.locate import Remote, file_name
from whoknows.sources.services.service import Access

log = logging.getLogger(__name__)

_TABLES = ("Posts", "Users", "Votes", "Comments")
_FIRST_QUARTER = "20260630"  # the oldest copy that is looked for
_QUARTER_ENDS = ("0331", "0630", "0930", "1231")


class _File(Payload):
    name: str
    size: int | None = None
    md5: str | None = None
    sha1: str | None = None


class _Item(Payload):
    files: tuple[_File, ...] = ()


def download(remote: Remote, folder: Path, settings: LiveSettings) -> Path:
    """The path to read. Of a dump with an archive per table, it is that of the posts."""
    with Client(remote.url or settings.mirror, Access(), settings.max_wait_seconds) as client:
        if remote.url:
            place = _place(folder, remote.url, remote)
            return _fetch_all(client, [_at_url(client, remote.url, settings.mirror)], place)
        return _newest_dump(client, remote, folder, settings)


def _newest_dump(client: Client, remote: Remote, folder: Path, settings: LiveSettings) -> Path:
    """A dump never changes, so its host is asked only about those newer than the one here."""
    items = _quarterly_items() if settings.dump == LATEST else [settings.dump]
    places = {item: _place(folder, f"{settings.mirror}/download/{item}", remote) for item in items}
    layouts = _layouts(str(remote.host))
    copies = ((item, place / posts) for item, place in places.items() for posts, *_ in layouts)
    kept_item, kept = next(((item, path) for item, path in copies if holds(path)), (None, None))
    offered: set[str] = set()
    try:
        for item in takewhile(lambda item: item != kept_item, items):
            files = {PurePosixPath(f.name).name: f for f in _files(client, settings.mirror, item)}
            offered.update(files)
            if names := next((names for names in layouts if names[0] in files), None):
                root = f"{settings.mirror}/download/{item}"
                wanted = [_remote(f"{root}/{quote(f.name)}", f) for f in map(files.get, names) if f]
                path = _fetch_all(client, wanted, places[item])
                if kept:
                    shutil.rmtree(kept.parent)
                return path
    except (Unavailable, RateLimited) as error:
        if not kept:
            raise
        log.warning("Using the dump that was downloaded earlier. %s", error)
    if not kept:
        raise _no_dump(str(remote.host), offered, settings)
    return kept


def _quarterly_items() -> list[str]:
    """The community's copies, newest first. One appears some time after each quarter's end."""
    today = datetime.fromtimestamp(http.clock.time(), UTC)
    ends = (f"{year}{day}" for year in range(2026, today.year + 1) for day in _QUARTER_ENDS)
    dates = {_FIRST_QUARTER, *(end for end in ends if _FIRST_QUARTER < end < f"{today:%Y%m%d}")}
    return [f"stackexchange_{date}" for date in sorted(dates, reverse=True)]


def _place(folder: Path, origin: str, remote: Remote) -> Path:
    # The names in a path tell the readers what it holds, so only the top folder's is made up.
    return folder / xxhash.xxh3_64_hexdigest(origin.encode()) / remote.name


def _fetch_all(client: Client, files: list[RemoteFile], place: Path) -> Path:
    """The posts are named first and come last, so that a dump which has them is whole."""
    for file in reversed(files):
        fetch(client, file, place / file_name(file.url))
    return place / file_name(files[0].url)


def _at_url(client: Client, url: str, mirror: str) -> RemoteFile:
    """A URL into the mirror has a size and checksum on record there."""
    if url.startswith(root := f"{mirror}/download/"):
        item, _, name = url.removeprefix(root).partition("/")
        for file in _files(client, mirror, item):
            if file.name == unquote(name):
                return _remote(url, file)
    return RemoteFile(url)


def _no_dump(host: str, offered: set[str], settings: LiveSettings) -> WhoknowsError:
    if not offered:
        return WhoknowsError(
            f"{settings.mirror} has no dump {settings.dump!r}. Set live.dump to another, such as "
            "stackexchange."
        )
    hosts = {name.removesuffix(".7z").removesuffix("-Posts") for name in offered}
    name = sites.short_name(host)
    hint = did_you_mean(name, {sites.short_name(h) for h in hosts if sites.is_site_host(h)})
    return WhoknowsError(
        f"{name} is neither a file here nor a site in the dump {settings.dump!r}. "
        + (hint if len(hint) < 200 else "Check the path, or the name in the site's address.")
    )


def _layouts(host: str) -> list[list[str]]:
    """The sets of archives that a site may have shipped in, the posts first in each."""
    hosts = (host, sites.former_host(host))
    return [[f"{h}.7z"] for h in hosts] + [[f"{h}-{t}.7z" for t in _TABLES] for h in hosts]


def _files(client: Client, mirror: str, item: str) -> tuple[_File, ...]:
    def read(reply: Reply) -> tuple[_File, ...]:
        if reply.status not in (200, 404):
            raise Unavailable(f"{mirror} answered HTTP {reply.status}. Check live.mirror.")
        is_empty = reply.status == 404 or reply.content.strip() in (b"", b"[]")
        return () if is_empty else reply.parse(_Item).files

    return client.call(f"{mirror}/metadata/{item}", read)


def _remote(url: str, file: _File) -> RemoteFile:
    checksum = ("sha1", file.sha1) if file.sha1 else ("md5", file.md5) if file.md5 else None
    return RemoteFile(url, file.size, checksum)
