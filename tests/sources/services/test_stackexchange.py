import json
import logging

import pytest

from tests.servers.base import Answer
from tests.servers.rig import DAY, START, row
from tests.servers.stackexchange import refusal
from whoknows.errors import WhoknowsError
from whoknows.sources.services.reader import Reader


def test_reads_the_saved_replies(site, real_data):
    def saved(name):
        return json.loads((real_data / "api-replies" / name).read_bytes())

    questions, answers = saved("questions-with-bodies.json")["items"], saved("answer-items.json")
    site.server.questions = {item["question_id"]: item for item in questions}
    assert len(site.fetch().questions) == 494
    site.server.answers = {item["answer_id"]: item for item in answers}
    for answer in answers:  # their questions were not saved
        site.server.ask(answer["question_id"], START, 2)
    community = site.fetch()
    assert len(community.answers) == len(site.server.answers)
    assert community.answers["author_id"].null_count() == 3
    accepted = set(community.questions["accepted_answer_id"])
    assert accepted >= {str(item["answer_id"]) for item in answers if item["is_accepted"]}
    assert not community.people["name"].str.contains("&#").any()
    assert community.votes.is_empty()


def test_gets_past_page_25_without_a_key(site, monkeypatch):
    monkeypatch.setattr(Reader, "page_size", 3)
    for number in range(1, 91):
        site.server.ask(number, START + number // 5, 2)
    assert len(site.fetch().questions) == 90


def test_obeys_backoff_and_throttling(site, clock):
    site.fill(1)
    site.server.backoff = 10
    throttled = refusal(502, "throttle_violation", "more requests available in 40 seconds")
    site.server.fail_with(throttled, refusal(503, "temporarily_unavailable"))
    site.sync()
    assert clock.pauses == [40, 2, 10, 10, 10]


def test_resumes_after_a_spent_quota(site):
    site.fill(250)
    site.server.quota = 3
    with pytest.raises(WhoknowsError, match=r"quota.*STACK_EXCHANGE_KEY"):
        site.sync()
    assert len(site.server.calls) == 3
    with pytest.raises(WhoknowsError, match="80,000 seconds"):
        site.sync()
    site.server.quota = 7
    assert len(site.fetch().answers) == 250


def test_comments_come_in_the_same_call(site):
    site.fill(2)
    site.sync()
    site.server.comment(1, 7, START + DAY, 4)
    site.server.comment(1002, 8, START + DAY, 2)
    site.server.reply(1, 2000, START + DAY, 5)
    assert site.calls() == 1
    assert site.tables().comments.drop("created").rows() == [
        ("c7", "1", "4", "<p>About 1</p>"),
        ("c8", "2", "2", "<p>About 2</p>"),
    ]


def test_a_site_without_filters_still_gives_every_answer(site, short_pages):
    site.server.has_filters = False
    site.fill(3)
    for answer_id in range(2000, 2025):
        site.server.reply(1, answer_id, START + DAY, 4)
    assert site.fetch().answers["body"].count() == 28


def test_a_day_of_reads_fits_in_the_quota_without_a_key(site, short_pages, clock):
    for number in range(1, 151):
        site.server.ask(number, clock.now - DAY + number, 2)
    site.sync()
    clock.now += 7 * DAY - 12 * 3600  # most of a recheck is due
    site.server.quota = 300
    for read in range(288):
        clock.now += 300
        if read % 20 == 0:
            site.server.ask(200 + read, int(clock.now), 2)
        site.sync()
    assert site.server.quota >= 0


def test_a_mail_address_is_never_a_name(site):
    for number, name in enumerate(["ann@acme.org", "Bo Li &lt;bo@acme.org&gt;", "Cy @ Acme"], 2):
        site.server.ask(number, START, number)
        site.server.questions[number]["owner"]["display_name"] = name
    assert site.fetch().people["name"].to_list() == [None, "Bo Li", "Cy @ Acme"]


def test_a_page_that_never_ends_is_refused(site):
    site.fill(1)
    site.sync()
    site.server.fail_after(0, Answer({"items": [site.server.questions[1]], "has_more": True}))
    with pytest.raises(WhoknowsError, match="same page"):
        site.sync()


def test_the_key_reaches_no_log_message_or_file(site, monkeypatch, caplog):
    monkeypatch.setenv("STACK_EXCHANGE_KEY", "s3cret*key((")
    caplog.set_level(logging.DEBUG)
    site.fill(1)
    site.sync()
    assert site.server.calls[0].get("key") == "s3cret*key(("
    site.server.fail_with(refusal(400, "bad_parameter", "s3cret*key(( is no key"))
    with pytest.raises(WhoknowsError, match="is no key") as error:
        site.sync()
    assert "HTTP Request" in caplog.text
    assert "s3cret" not in caplog.text + str(error.value)
    assert b"s3cret" not in (site.folder / "history.sqlite").read_bytes()


def test_a_tag_narrows_the_site(site):
    site.source += "&tagged=primes"
    site.fill(3)
    site.server.retag(1, "algebra", START)
    site.sync()
    site.server.retag(2, "algebra", START)
    assert site.fetch().questions["id"].to_list() == ["3"]


@pytest.mark.parametrize(
    ("path", "variable", "header"),
    [
        ("/2.3/questions?team=acme", "STACK_TEAMS_TOKEN", "X-API-Access-Token"),
        ("/api/v3", "STACK_ENTERPRISE_KEY", "X-API-Key"),
    ],
)
def test_teams(site, monkeypatch, path, variable, header):
    site.source = site.server.url + path
    site.server.needs = {header: "s3cret"}
    site.server.ask(1, START, 1)
    with pytest.raises(WhoknowsError, match=variable):
        site.sync()
    monkeypatch.setenv(variable, "expired")
    with pytest.raises(WhoknowsError, match="invalid_access_token"):
        site.sync()
    monkeypatch.setenv(variable, "s3cret")
    assert row(site.fetch().questions, 1)["asker_id"] is None
