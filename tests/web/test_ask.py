import html
import re
from dataclasses import replace

from tests.web.serving import BREAD, ask, home_of
from whoknows.serving.advisor import Advisor
from whoknows.serving.requests import MAX_BODY
from whoknows.web.ask import LONGEST_LINK


def test_the_page_says_what_became_of_the_asker_and_the_tags(client):
    best = client.post("/api/route", json=BREAD).json()["experts"][0]
    link = f'/person?id={best["user_id"]}"'
    assert link in ask(client, **BREAD).text
    page = ask(client, **BREAD, asker=f" @{best['name'].lower()}", tags="<bread><brea>").text
    assert link not in page and f"Left out as the asker: {best['name']}." in page
    assert "has the tag brea." in page
    assert "matches nobody" in ask(client, **BREAD, asker="@stranger").text


def test_each_person_is_marked_as_knowing_or_only_active(client):
    experts = client.post("/api/route", json=BREAD).json()["experts"]
    marks = re.findall("Knows the subject<|Only active<", ask(client, **BREAD).text)
    assert [mark[0] == "K" for mark in marks[:5]] == [e["basis"] == "knowledge" for e in experts]


def test_a_quiet_specialist_stands_apart(client, monkeypatch):
    route = Advisor.route

    def with_one_gone_quiet(*arguments, **options):
        [routing] = route(*arguments, **options)
        quiet, *others = routing.experts
        return [replace(routing, experts=others, note="A note.", quiet_specialist=quiet)]

    name = client.post("/api/route", json=BREAD).json()["experts"][0]["name"]
    monkeypatch.setattr(Advisor, "route", with_one_gone_quiet)
    active, apart = ask(client, **BREAD).text.split("but has gone quiet")
    assert "A note." in active and name not in active and name in apart


def test_a_mistake_or_a_fault_keeps_the_question(own_client, own_workspace):
    assert "at most 100 tags" in (page := ask(own_client, **BREAD, tags="a," * 101).text)
    assert f'value="{BREAD["title"]}"' in page
    too_long = "x" * (MAX_BODY + 1)
    assert "Check the body" in (page := ask(own_client, **BREAD, body=too_long).text)
    assert too_long in page
    home_of(own_workspace).preferences_file.write_text("opt_out = [")
    reply = ask(own_client, **BREAD)
    assert reply.status_code == 503 and "preferences.toml" in reply.text
    assert f'value="{BREAD["title"]}"' in reply.text


def test_a_long_question_has_a_short_link_that_outlives_the_server(client, own_client):
    body = "<хлеб> " * 40_000
    reply = ask(client, **BREAD, body=body, tags="bread")
    assert html.escape(body) in reply.text and "chance of answering" in reply.text
    assert len(reply.url.raw_path) <= LONGEST_LINK
    later = own_client.get(reply.url.raw_path.decode()).text
    assert "only the start" in later and "only the start" not in reply.text
    assert all(kept in later for kept in (BREAD["title"], 'value="bread"', "&lt;хлеб&gt;"))
