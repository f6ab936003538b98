import json
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from datetime import timedelta
from functools import partial

import pytest

import whoknows
from tests.digest.services import DISCORD
from tests.servers.base import Answer
from whoknows.digest.sharing import PATIENCE, share_out
from whoknows.errors import WhoknowsError
from whoknows.settings import Settings
from whoknows.settings.digest import DigestSettings
from whoknows.storage.asked import Record

SETTINGS = DigestSettings(open_days=120)
OPTIONS = "--set", "digest.open_days=120"


@pytest.fixture
def advisor(own_workspace):
    return whoknows.load(own_workspace)


@pytest.fixture
def prefer(advisor, hooks, monkeypatch):
    """Writes the preferences. Digests go to the path /all unless they say otherwise."""
    monkeypatch.setenv("HOOK", hooks.address(""))

    def write(text="", default="$HOOK/all"):
        advisor.home.preferences_file.write_text(f'send_to = "{default}"\n' * bool(default) + text)

    write()
    return write


@pytest.fixture
def digest(command, own_workspace):
    return partial(command, "digest", "--workspace", own_workspace, *OPTIONS)


def pairs_of(report):
    return {(digest.user_id, item.id) for digest in report.digests for item in digest.items}


def recorded(advisor):
    return set(Record(advisor.home).asks().select("user_id", "question_id").rows())


def busiest(advisor):
    return Counter(
        user for user, _ in sorted(pairs_of(share_out(advisor, SETTINGS)))
    ).most_common()[0][0]


def start_sending(workspace):
    arguments = ["digest", "--send", "--workspace", workspace, *OPTIONS]
    return subprocess.Popen(
        [sys.executable, "-m", "whoknows", *arguments], stdout=subprocess.DEVNULL
    )


def test_printing_keeps_the_caps_and_leaves_no_trace(digest, advisor, prefer, hooks):
    files = sorted(advisor.home.state.iterdir())
    assignments = digest("--json").json()["assignments"]
    assert max(len(one["questions"]) for one in assignments) <= 5
    assert set(Counter(id_ for one in assignments for id_ in one["questions"]).values()) == {3}
    assert digest("--json").json()["assignments"] == assignments
    assert f"for {assignments[0]['name']}" in digest().out
    assert (sorted(advisor.home.state.iterdir()), hooks.calls) == (files, [])


def test_what_was_printed_is_sent_once(digest, advisor, prefer, hooks):
    printed = digest("--json").json()["assignments"]
    assert digest("--json", "--send").json()["assignments"] == printed
    again = digest("--json", "--send").json()
    assert again["assignments"] == []
    assert len(hooks.payloads("/all")) == len(printed) == again["follow_up"]["people_asked"]
    said = digest().out
    assert f"Of {len(printed)} people asked before, 0 went on to answer" in said
    assert "asked about them already" in said


@pytest.mark.parametrize(
    "line", ["opt_out = true", "cap = 0", "away = [{ until = 2999-01-01 }]", 'topics = ["none"]']
)
def test_someone_who_wants_nothing_gets_nothing(advisor, prefer, line):
    person = busiest(advisor)
    prefer(f"[people.{person}]\n{line}")
    assert person not in {user for user, _ in pairs_of(share_out(advisor, SETTINGS))}


def test_a_second_digest_the_same_day_keeps_the_caps(advisor, prefer):
    settings = DigestSettings(open_days=14, period_days=30, escalate_days=0, per_person=2)
    for hours in (1, 2):
        now = advisor.catalogue.newest + timedelta(hours=hours)
        assert share_out(advisor, settings, send=True, now=now).digests
    assert max(Counter(user for user, _ in recorded(advisor)).values()) == 2


def test_an_opt_out_holds_in_the_middle_of_sending(advisor, prefer, hooks):
    last = share_out(advisor, SETTINGS).digests[-1].user_id
    hooks.fault = lambda _: prefer(f"opt_out = [{last}]")
    assert last not in {user for user, _ in pairs_of(share_out(advisor, SETTINGS, send=True))}


def test_only_people_with_an_address_take_up_places(advisor, prefer, hooks):
    printed = {user for user, _ in pairs_of(share_out(advisor, SETTINGS))}
    recent = advisor.catalogue.people.sort("last_answer", descending=True)["id"]
    person = next(id_ for id_ in recent if id_ not in printed)
    prefer(f'[people.{person}]\nsend_to = "$HOOK/own"', default=None)
    share_out(advisor, SETTINGS, send=True)
    assert [user for user, _ in recorded(advisor)] == [person] * 5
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
    planned = pairs_of(share_out(advisor, SETTINGS))
    hooks.down.add("/all")
    finished = digest("--send", "--json")
    assert (finished.code, recorded(advisor), len(hooks.calls)) == (1, set(), PATIENCE)
    assert "answered 500" in finished.err
    assert json.loads(finished.out)["failed"]
    hooks.down.clear()
    assert digest("--send").code == 0
    assert recorded(advisor) == planned


def test_an_address_that_keeps_failing_gives_up_its_places(advisor, prefer, hooks):
    person, places = busiest(advisor), len(pairs_of(share_out(advisor, SETTINGS)))
    prefer(f'[people.{person}]\nsend_to = "$HOOK/own"')
    hooks.down.add("/own")
    for filled in (False, True):
        report = share_out(advisor, SETTINGS, send=True)
        assert [failure["user_id"] for failure in report.failed] == [person]
        assert (len(recorded(advisor)) == places) == filled
    assert person not in {user for user, _ in recorded(advisor)}


def test_of_a_long_digest_only_the_parts_that_went_are_recorded(advisor, prefer, hooks):
    prefer(f'[people.{busiest(advisor)}]\ncap = 99\nsend_to = "{DISCORD}"', default=None)
    hooks.fail_after(1, Answer(status=500))
    report = share_out(advisor, DigestSettings(open_days=9999), send=True)
    (payload,) = hooks.payloads()
    assert report.failed
    assert recorded(advisor) == pairs_of(report)
    assert payload["content"].count("Asked") == len(recorded(advisor)) > 1


def test_after_a_kill_two_digests_at_once_ask_nobody_twice(advisor, own_workspace, prefer, hooks):
    planned = share_out(advisor, SETTINGS)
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
    assert len(asks) == len(set(asks)) == len(recorded(advisor)) == len(pairs_of(planned))


def test_a_damaged_or_newer_record_stops_the_digest(digest, advisor, prefer, hooks):
    path = Record(advisor.home).path
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    assert "newer whoknows" in digest("--send").err
    path.write_bytes(b"rubbish" * 100)
    assert "is damaged" in digest("--send").err
    assert not hooks.calls


def test_the_flow_fails_when_a_send_does(own_workspace, prefer, hooks):
    from whoknows.flows.digest import digest

    run = partial(digest.fn, str(own_workspace), settings=Settings(digest=SETTINGS), send=True)
    hooks.fail_with(Answer(status=503))
    with pytest.raises(WhoknowsError, match="answered 503"):
        run()
    assert run()["assignments"]


def test_the_command_does_not_load_prefect(workspace):
    code = "import sys, whoknows.cli as c; c.main(sys.argv[1:]); sys.exit('prefect' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, "digest", "--workspace", workspace], check=True)
