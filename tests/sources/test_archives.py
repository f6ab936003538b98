import bz2
import gzip
import io
import lzma
import tarfile
import threading
import zipfile

import polars as pl
import py7zr
import pytest
from backports import zstd
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.samples import (
    POSTS,
    USERS,
    as_csv,
    as_xml,
    contents,
    expected,
    load,
    load_files,
    save,
)
from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.members import members

DUMP = {"Badges.xml": "never read", "._Posts.xml": "\0", "site/Posts.xml": as_xml()}


def as_7z(files, codec=py7zr.FILTER_LZMA2, **options):
    packed = io.BytesIO()
    filters = None if options else [{"id": codec, "preset": 0}]
    with py7zr.SevenZipFile(packed, "w", filters=filters, **options) as archive:
        for name, text in files.items():
            archive.writestr(text, name)
    return packed.getvalue()


def as_zip(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def as_tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def as_parquet():
    packed = io.BytesIO()
    pl.from_dicts(POSTS).write_parquet(packed)
    return packed.getvalue()


PACKED = {
    "lzma2.7z": lambda: as_7z(DUMP),
    "bzip2.7z": lambda: as_7z(DUMP, py7zr.FILTER_BZIP2),
    "dump.zip": lambda: as_zip(DUMP),
    "parquet.zip": lambda: as_zip({"posts/part-0.parquet": as_parquet()}),
    "parts.zip": lambda: as_zip({"posts/part-0.csv.gz": gzip.compress(as_csv().encode())}),
    "dump.tgz": lambda: gzip.compress(as_tar(DUMP)),
    "dump.tar.xz": lambda: lzma.compress(as_tar(DUMP), preset=0),
    "Posts.xml.bz2": lambda: bz2.compress(as_xml().encode()),
    "posts.CSV.GZ": lambda: gzip.compress(as_csv().encode()),
    "posts.csv.zst": lambda: zstd.compress(as_csv().encode()),
    "posts.parquet": as_parquet,
}


@pytest.mark.parametrize("name", PACKED)
def test_packing_changes_nothing(name):
    assert contents(load_files({name: PACKED[name]()})[0]) == expected()


@given(st.sampled_from(list(PACKED)), st.floats(0.01, 0.99))
def test_a_cut_off_archive_is_an_error(name, share):
    packed = PACKED[name]()
    with pytest.raises(WhoknowsError, match="cut off"):
        load_files({name: packed[: int(share * len(packed))]})


@pytest.mark.parametrize("name", ["lzma2.7z", "bzip2.7z", "dump.tgz", "posts.CSV.GZ"])
def test_a_damaged_archive_is_an_error(name):
    packed = bytearray(PACKED[name]())
    packed[200] ^= 0x55
    with pytest.raises(WhoknowsError, match="damaged"):
        load_files({name: bytes(packed)})


def test_a_tar_cut_between_two_files_is_an_error():
    packed = as_tar({"posts-1.csv": as_csv(), "posts-2.csv": as_csv()})
    with pytest.raises(WhoknowsError, match="cut off"):
        load_files({"export.tar": packed[: packed.index(b"posts-2.csv")]})


def test_one_archive_per_table(tmp_path):
    files = {
        "stackoverflow.com-Posts.7z": as_7z({"Posts.xml": as_xml()}),
        "stackoverflow.com-Users.7z": as_7z({"Users.xml": as_xml(USERS, "users")}),
        "stackoverflow.com-Badges.7z": "never opened",
    }
    for path in (save(tmp_path, files), tmp_path / "stackoverflow.com-Posts.7z"):
        assert load(path)[0].people["name"].drop_nulls().to_list() == ["Ada"]


@pytest.mark.parametrize(("name", "pack"), [("a.zip", as_zip), ("a.tar", as_tar)])
def test_members_are_never_written(tmp_path, name, pack):
    save(tmp_path / "in", {name: pack({"../Posts.xml": as_xml(), f"{tmp_path}/x.csv": "a"})})
    assert load(tmp_path / "in" / name)[1].questions == 2
    assert [path.name for path in tmp_path.rglob("*")] == ["in", name]


def test_unpacking_stops_at_the_limit():
    endless = "<posts>" + "<row/>" * 500_000
    with pytest.raises(WhoknowsError, match="max_unpacked_gb"):
        load_files({"big.zip": as_zip({"Posts.xml": endless})}, max_unpacked_gb=0.001)


def test_a_bomb_is_refused_before_it_is_unpacked():
    with pytest.raises(WhoknowsError, match="1,000 times its size"):
        load_files({"bomb.zip": as_zip({"posts.csv": b"\n" * 60_000_000})})


def test_what_is_not_opened_is_named():
    files = {"a.zip": as_zip({"posts.csv": as_csv(), "more.zip": "PK"}), "posts-2.pdf": "PK"}
    assert load_files(files)[1].notes == [
        "Not opened, as their type holds no posts: posts-2.pdf.",
        "Not opened, as they are archives inside an archive: more.zip. Unpack them.",
    ]


def test_a_password_is_named():
    with pytest.raises(WhoknowsError, match="password"):
        load_files({"locked.7z": as_7z(DUMP, password="x")})


def test_unpacking_ends_when_the_reader_stops(tmp_path):
    before = set(threading.enumerate())
    files = members(save(tmp_path, {"a.csv": "x" * 30_000_000}), SourceSettings(), [])
    next(files)
    (unpacker,) = [t for t in set(threading.enumerate()) - before if t.name == "unpack"]
    files.close()
    unpacker.join(30)
    assert not unpacker.is_alive()
