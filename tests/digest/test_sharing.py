import json
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pytest

from tests.digest.records import SETTINGS, most_asked, pairs_of, recorded, settings_with
from tests.digest.services import DISCORD
from tests.servers.base import Answer
from whoknows.digest.messages import why
from whoknows.digest.sharing import PATIENCE, deliver, preview
from whoknows.errors import WhoknowsError
from whoknows.storage.asked import VERSION, Record


def start_sending(workspace):
    arguments = ["digest", "--send", "--workspace", workspace]
    return subprocess.Popen(
        [sys.executable, "-m", "whoknows", *arguments], stdout=subprocess.DEVNULL
    )


def test_printing_keeps_the_caps_and_leaves_no_trace(digest, advisor, prefer, hooks):
    files = sorted(advisor.home.state.iterdir())
    assignments = digest("--json").json()["assignments"]
    assert max(len(one["questions"]) for one in assignments) <= 5
    assert set(Counter(id_ for one in assignments for id_ in one["questions"]).values()) == {1}
    assert digest("--json").json()["assignments"] == assignments
    assert f"for {assignments[0]['name']}" in digest().out
    assert (sorted(advisor.home.state.iterdir()), hooks.calls) == (files, [])


def test_what_was_printed_is_sent_once(digest, advisor, prefer, hooks):
    printed = digest("--json").json()["assignments"]
    assert digest("--json", "--send").json()["assignments"] == printed
    again = digest("--json", "--send").json()
    assert again["assignments"] == []
    assert len(hooks.payloads("/all")) == len(printed) == again["follow_up"]["people_asked"]
    assert "sent already" in digest().out


def test_a_dry_run_shows_what_would_go_and_sends_and_records_nothing(
    digest, advisor, prefer, hooks
):
    assert "by a shared address" in digest("--dry-run").out
    tried = digest("--dry-run", "--send", "--json").json()
    assert (tried["sent"], hooks.calls, recorded(advisor)) == (False, [], set())
    assert tried["assignments"] == digest("--send", "--json").json()["assignments"] != []


def test_a_message_has_an_excerpt_and_a_reason_and_only_the_first_explains_itself(
    advisor, prefer, hooks
):
    wanted = {"gap_hours": 0, "contact": "mods@example.org"}
    person = most_asked(advisor)
    prefer(f'[people.{person}]\nsend_to = "$HOOK/own"\ncap = 1', default=None)
    (item,) = deliver(advisor, settings_with(**wanted)).digests[0].items
    deliver(advisor, settings_with(**wanted, period_days=0))
    first, second = (payload["message"] for payload in hooks.payloads())
    assert item.excerpt and item.excerpt in first and item.why in first
    assert first.startswith("This is whoknows") and second.startswith("(1)")
    assert "or none, tell mods@" in first and "or none, tell mods@" in second


@pytest.mark.parametrize(
    "line", ["opt_out = true", "cap = 0", "away = [{ until = 2999-01-01 }]", 'topics = ["none"]']
)
def test_someone_who_wants_nothing_gets_nothing(advisor, prefer, line):
    person = most_asked(advisor)
    prefer(f"[people.{person}]\n{line}")
    assert person not in {user for user, _ in pairs_of(preview(advisor, SETTINGS))}


def test_an_opt_out_holds_in_the_middle_of_sending(advisor, prefer, hooks):
    last = preview(advisor, SETTINGS).digests[-1].user_id
    hooks.fault = lambda _: prefer(f"opt_out = [{last}]")
    assert last not in {user for user, _ in pairs_of(deliver(advisor, SETTINGS))}


def test_only_people_with_an_address_take_up_places(advisor, prefer, hooks):
    person = most_asked(advisor)
    prefer(f'[people.{person}]\nsend_to = "$HOOK/own"', default=None)
    deliver(advisor, SETTINGS)
    assert {user for user, _ in recorded(advisor)} == {person}
    assert len(hooks.payloads("/own")) == len(hooks.calls) == 1


@pytest.mark.parametrize(
    ("address", "message"),
    [
        (None, "Nobody has an address"),
        ("$NOT_SET", "needs the environment variable NOT_SET"),
        ("nonsense://secret", "not an Apprise URL"),
        ("json://me:pa$secret@127.0.0.1", "environment variable"),
    ],
)
def test_a_missing_or_faulty_address_is_an_error(digest, advisor, prefer, address, message):
    prefer(default=address)
    finished = digest("--send")
    assert (finished.code, recorded(advisor)) == (1, set())
    assert message in finished.err
    assert "secret" not in finished.err + finished.out


def test_a_failed_send_is_reported_and_tried_again(digest, advisor, prefer, hooks):
    planned = pairs_of(preview(advisor, SETTINGS))
    hooks.down.add("/all")
    finished = digest("--send", "--json")
    assert (finished.code, recorded(advisor), len(hooks.calls)) == (1, set(), PATIENCE)
    assert "answered 500" in finished.err
    assert json.loads(finished.out)["failed"]
    hooks.down.clear()
    assert digest("--send").code == 0
    assert recorded(advisor) == planned


