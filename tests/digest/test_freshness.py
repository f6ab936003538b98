"""Only fresh questions are sent, and none twice, whatever has gone wrong."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import whoknows
from tests.communities import refresh
from tests.digest.records import SETTINGS, pairs_of, recorded, settings_with
from tests.exports import Desk, train_quickly
from whoknows.digest.notices import all_notices
from whoknows.digest.sharing import deliver, preview
from whoknows.errors import WhoknowsError
from whoknows.storage.asked import Ask, Record, tags_checksum


def test_nothing_is_sent_after_a_failed_read_until_a_good_one(
    advisor, live_source, digest, prefer, hooks
):
    root = advisor.home.workspace.root
    with pytest.raises(WhoknowsError):
        refresh(live_source / "gone.csv", root, "planted")
    refused = digest("--send")
    assert refused.code == 1 and "read the source failed" in refused.err and not hooks.calls
    assert digest("--json").json()["assignments"]
    refresh(live_source, root)
    assert digest("--send", "--json").json()["assignments"]


@pytest.mark.parametrize(("hours", "cause"), [(26, "last read 26 hours ago"), (-2, "clock")])
def test_nothing_is_sent_long_after_the_read_or_before_it(advisor, prefer, hooks, hours, cause):
    with pytest.raises(WhoknowsError, match=cause):
        deliver(advisor, SETTINGS, datetime.now(UTC) + timedelta(hours=hours))
    assert not hooks.calls


def test_nothing_is_sent_from_a_read_that_lost_much_of_the_history(tmp_path):
    desk = Desk(tmp_path / "desk.csv")
    train_quickly(desk.save(), tmp_path / "w")
    refresh(desk.keep(30), tmp_path / "w")
    with pytest.raises(WhoknowsError, match="lacked much of the history"):
        deliver(whoknows.load(tmp_path / "w"), SETTINGS)


def test_an_old_dump_is_previewed_but_not_sent(own_workspace, hooks):
    advisor = whoknows.load(own_workspace)
    advisor.home.preferences_file.write_text(f'send_to = "{hooks.address("/all")}"')
    shown, sent = preview(advisor, SETTINGS), deliver(advisor, SETTINGS)
    assert shown.digests and not sent.digests and not hooks.calls
    assert all("newest post is from 2023" in report.notes[-1] for report in (shown, sent))


def test_a_send_under_a_wrong_clock_blocks_no_later_one(advisor, prefer):
    planned = pairs_of(preview(advisor, SETTINGS))
    question = min(planned)[1]
    for person in advisor.catalogue.people["id"]:
        asks = [Ask(id_, [], 0.1) for id_ in (question, *"abcdefghij")]
        Record(advisor.home).add(person, asks, datetime(2099, 1, 1, tzinfo=UTC))
    sent = {id_ for _, id_ in pairs_of(deliver(advisor, SETTINGS))}
    assert question not in sent and sent >= {id_ for _, id_ in planned} - {question}


@pytest.mark.parametrize("loss", ["deleted", "emptied", "cleared"])
def test_after_the_record_is_lost_only_newer_questions_are_sent(tmp_path, hooks, loss):
    desk, root, settings = Desk(tmp_path / "desk.csv"), tmp_path / "w", settings_with(grace_hours=0)
    train_quickly(desk.save(), root)
    home = whoknows.load(root).home
    home.preferences_file.write_text(f'send_to = "{hooks.address("/all")}"')
    assert deliver(whoknows.load(root), settings).digests
    path = Record(home).path
    if loss == "cleared":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("DELETE FROM asks")
    else:
        path.unlink() if loss == "deleted" else path.write_bytes(b"")
    assert "has lost" in all_notices(home)[0].text
    for _ in range(2):
        report = deliver(whoknows.load(root), settings)
        assert not report.digests and "has lost" in report.notes[0]
    desk.start = datetime.now(UTC) - timedelta(hours=59, minutes=59)
    desk.add(1)
    refresh(desk.save(), root)
    deliver(advisor := whoknows.load(root), settings)
    assert {id_ for _, id_ in recorded(advisor)} == {"60"}


def test_the_released_record_opens_whole_and_keeps_no_tag(tmp_path, advisor):
    shutil.unpack_archive(
        __file__.replace("digest/test_freshness.py", "flows/format1.zip"), tmp_path
    )
    record = Record(advisor.home)
    shutil.copy(tmp_path / "state" / "pottery" / "asked.sqlite", record.path)
    with closing(sqlite3.connect(record.path)) as database:
        old = database.execute("SELECT * FROM asks ORDER BY rowid").fetchall()
    assert b"glaze" in record.path.read_bytes()
    assert record.asks().rows() == [
        (user, id_, tags_checksum(json.loads(tags)), chance, datetime.fromisoformat(at), None, None)
        for user, id_, tags, chance, at in old
    ]
    assert b"glaze" not in record.path.read_bytes()
