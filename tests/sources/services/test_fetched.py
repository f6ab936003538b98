import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import polars as pl
import pytest

from tests.servers.rig import DAY, HOUR, START, row
from whoknows.community import VOTES
from whoknows.errors import WhoknowsError
from whoknows.sources.batch import Batch


def hour(number):
    return datetime.fromtimestamp(START + number * HOUR, UTC)


def dump_of(site):
    site.sync()
    dump = site.tables()
    site.start_afresh()
    votes = pl.DataFrame([("1001", "up", hour(24)), ("1002", "up", hour(24))], VOTES, orient="row")
    return [Batch(answers=dump.answers, votes=votes), Batch(dump.questions, people=dump.people)]


def test_a_dump_is_topped_up(site):
    site.fill(5)
    dump = dump_of(site)
    site.server.ask(6, START + DAY, 4)
    site.server.reply(1, 2001, START + DAY, 4)
    site.server.delete(2, 1002)
    site.server.retag(2, "algebra", START + DAY)
    site.server.mend()
    site.sync(since=hour(5))
    assert site.server.calls[0].get("min") == str(START + 5 * HOUR)
    site.server.delete(5)
    site.sync(since=hour(5))
    community = site.tables(dump)
    assert community.questions["id"].to_list() == list("12346")
    assert community.answers["id"].to_list() == ["1001", "1003", "1004", "2001"]
    assert row(community.questions, 2)["tags"] == ["algebra"]
    assert community.votes["post_id"].to_list() == ["1001"]


def test_another_dump_moves_the_point_where_the_api_takes_over(site):
    site.fill(5)
    folder, digest = site.folder, site.sync(since=hour(3))
    site.server.retag(3, "algebra", START + 4 * HOUR)
    site.start_afresh()
    newer_dump = dump_of(site)
    site.folder = folder
    assert site.sync(since=hour(5)) != digest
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
    [("PRAGMA user_version = 2", "Upgrade"), ("UPDATE threads SET content = x'00'", "damaged")],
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


def test_idle_runs_take_no_more_room(site):
    site.fill(20)
    sizes = set()
    for _ in range(10):
        site.sync()
        sizes.add(sum(file.stat().st_size for file in site.folder.iterdir()))
    assert len(sizes) == 1