def test_an_address_that_keeps_failing_gives_up_its_places(advisor, prefer, hooks, monkeypatch):
    monkeypatch.setattr("whoknows.digest.planning.LEAST_CHANCE", 0)  # so that others are fit
    person = most_asked(advisor)
    theirs = {id_ for user, id_ in pairs_of(preview(advisor, SETTINGS)) if user == person}
    prefer(f'[people.{person}]\nsend_to = "$HOOK/own"')
    hooks.down.add("/own")
    for filled in (False, True):
        report = deliver(advisor, settings_with(gap_hours=0))
        assert [failure["user_id"] for failure in report.failed] == [person]
        assert bool(theirs & {id_ for _, id_ in recorded(advisor)}) == filled
    assert person not in {user for user, _ in recorded(advisor)}


def test_of_a_long_digest_only_the_parts_that_went_are_recorded(advisor, prefer, hooks):
    prefer(
        f'[people.{most_asked(advisor)}]\ncap = 99\nper_week = 99\nsend_to = "{DISCORD}"',
        default=None,
    )
    hooks.fail_after(1, Answer(status=500))
    report = deliver(advisor, settings_with(open_days=9999))
    (payload,) = hooks.payloads()
    assert report.failed
    assert recorded(advisor) == pairs_of(report)
    assert payload["content"].count("Asked") == len(recorded(advisor)) > 1


def test_after_a_kill_two_digests_at_once_ask_nobody_twice(advisor, prefer, hooks):
    own_workspace = advisor.home.workspace.root
    hooks.fault = lambda _: killed.kill() if len(hooks.calls) == 3 else None
    killed = start_sending(own_workspace)
    assert killed.wait() == -9
    assert [one.wait() for one in [start_sending(own_workspace) for _ in range(2)]] == [0, 0]
    asks = [
        (payload["title"].split(" for ")[1], line)
        for payload in hooks.payloads()
        for line in payload["message"].splitlines()
        if line.startswith(("Question", "http"))
    ]
    assert len(asks) == len(set(asks)) == len(recorded(advisor)) and len(hooks.calls) > 3


def test_a_damaged_or_newer_record_stops_the_digest(digest, advisor, prefer, hooks):
    path = Record(advisor.home).path
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {VERSION + 1}")
    assert "newer whoknows" in digest("--send").err
    path.write_bytes(b"rubbish" * 100)
    assert "is damaged" in digest("--send").err
    assert not hooks.calls


def test_the_flow_fails_when_a_send_does(advisor, prefer, hooks):
    from whoknows.flows.digest import digest

    run = partial(digest.fn, str(advisor.home.workspace.root), settings=SETTINGS, send=True)
    hooks.fail_with(Answer(status=503))
    with pytest.raises(WhoknowsError, match="answered 503"):
        run()
    assert run()["assignments"]


def test_a_send_by_hand_is_recorded_without_prefect_and_a_preview_hides_no_failure(
    advisor, digest, command, prefer, hooks
):
    root = advisor.home.workspace.root
    hooks.down.add("/all")
    assert (digest("--send").code, digest().code) == (1, 0)
    status = command("status", "--workspace", root)
    assert status.code == 1 and "answered 500" in status.out
    hooks.down.clear()
    code = "import sys, whoknows.cli as c; c.main(sys.argv[1:]); sys.exit('prefect' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", code, "digest", "--send", "--workspace", root], check=True
    )
    assert command("status", "--workspace", root).code == 0


def test_state_holds_no_word_of_a_post(advisor, prefer):
    items = [
        item for one in deliver(advisor, settings_with(holdout=0.3)).digests for item in one.items
    ]
    stored = Record(advisor.home).path.read_bytes()
    words = {word for item in items for word in (item.title, item.excerpt[:30], *item.tags)}
    assert words and not any(word.encode() in stored for word in words)


def test_held_out_questions_go_after_their_delay_and_a_preview_agrees(advisor, prefer):
    settings = settings_with(holdout=0.5, holdout_days=0.5, grace_hours=0)
    expected = pairs_of(preview(advisor, settings))
    report = deliver(advisor, settings)
    draws = Record(advisor.home).draws()
    held, routed = ({*draws.filter(held_out=side)["question_id"]} for side in (True, False))
    assert pairs_of(report) == expected and report.held_out == len(held) > 0
    assert {id_ for _, id_ in expected} <= routed
    for hours, any_sent in ((11, False), (13, True)):
        sent = pairs_of(deliver(advisor, settings, datetime.now(UTC) + timedelta(hours=hours)))
        assert bool(held & {id_ for _, id_ in sent}) == any_sent


def test_with_nothing_due_no_model_is_loaded(advisor, prefer, monkeypatch):
    monkeypatch.setattr("whoknows.serving.published.Published.model", lambda *_: 1 / 0)
    report = deliver(advisor, settings_with(grace_hours=24 * 365))
    assert report.in_grace == report.open_questions > 0


def test_the_reason_given_is_the_evidence_that_there_is(advisor):
    catalogue = advisor.catalogue
    people = np.arange(catalogue.people.height)
    rows = np.repeat(advisor.open_rows(120)[:10], len(people))
    experts = advisor.explain(rows, np.tile(people, 10), np.zeros(len(rows)))
    assert {expert.why[0].kind for expert in experts} >= {"answered", "subject", "topics"}
    for expert in experts:
        assert why(expert).startswith("You answered ") == (expert.basis == "knowledge")
