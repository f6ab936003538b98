"""One server for all the communities of a workspace."""

import html
import re
import shutil
import subprocess

import pytest

from tests.web.serving import BREAD, PAGES, add_community, health_once, republish, serving
from whoknows.storage.workspace import DEMO

OTHER = "help desk (2)"
NAMED = "community=help+desk+%282%29"


@pytest.fixture(scope="module")
def two(workspace, tmp_path_factory):
    folder = shutil.copytree(workspace, tmp_path_factory.mktemp("two") / "workspace")
    add_community(folder, OTHER)
    republish(folder, OTHER, id="theirs")
    return folder


@pytest.fixture(scope="module")
def both(two):
    with serving(two) as client:
        yield client


def test_each_request_is_answered_by_the_community_that_it_names(both):
    for reply in (
        both.post(f"/api/route?{NAMED}", json=BREAD),
        both.post("/api/route?community=planted", json=BREAD | {"community": OTHER}),
        both.post(f"/api/route/batch?{NAMED}", json={"questions": [BREAD]}),
        both.get(f"/api/people?{NAMED}"),
    ):
        assert reply.headers["Whoknows-Model"] == "theirs"
    assert both.get("/api/people?community=planted").headers["Whoknows-Model"] != "theirs"
    assert both.get("/api/health").json()["communities"] == {OTHER: "ok", "planted": "ok"}
    assert both.get(f"/api/health?{NAMED}").json()["model"]["id"] == "theirs"


def test_no_community_is_guessed(both):
    unnamed, unknown = (both.post(f"/api/route{q}", json=BREAD) for q in ("", "?community=plantd"))
    assert (unnamed.status_code, unknown.status_code) == (422, 404)
    assert "planted" in unnamed.text and "Did you mean planted" in unknown.text
    assert f'href="/people?q=a&amp;{NAMED}"' in both.get("/people?q=a").text


def test_every_link_and_form_keeps_the_community(both):
    person = both.get(f"/api/people?{NAMED}").json()["items"][0]["user_id"]
    for path in (*PAGES, f"/person?id={person}", "/person?id=x", "/?title=bread", "/people?q=zzz"):
        page = both.get(f"{path}{'&' if '?' in path else '?'}{NAMED}").text
        links = re.findall(r'(?:href|method="post" action)="(/(?!static|openapi)[^"]*)', page)
        assert len([link for link in links if NAMED not in link]) == 1  # to the other one
        assert page.count('role="search"') == page.count(f'name="community" value="{OTHER}"')


def test_the_example_on_the_docs_page_works_as_it_stands(both):
    example = re.search("<pre>(.*?)</pre>", both.get(f"/docs?{NAMED}").text, re.S)[1]
    command = f"{html.unescape(example)} --noproxy '*'"
    printed = subprocess.run(command, shell=True, capture_output=True, text=True).stdout
    assert f'"community": "{OTHER}"' in printed and printed.count('"user_id"') == 3


def test_a_server_of_one_community_tells_nothing_of_the_others(two):
    with serving(two, community="planted") as client:
        assert client.post("/api/route", json=BREAD).json()["community"] == "planted"
        assert client.get(f"/api/people?{NAMED}").status_code == 404
        assert OTHER not in client.get("/").text + client.get("/api/health").text


def test_the_demo_gives_way_to_a_real_community_which_then_stays(own_workspace):
    state = own_workspace / "state"
    (state / "planted").rename(state / DEMO)
    with serving(own_workspace) as client:
        assert client.get("/api/health").json()["model"]["synthetic"]
        add_community(own_workspace, "real", like=DEMO)
        health_once(client, lambda health: health["model"]["community"] == "real")
        assert "made up" not in client.get("/").text
        add_community(own_workspace, "another", like=DEMO)
        (state / "another" / "preferences.toml").write_text("opt_out = [")
        health = health_once(client, lambda health: health["status"] == "failing")
        assert health["communities"] == {"another": "failing", "real": "ok", DEMO: "ok"}
        assert client.post("/api/route", json=BREAD).json()["community"] == "real"
