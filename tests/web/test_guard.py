import asyncio
import socket
from types import SimpleNamespace

import httpx
import pytest
from fastapi import APIRouter

from tests.web.serving import BREAD, PAGES, TOKEN, serving
from whoknows.storage.workspace import Workspace
from whoknows.web import access, app, guard
from whoknows.web.access import SESSION_SECONDS, Access
from whoknows.web.directory import Directory
from whoknows.web.inputs import Current
from whoknows.web.watcher import Watcher

BEARER = {"Authorization": f"Bearer {TOKEN}"}


def sign_in(client, **form):
    reply = client.post("/sign-in", data=form)
    client.cookies.clear()
    return reply


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost", 200),
        ("LocalHost:9", 200),
        ("[::1]:8000", 200),
        ("[::1]", 200),
        ("example.test", 400),
        ("localhost.example.test:8000", 400),
        ("localhost:1@example.test", 400),
    ],
)
def test_loopback_answers_only_to_its_own_names(client, host, status):
    for path in ("/", "/api/health"):
        assert client.get(path, headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("arguments", "token", "named"),
    [
        (["--host", "0.0.0.0"], "", "WHOKNOWS_TOKEN"),
        (["--host", "0.0.0.0"], "short", "16"),
        (["--port", "70000"], "", "--port"),
        (["--port", "0", "--community", "plantd"], "", "planted"),
    ],
)
def test_serve_refuses_to_start(command, workspace, monkeypatch, arguments, token, named):
    monkeypatch.setenv("WHOKNOWS_TOKEN", token)
    finished = command("serve", "--workspace", workspace, *arguments)
    assert finished.code == 1 and named in finished.err


def test_a_taken_port_is_one_message(command, workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        finished = command("serve", "--workspace", workspace, "--port", taken.getsockname()[1])
    assert finished.code == 1 and "another --port" in finished.err


def test_without_the_token_nothing_of_the_community_shows(locked):
    paths = locked.get("/openapi.json", headers=BEARER).json()["paths"].keys() - {"/api/health"}
    for path in (*PAGES, *paths, "/person?id=1", "/openapi.json", "/sign-in", "/missing"):
        for headers in (
            {},
            {"Authorization": f"Bearer {TOKEN}x"},
            {"Authorization": b"Bearer \xe9"},
        ):
            reply = locked.get(path, headers=headers)
            assert reply.status_code == 401 and "planted" not in reply.text
    assert locked.post(f"/api/route?token={TOKEN}", json=BREAD).status_code == 401
    assert locked.post("/api/route", json=BREAD, headers=BEARER).json()["experts"]


def test_health_gives_the_status_alone_without_the_token(locked):
    assert locked.head("/api/health").status_code == 200
    for query in ("", "?community=planted", "?community=another"):
        assert [*filter(None, locked.get(f"/api/health{query}").json().values())] == ["ok"]
    assert locked.get("/api/health", headers=BEARER).json()["model"]["community"] == "planted"


def status_with(client, signed_in):
    cookie = signed_in.headers["set-cookie"].partition(";")[0]
    return client.get("/people", headers={"Cookie": cookie}).status_code


def test_the_cookie_is_safe_and_ends(locked, monkeypatch):
    assert "set-cookie" not in sign_in(locked, token="wrong").headers
    reply = sign_in(locked, token=TOKEN)
    cookie = reply.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie
    assert status_with(locked, reply) == 200
    monkeypatch.setattr(access, "SESSION_SECONDS", -SESSION_SECONDS)
    assert status_with(locked, sign_in(locked, token=TOKEN)) == 401


def test_signing_out_voids_that_cookie_alone(locked):
    other = sign_in(locked, token=TOKEN)
    own = locked.post("/sign-in", data={"token": TOKEN})
    locked.post("/sign-out")
    assert (status_with(locked, own), status_with(locked, other)) == (401, 200)


def test_a_public_router_needs_no_token_and_its_errors_name_nothing(workspace, monkeypatch):
    router = APIRouter()

    @router.get("/mine/{key}")
    def mine(key: str, directory: Current):
        return key

    monkeypatch.setattr(app, "PUBLIC_ROUTERS", (*app.PUBLIC_ROUTERS, router))
    with serving(workspace, TOKEN) as client:
        assert client.get("/mine/a.b").json() == "a.b"
        assert client.post("/mine/a.b").status_code == 401
        assert client.get("/mine/a", headers={"Host": "example.test"}).status_code == 400
        unknown = client.get("/mine/a?community=plantd")
        assert unknown.status_code == 404 and "planted" not in unknown.text


def test_the_cookie_keeps_to_https_behind_a_proxy(locked):
    reply = locked.post("/sign-in", data={"token": TOKEN}, headers={"X-Forwarded-Proto": "https"})
    locked.cookies.clear()
    assert "Secure" in reply.headers["set-cookie"]


@pytest.mark.parametrize("then", ["//example.test", "https://example.test", "/\\example.test"])
def test_signing_in_leads_only_to_this_site(locked, then):
    assert sign_in(locked, token=TOKEN, then=then).headers["location"] == "/"


def test_another_sites_form_is_refused(client):
    assert client.post("/", data=BREAD, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


def test_every_reply_has_the_policy_and_a_crash_tells_nothing(client, monkeypatch):
    monkeypatch.setattr(Directory, "people", lambda *_: {}["a secret"])
    for path, status in {"/": 200, "/static/style.css": 200, "/redoc": 404, "/people": 500}.items():
        reply = client.get(path)
        assert reply.status_code == status and "a secret" not in reply.text
        assert reply.headers["content-security-policy"].startswith("default-src 'none'")


@pytest.mark.parametrize(("loopback", "last"), [(True, 200), (False, 429)])
def test_only_other_addresses_have_a_rate_limit(tmp_path, monkeypatch, loopback, last):
    monkeypatch.setattr(guard, "MOST_PER_MINUTE", 2)
    site = app.create_app(Watcher(Workspace.at(tmp_path)), Access(loopback, TOKEN, "name"))

    async def statuses():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(site)) as client:
            return [(await client.get("http://name/api/health")).status_code for _ in range(3)]

    for minute in (1, 2):
        monkeypatch.setattr(guard, "time", SimpleNamespace(monotonic=lambda m=minute: 60 * m))
        assert asyncio.run(statuses()) == [200, 200, last]
