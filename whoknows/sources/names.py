"""What the names of files say about a source. Nothing here opens a file."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePath

from whoknows.errors import WhoknowsError

MAX_FILES = 100_000

ARCHIVE = re.compile(r"\.(7z|zip|tgz|tbz2?|txz|tar(\.(gz|bz2|xz|zst))?)$", re.I)
SPREADSHEET = re.compile(r"\.(xls[xmb]?|ods)$", re.I)
COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$", re.I)
PARQUET = ("parquet", "pq")
_TABLE_FORMATS = {"csv", "tsv", "tab", "jsonl", "ndjson", "json", *PARQUET}
_MAIL_FORMATS = {"mbox", "mbx", "eml", "txt"}  # Pipermail's mailboxes end in .txt
_FORMATS = {*_TABLE_FORMATS, *_MAIL_FORMATS, "xml", "xlsx", "xlsm", "xlsb", "xls", "ods"}
_MAILDIR = re.compile(r"(^|/)(cur|new)/\d{9,}\.[^/]*\.[^/]+$")
_SLACK_DAY = r"\d{4}-\d\d-\d\d\.json"
_SLACK_LISTS = ("users", "org_users", "channels", "groups", "dms", "mpims")
# Zulip's topics and Slack's channels may start with anything, and their files are not hidden.
_CHAT_FILE = re.compile(
    rf"(^|/)(\d+-[^/]*/(?!\._)[^/]+\.json|\.[0-9A-F]{{2}}[^/]*\.json|_[^/]*/{_SLACK_DAY})$"
)
_DUMP_TABLE = re.compile(
    r"(?:(?P<site>.+)-)?(?P<table>posts|users|votes|badges|comments|posthistory|postlinks|tags)",
    re.I,
)
_READ_TABLES = {"posts", "users", "votes", "comments"}
_GENERIC = re.compile(r"posts|questions|answers|queryresults.*", re.I)
_HOST = re.compile(
    r"(?P<name>[a-z0-9.-]+)\.stackexchange\.com|mathoverflow\.net|meta\.mathoverflow\.net"
    r"|([a-z]+\.)*(stackoverflow|serverfault|superuser|askubuntu|stackapps)\.com"
)


def community_name(path: Path) -> str:
    """`beer` for beer.stackexchange.com.7z; a bare Posts.xml is called after its folder."""
    label = _label(path)
    host = _HOST.fullmatch(label.lower())
    return (host["name"] or host[0].rpartition(".")[0]) if host else label


def site_url(path: Path) -> str | None:
    """The site's address, when the source is named after a Stack Exchange host."""
    host = _HOST.fullmatch(_label(path).lower())
    return f"https://{host[0]}" if host else None


def source_files(path: Path) -> list[Path]:
    """Every file on disk whose bytes can affect what is read from the path."""
    return sorted_out(path)[0]


def sorted_out(path: Path) -> tuple[list[Path], list[Path]]:
    """The files to read, and the other files of a folder that the user may think are read."""
    if not path.exists():
        raise WhoknowsError(f"{path} does not exist. Check the path.")
    if not path.is_dir():
        return [path, *_companions(path)], []
    files = list(islice(_walk(path, ""), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise WhoknowsError(f"{path} holds over {MAX_FILES:,} files. Name the export's own folder.")
    read = [path / name for name in files if is_data(name)]
    dumps = [file for file in read if file_format(file) == "xml" and _dump_table(file) == "posts"]
    if dumps:
        return [file for posts in dumps for file in (posts, *_companions(posts))], []
    others = [path / name for name in files if not is_data(name) and not is_bookkeeping(name)]
    return [*read, *_slack_lists(path, files)], others


def file_format(name: str | PurePath) -> str:
    """The ending that tells the format: `csv` for posts.CSV.gz."""
    return PurePath(COMPRESSED.sub("", str(name))).suffix[1:].lower()


def stem(name: str | PurePath) -> str:
    """A file's name without the endings of archives, compression and formats."""
    bare = COMPRESSED.sub("", ARCHIVE.sub("", PurePath(name).name))
    return PurePath(bare).stem if file_format(bare) in _FORMATS else bare


def is_data(name: str) -> bool:
    """Whether a file in a folder or an archive may hold what we read."""
    if _is_hidden(name):
        return False
    form, table = file_format(name), _dump_table(PurePath(name))
    if form == "xml" or (form == "7z" and table):
        return table in _READ_TABLES
    is_mail = PurePath(name).name == "mbox" or is_one_mail(name)  # as Apple Mail names a mailbox
    return form in _FORMATS or is_mail or bool(ARCHIVE.search(name))


def is_one_mail(name: str) -> bool:
    return file_format(name) == "eml" or bool(_MAILDIR.search(name))


def is_bookkeeping(name: str) -> bool:
    """Dot files, and those of Spark (`_SUCCESS`) and macOS (`__MACOSX`): nobody misses them."""
    return bool(re.search(r"(^|/)(\.[^./]|__MACOSX/|_[^./]*$)", name))


def _label(path: Path) -> str:
    path = Path(os.path.abspath(path))  # noqa: PTH100  (a link keeps its own name)
    if path.is_dir():
        return path.name or "community"
    table = _DUMP_TABLE.fullmatch(stem(path))
    if table and table["site"] and _HOST.fullmatch(table["site"].lower()):
        return table["site"]
    return _label(path.parent) if _GENERIC.fullmatch(stem(path)) else stem(path)


def _dump_table(path: PurePath) -> str | None:
    """`posts` for Posts.xml and for stackoverflow.com-Posts.7z."""
    match = _DUMP_TABLE.fullmatch(stem(path))
    return match["table"].lower() if match else None


def _companions(posts: Path) -> list[Path]:
    """The other tables that lie beside a dump's posts, named and packed in the same way."""
    if _dump_table(posts) != "posts" or file_format(posts) not in ("xml", "7z"):
        return []
    site = stem(posts).lower().removesuffix("posts")
    return [
        file
        for file in sorted(posts.parent.iterdir())
        if stem(file).lower() in (f"{site}users", f"{site}votes", f"{site}comments")
        and file_format(file) == file_format(posts)
    ]


def _is_hidden(name: str) -> bool:
    """Names that start with a dot or `_`, and the copy that Excel keeps of an open file."""
    parts = PurePath(_CHAT_FILE.sub("", name)).parts
    return any(part.startswith((".", "_", "~$")) and part != ".." for part in parts)


def _slack_lists(folder: Path, files: list[str]) -> list[Path]:
    """Beside one channel of a Slack export lie the lists of its people and private channels."""
    if not any(re.fullmatch(_SLACK_DAY, name) for name in files):
        return []
    export = folder / ".."
    if not (export / "channels.json").is_file():
        return []
    return [file for name in _SLACK_LISTS if (file := export / f"{name}.json").is_file()]


def _walk(folder: Path, above: str) -> Iterator[str]:
    """The path of each file from the top folder down."""
    for entry in sorted(folder.iterdir()):
        if entry.is_file():
            yield above + entry.name
        elif entry.is_dir() and not (entry.name[0] == "." or _is_workspace(entry) or _loops(entry)):
            yield from _walk(entry, f"{above}{entry.name}/")


def _is_workspace(folder: Path) -> bool:
    """A workspace, or a part of one that shares its folder with the export."""
    root = folder.parent if folder.name in ("artifacts", "state") else folder
    return (root / "workspace.json").exists()


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and any(folder.samefile(up) for up in folder.absolute().parents)
