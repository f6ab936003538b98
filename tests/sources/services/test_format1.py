"""`format1.sqlite` is what commit 596b1c5 stored of the forum that `old_forum` makes."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.servers.rig import DAY, HOUR, START
from whoknows.storage.fetched.store import Store


@pytest.fixture
def old_forum(forum, short_pages):
    server = forum.server
    forum.fill(15)
    server.topics[1]["category_id"] = server.topics[2]["category_id"] = 2
    server.reply(3, 2000, START + 3 * HOUR + 120, 2)
    server.post(4, 1004).update(user_id=4, username="ann@acme.org")
    server.hide(5, -5)
    forum.folder.mkdir()
    path = shutil.copy(Path(__file__).with_name("format1.sqlite"), forum.folder / "history.sqlite")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE source SET identity = ?", [f"discourse {server.url[7:]}"])
    return forum


def test_it_opens_whole_without_its_service(old_forum):
    community = old_forum.tables()
    assert (len(community.questions), len(community.answers)) == (14, 14)
    assert community.people["handle"].to_list() == ["René2", "René3", None]
    assert old_forum.summary.skipped == {"asker's own follow-up": 1, "hidden question": 1}
    assert not old_forum.server.calls


def test_a_migration_that_is_interrupted_changes_nothing(old_forum, monkeypatch):
    path = old_forum.folder / "history.sqlite"
    before = path.read_bytes()

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "put", interrupt)
        old_forum.tables()
    assert path.read_bytes() == before
    assert len(old_forum.stored_ids()) == 14


@pytest.mark.parametrize("lazy", [False, True])
def test_the_first_read_withdraws_what_is_restricted(old_forum, key, lazy):
    old_forum.server.restricted, old_forum.server.lazy_categories = {2}, lazy
    assert old_forum.ids() == set(range(3, 16)) - {5}
    assert "/t/3.json" not in [call.path for call in old_forum.server.calls]


def test_it_gains_the_new_fields_within_a_recheck(old_forum, clock):
    old_forum.sync()
    clock.now += 7 * DAY
    digest = old_forum.sync()
    assert old_forum.tables().comments["id"].to_list() == ["p2000"]
    old_forum.start_afresh()
    assert old_forum.sync() == digest
