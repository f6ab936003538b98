"""Downloads a site's dump from archive.org, or a file from its URL, into a lasting folder."""

import logging
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

import xxhash

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.settings.live import LiveSettings
from whoknows.sources import sites
from whoknows.sources.download.transfer import Wanted, fetch, holds
from whoknows.sources.failures import RateLimited, Unavailable
from whoknows.sources.http import Client
from whoknows.sources.locate import Remote, file_name
from whoknows.sources.services.service import Access, Reply, Shape

log = logging.getLogger(__name__)

_TABLES = ("Posts", "Users", "Votes")


class _File(Shape):
    name: str
    size: int | None = None
    md5: str | None = None
    sha1: str | None = None


class _Item(Shape):
    files: tuple[_File, ...] = ()


def download(remote: Remote, folder: Path, settings: LiveSettings) -> Path:
    """The path to read. Of a dump with an archive per table, it is that of the posts."""
    origin = remote.url or f"{settings.mirror}/download/{settings.dump}"
    # The names in a path tell the readers what it holds, so only the top folder's is made up.
    place = folder / xxhash.xxh3_64_hexdigest(origin.encode()) / remote.name
    with Client(origin, Access(), settings.max_wait_seconds) as client:
        if remote.url:
            return _fetch_all(client, [_at_url(client, remote.url, settings)], place)
        try:
            return _fetch_all(client, _dump_of(client, str(remote.host), settings), place)
        except (Unavailable, RateLimited) as error:
            # Only a dump never changes: an old copy of any other file would hide an outage.
            for posts, *_ in _layouts(str(remote.host)):
                if holds(place / posts):
                    log.warning("Using the copy that was downloaded earlier. %s", error)
                    return place / posts
            raise


def _fetch_all(client: Client, files: list[Wanted], place: Path) -> Path:
    """The posts are named first and come last, so that a dump which has them is whole."""
    for file in reversed(files):
        fetch(client, file, place / file_name(file.url))
    return place / file_name(files[0].url)


def _at_url(client: Client, url: str, settings: LiveSettings) -> Wanted:
    """A URL into the mirror has a size and checksum on record there."""
    if url.startswith(root := f"{settings.mirror}/download/"):
        item, _, name = url.removeprefix(root).partition("/")
        for file in _files(client, settings.mirror, item):
            if file.name == unquote(name):
                return _wanted(url, file)
    return Wanted(url)


def _dump_of(client: Client, host: str, settings: LiveSettings) -> list[Wanted]:
    files = _files(client, settings.mirror, settings.dump)
    if not files:
        raise WhoknowsError(
            f"{settings.mirror} has no item called {settings.dump}. Set live.dump to another, "
            "such as stackexchange."
        )
    by_name = {PurePosixPath(file.name).name: file for file in files}
    root = f"{settings.mirror}/download/{settings.dump}"
    for names in _layouts(host):
        if names[0] in by_name:
            found = [by_name[name] for name in names if name in by_name]
            return [_wanted(f"{root}/{quote(file.name)}", file) for file in found]
    hosts = {name.removesuffix(".7z").removesuffix("-Posts") for name in by_name}
    known = {sites.short_name(name) for name in hosts if sites.is_site_host(name)}
    name = sites.short_name(host)
    hint = did_you_mean(name, known)
    raise WhoknowsError(
        f"{name} is neither a file here nor a site in the dump {settings.dump}. "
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


def _wanted(url: str, file: _File) -> Wanted:
    checksum = ("sha1", file.sha1) if file.sha1 else ("md5", file.md5) if file.md5 else None
    return Wanted(url, file.size, checksum)
