import gzip
from email.utils import formatdate

import pytest

from tests.servers.archive import Archive
from tests.servers.base import Answer
from whoknows.errors import WhoknowsError
from whoknows.sources import http
from whoknows.sources.failures import RateLimited, Unavailable
from whoknows.sources.services.service import Access

PUBLIC = Access()
PRIVATE = Access("s3cret", {"Api-Key": "s3cret"})


@pytest.fixture
def host():
    with Archive({"/a": b"{}"}) as server:
        yield server


def get(host, access=PUBLIC, times=1):
    with http.Client(host.url, access, max_wait=900) as client:
        for _ in range(times):
            client.call(f"{host.url}/a", lambda reply: reply.parse(http.Payload))


def test_retries_with_growing_pauses_or_those_the_host_names(host, clock):
    host.fail_with(
        Answer(status=429, headers={"Retry-After": formatdate(clock.now + 90, usegmt=True)}),
        Answer(status=500),
        Answer(b"{}", cut_after=1),
        Answer(b"Slow down", 429, {"Retry-After": 7}),
        Answer(status=429),
    )
    get(host)
    assert clock.pauses == [90, 2, 4, 7, 60]


def test_gives_up_in_the_end(host):
    host.fail_after(0, Answer(status=503))
    with pytest.raises(Unavailable, match="HTTP 503"):
        get(host)
    assert len(host.calls) == http.ATTEMPTS


def test_a_long_wait_is_not_worth_another_run_soon(host):
    host.fail_with(Answer(status=429, headers={"Retry-After": 9999}))
    with pytest.raises(RateLimited, match="9,999 seconds"):
        get(host)


def test_keeps_its_pace(host, clock):
    get(host, Access(interval=2), times=3)
    assert clock.pauses == [2, 2]


def test_a_token_follows_no_redirect_to_another_host(host):
    with Archive({"/a": b"{}"}) as other:
        host.fail_after(0, Answer(status=302, headers={"Location": f"{other.url}/a?key=s3cret"}))
        with pytest.raises(WhoknowsError, match="never sent on") as error:
            get(host, PRIVATE)
        assert not other.calls
        assert "s3cret" not in str(error.value)
        get(host)
        assert len(other.calls) == 1


def test_redirects_within_the_host_are_followed_but_not_for_ever(host):
    moved = Answer(status=301, headers={"Location": "/a"})
    host.fail_with(moved)
    get(host, PRIVATE)
    assert host.calls[1].headers["Api-Key"] == "s3cret"
    host.fail_after(0, moved)
    with pytest.raises(WhoknowsError, match="circle"):
        get(host)


def test_a_token_is_refused_before_it_could_go_out_unencrypted_or_garbled():
    with pytest.raises(WhoknowsError, match="unencrypted"):
        http.Client("http://forum.invalid", PRIVATE, 0)
    with pytest.raises(WhoknowsError, match="odd character"):
        http.Client("https://forum.invalid", Access("a\nb", {"Api-Key": "a\nb"}), 0)


def test_a_proxy_that_cannot_be_used_is_named(monkeypatch):
    monkeypatch.setenv("all_proxy", "gopher://proxy.invalid")
    with pytest.raises(WhoknowsError, match="ALL_PROXY"):
        http.Client("https://forum.invalid", PUBLIC, 0)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Answer(gzip.compress(b" " * 2**21), headers={"Content-Encoding": "gzip"}), "over 1 MB"),
        (Answer(b"{}", headers={"Content-Encoding": "gzip, gzip"}), "not asked for"),
        (Answer(b'{"a":' + b"[" * 300 + b"]" * 300 + b"}"), "recursion limit"),
    ],
)
def test_limits(host, monkeypatch, fault, cause):
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 2**20)
    host.fail_after(0, fault)
    with pytest.raises(WhoknowsError, match=cause):
        get(host)
