"""The whole loop: `schedule`, a private message, a decline, an answer and the impact page."""

import re
import time
from html import unescape

import pytest
from playwright.sync_api import expect

from tests.exports import IT, train_quickly
from tests.flows.test_schedule import scheduling
from tests.servers.discourse import Discourse
from tests.servers.rig import DAY, HOUR
from tests.waiting import PATIENCE
from tests.web.serving import TOKEN, serving

REGULAR, QUESTION = 9, 500
TITLE = "The vpn tunnel drops my token"
PHONE = {"width": 360, "height": 740}


def experts_in(subject):
    return [10 * (1 + list(IT).index(subject)) + offset for offset in (0, 1)]


@pytest.fixture
def forum(monkeypatch):
    """One regular answers half of everything, and each subject has two other people."""
    with Discourse() as forum:
        forum.write_key = "wr1te"
        monkeypatch.setenv("DISCOURSE_WRITE_KEY", forum.write_key)
        monkeypatch.setenv("DISCOURSE_HOST", "127.0.0.1")
        for number in range(1, 61):
            subject, at = list(IT)[number % 3], time.time() - (61 - number) * DAY / 2
            forum.ask(number, at, 100 + number, title=f"{subject} {IT[subject]}", tags=[subject])
            author = [*experts_in(subject), REGULAR, REGULAR][number // 3 % 4]
            forum.reply(number, 1000 + number, at + HOUR, author, cooked=f"Try the {IT[subject]}.")
        yield forum


def test_a_question_goes_round_the_loop(forum, browser, tmp_path):
    workspace = tmp_path / "workspace"
    train_quickly(forum.url, workspace)
    with serving(workspace, TOKEN) as client, browser.new_page(viewport=PHONE) as page:
        page.set_default_timeout(1000 * PATIENCE)
        site = str(client.base_url).rstrip("/")
        settings = f'[digest]\ndiscourse_messages = true\npage_url = "{site}"\n'
        (workspace / "whoknows.toml").write_text(settings)
        with scheduling(forum.url, workspace, "--send") as prefect:

            def refresh():
                state = prefect.ended(prefect.start("refresh"))
                assert state["name"] == "Completed", state["message"]
                return [recipient for topic in forum.messages for recipient in topic["recipients"]]

            forum.ask(QUESTION, time.time() - 2 * HOUR, 99, title=TITLE, tags=["vpn"])
            (first,) = refresh()
            message = unescape(forum.messages[0]["posts"][0]["cooked"])
            assert TITLE in message and "This is whoknows" in message

            page.goto(re.search(rf'href="({site}/me/.*?)"', message)[1])
            page.get_by_role("button", name="Not my subject").click()
            expect(page.get_by_role("status")).to_contain_text("Passed on")
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
            _, second = refresh()
            assert sorted([first, second]) == experts_in("vpn")

            forum.reply(
                QUESTION, 2000, time.time(), second, cooked="Renew the token, and it holds."
            )
            assert refresh() == [first, second]
            artifacts = prefect.post("artifacts/filter")
            assert any(one["key"].endswith("-impact") for one in artifacts)
            assert "tunnel" not in str([artifacts, prefect.post("logs/filter")])

        page.set_extra_http_headers({"Authorization": f"Bearer {TOKEN}"})
        page.goto(f"{site}/impact")
        headings, *rows = (row.all_inner_texts() for row in map(cells, page.locator("tr").all()))
    weeks = [dict(zip(headings, row, strict=True)) for row in rows]
    assert [sum(int(week[name]) for week in weeks) for name in ("Requests", "Declined")] == [2, 1]
    assert {week["Answered in a week"] for week in weeks} <= {"100%", "–"}
    assert sum(int(week["Questions"]) for week in weeks) == 61


def cells(row):
    return row.locator("th, td")
