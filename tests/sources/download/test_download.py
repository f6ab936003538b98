import base64
import gzip
import hashlib
import random

import pytest

from tests.servers.archive import Archive
from tests.servers.base import Answer
from tests.servers.rig import DAY
from whoknows.errors import WhoknowsError
from whoknows.settings import Settings
from whoknows.sources import names
from whoknows.sources.download.fetch import download
from whoknows.sources.failures import Unavailable
from whoknows.sources.locate import locate

OLD, NEW = (random.Random(seed).randbytes(100_000) for seed in (0, 1))
BEER = "/download/stackexchange_20260630/stackexchange_20260630/beer.stackexchange.com.7z"
DOWN = Answer(status=503)


@pytest.fixture
def host(tmp_path):
    tables = ("Posts", "Users", "Votes", "Comments", "Badges")
    files = {f"/download/stackexchange/stackoverflow.com-{t}.7z": t.encode() for t in tables}
    with Archive({BEER: OLD, "/files/posts.csv": OLD, **files}) as server:

        def get(source=f"{server.url}/files/posts.csv", **live):
            settings = Settings(live={"mirror": server.url, **live})
            return download(locate(source, settings), tmp_path / "downloads", settings.live)

        server.get = get
        yield server


def interrupt(host, *source):
    host.cut_after = 40_000
    host.fault = lambda call: DOWN if host.sent else None
    with pytest.raises(WhoknowsError, match="run again"):
        host.get(*source)
    host.cut_after = None
    host.mend()


@pytest.mark.parametrize("name", ["beer", "alcohol", "Beer.stackexchange.com"])
def test_a_site_is_downloaded_once(host, name):
    path = host.get(name)
    assert path.read_bytes() == OLD
    assert names.community_name(path) == "beer"
    assert host.get(name) == path
    assert host.sent == len(OLD)


def test_of_an_archive_per_table_only_those_that_are_read_come(host):
    path = host.get("stackoverflow", dump="stackexchange")
    tables = {file.read_bytes() for file in names.source_files(path)}
    assert tables == {b"Posts", b"Users", b"Votes", b"Comments"}
    assert host.sent == sum(map(len, tables))


def test_each_quarters_dump_replaces_the_last_once_it_has_the_site(host, clock):
    first = host.get("beer")
    september = BEER.replace("20260630", "20260930")
    host.files[september.replace("beer", "chess")] = b"uploaded first"
    assert host.get("beer") == first
    host.files[september] = NEW
    assert host.get("beer").read_bytes() == NEW
    assert not first.exists()
    host.mend()
    host.get("beer")
    assert not host.calls
    clock.now += 90 * DAY
    host.files[BEER.replace("20260630", "20261231")] = OLD
    assert host.get("beer").read_bytes() == OLD


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified", None])
def test_a_url_is_downloaded_again_only_when_it_may_have_changed(host, validator):
    host.validator = validator
    host.get()
    host.get()
    assert host.sent == len(OLD) * (1 if validator else 2)
    host.files["/files/posts.csv"] = NEW
    assert host.get().read_bytes() == NEW


def test_a_transfer_that_keeps_breaking_keeps_going(host):
    host.cut_after = 5_000
    assert host.get().read_bytes() == OLD
    assert host.sent < len(OLD) + 100


@pytest.mark.parametrize("source", [(), ("beer",)])
def test_the_next_run_resumes(host, source):
    interrupt(host, *source)
    assert host.get(*source).read_bytes() == OLD
    assert host.sent == len(OLD) + 1
    assert host.calls[-1].headers["If-Range"]


@pytest.mark.parametrize("source", [(), ("beer",)])
def test_parts_of_two_versions_are_never_joined(host, source):
    interrupt(host, *source)
    host.files.update({BEER: NEW, "/files/posts.csv": NEW})
    assert host.get(*source).read_bytes() == NEW


def test_a_host_that_ignores_if_range_or_ranges_still_gives_the_right_file(host):
    interrupt(host)
    host.fail_with(
        Answer(NEW[39_999:], 206, {"ETag": '"b"', "Content-Range": "bytes 39999-99999/*"})
    )
    path = host.get()
    assert path.read_bytes() == OLD
    path.unlink()
    host.files["/files/posts.csv"], host.ranges, host.sent = NEW, False, 0
    interrupt(host)
    assert host.get().read_bytes() == NEW


@pytest.mark.parametrize(("sent", "cause"), [(NEW, "sha1 checksum"), (OLD + b"!", "longer")])
def test_a_wrong_file_is_thrown_away(host, sent, cause):
    for source in ("beer", host.url + BEER):
        host.fault = lambda call: Answer(sent) if call.path == BEER else None
        with pytest.raises(Unavailable, match=cause):
            host.get(source)
        host.mend()
        assert host.get(source).read_bytes() == OLD


@pytest.mark.parametrize(
    ("header", "form", "algorithm"),
    [("Content-MD5", "{}", "md5"), ("Repr-Digest", "sha-256=:{}:", "sha256")],
)
def test_a_checksum_in_a_header_is_checked_and_the_good_copy_kept(host, header, form, algorithm):
    digest = base64.b64encode(hashlib.new(algorithm, OLD).digest()).decode()
    host.headers = {header: form.format(digest)}
    path = host.get()
    host.files["/files/posts.csv"] = NEW
    with pytest.raises(WhoknowsError, match="checksum"):
        host.get()
    assert path.read_bytes() == OLD


def test_a_damaged_copy_is_replaced(host):
    host.get("beer").write_bytes(OLD[:10])
    assert host.get("beer").read_bytes() == OLD


def test_a_file_compressed_for_the_way_is_unpacked(host):
    host.fail_with(Answer(gzip.compress(OLD), headers={"Content-Encoding": "gzip"}))
    assert host.get().read_bytes() == OLD


def test_an_outage_does_not_stop_a_run_that_has_its_dump(host):
    path = host.get("beer")
    host.fail_after(0, DOWN)
    assert host.get("beer") == path


def test_an_old_copy_of_a_url_hides_no_outage_and_is_not_lost(host):
    path = host.get()
    host.files["/files/posts.csv"] = NEW
    host.cut_after = 40_000
    host.fail_after(1, DOWN)
    with pytest.raises(Unavailable):
        host.get()
    assert path.read_bytes() == OLD
    host.mend()
    assert host.get().read_bytes() == NEW
    assert host.calls[0].headers["Range"] == "bytes=39999-"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Answer(status=404), "HTTP 404"),
        (Answer(b"Log in", headers={"Content-Type": "text/html"}), "web page"),
        (Answer(headers={"Content-Length": 2**50}), "leaves room for"),
    ],
)
def test_refusals(host, fault, cause):
    host.fail_with(fault)
    with pytest.raises(WhoknowsError, match=cause):
        host.get()


def test_an_unknown_site_or_item_leaves_nothing_behind(host, tmp_path):
    with pytest.raises(WhoknowsError, match="Did you mean beer"):
        host.get("bear")
    with pytest.raises(WhoknowsError, match=r"live\.dump"):
        host.get("beer", dump="stackexchange_1999")
    assert not list(tmp_path.iterdir())
