import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import polars as pl
import pytest

from tests.servers.base import Answer
from tests.servers.rig import DAY, HOUR, START, row
from whoknows.community import VOTES
from whoknows.errors import WhoknowsError
from whoknows.sources.batch import Batch
from whoknows.storage.fetched import changes_since


def hour(number):
    return datetime.fromtimestamp(START + number * HOUR, UTC)


def dump_of(site):
    site.sync()
    dump = site.tables()
    site.start_afresh()
    votes = pl.DataFrame([("1001", "up", hour(24)), ("1002", "up", hour(24))], VOTES, orient="row")
    replies = Batch(answers=dump.answers, votes=votes, comments=dump.comments)
    return [replies, Batch(dump.questions, people=dump.people)]


def test_a_dump_is_topped_up(site):
    site.fill(5)
    site.server.comment(2, 7, START + DAY, 4)
    dump = dump_of(site)
    del site.server.questions[2]["comments"]
    site.server.ask(6, START + DAY, 4)
    site.server.reply(1, 2001, START + DAY, 4)
    site.server.delete(2, 1002)
    site.server.retag(2, "algebra", START + DAY)
    site.server.mend()
    site.sync(since=hour(5))
    assert site.server.calls[-1].get("min") == str(START + 5 * HOUR)
    site.server.delete(5)
    site.sync(since=hour(5))
    community = site.tables(dump)
    assert community.questions["id"].to_list() == list("12346")
    assert community.answers["id"].to_list() == ["1001", "1003", "1004", "2001"]
    assert row(community.questions, 2)["tags"] == ["algebra"]
    assert community.votes["post_id"].to_list() == ["1001"]
    assert community.comments.is_empty()


def test_a_dump_with_a_post_from_the_future_is_not_topped_up_with_nothing(site):
    with pytest.raises(WhoknowsError, match="future"):
        site.sync(since=datetime(2099, 1, 1, tzinfo=UTC))


def test_another_dump_moves_the_point_where_the_api_takes_over(site):
    site.fill(5)
    folder, digest = site.folder, site.sync(since=hour(3))
    site.server.retag(3, "algebra", START + 4 * HOUR)
    site.start_afresh()
    newer_dump = dump_of(site)
    site.folder = folder
    assert site.sync(since=hour(5)) != digest
    assert changes_since(folder, digest) is None
    assert row(site.tables(newer_dump).questions, 3)["tags"] == ["algebra"]
    assert len(site.fetch().questions) == 5


def test_two_histories_are_never_mixed(site):
    site.fill(1)
    site.sync()
    site.source = site.source.replace("math", "physics")
    with pytest.raises(WhoknowsError, match="--community"):
        site.sync()


@pytest.mark.parametrize(
    ("change", "cause"),
    [("PRAGMA user_version = 3", "Upgrade"), ("UPDATE contents SET content = x'00'", "damaged")],
)
def test_a_newer_or_damaged_history_is_refused_and_left_alone(site, change, cause):
    site.fill(1)
    site.sync()
    path = site.folder / "history.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(change)
    before = path.read_bytes()
    with pytest.raises(WhoknowsError, match=cause):
        site.tables()
    assert path.read_bytes() == before


def test_a_read_that_finds_nothing_new_writes_nothing(rig, clock):
    rig.fill(25)
    rig.server.ask(30, clock.now - HOUR, 2)
    rig.sync()
    path = rig.folder / "history.sqlite"
    before = path.read_bytes(), path.stat().st_mtime_ns
    for _ in range(3):
        clock.now += 300
        rig.sync()
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before


def test_a_withdrawn_thread_leaves_no_text_in_the_file(rig):
    rig.fill(3)
    rig.sync()
    path = rig.folder / "history.sqlite"
    with closing(sqlite3.connect(path)) as database:
        (packed,) = database.execute("SELECT content FROM contents WHERE id = '2'").fetchone()
    assert packed[40:80] in path.read_bytes()
    rig.server.delete(2)
    rig.sync()
    assert not any(packed[40:80] in file.read_bytes() for file in rig.folder.iterdir())


def test_changes_name_only_the_threads_that_differ(site):
    site.fill(5)
    first = site.sync()
    site.server.reply(1, 2000, START + DAY, 4)
    second = site.sync()
    site.server.delete(2)
    last = site.sync()
    changes = changes_since(site.folder, first)
    assert changes.ids == ["1", "2"]
    assert [batch.answers["id"].to_list() for batch in changes.batches] == [["1001", "2000"]]
    assert changes.skipped == {"deleted or forbidden question": 1}
    assert changes.totals.examples == {"deleted or forbidden question": ["thread 2"]}
    assert changes_since(site.folder, second).ids == ["2"]
    assert changes_since(site.folder, last).ids == []
    assert changes_since(site.folder, "of another history") is None


def test_changes_add_up_to_what_the_service_holds_through_edits_and_failures(rig, clock):
    choose, server = random.Random(0), rig.server
    rig.fill(22)
    replies = {number: [1000 + number] for number in range(1, 23)}
    version, answers = rig.sync(), rig.tables().answers
    for step in range(2000, 2040):
        clock.now += choose.choice([300, DAY])
        now, number = int(clock.now), choose.choice(sorted(replies))
        match choose.choice(["ask", "reply", "edit", "delete", "delete a reply"]):
            case "ask":
                server.ask(step, now, 2)
                replies[step] = []
            case "reply":
                server.reply(number, step + 1000, now, 4)
                replies[number].append(step + 1000)
            case "edit" if replies[number]:
                server.edit(number, replies[number][-1], f"Edit {step}", now)
            case "delete":
                server.delete(number)
                del replies[number]
            case "delete a reply" if replies[number]:
                server.delete(number, replies[number].pop())
        server.fail_after(choose.choice([1, 2, 3, 99, 99]), Answer(status=401))
        if step == 2039:
            server.mend()
            clock.now += 7 * DAY
            rig.sync()  # ends the recheck that is under way
            clock.now += 7 * DAY
        try:
            latest = rig.sync()
        except WhoknowsError:
            continue
        changes, version = changes_since(rig.folder, version), latest
        kept = answers.filter(~pl.col("question_id").is_in(changes.ids))
        answers = pl.concat([kept, *(batch.answers for batch in changes.batches)])
    assert rig.stored_ids() == set(replies)
    rig.start_afresh()
    assert answers.sort("created", "id").equals(rig.fetch().answers)
