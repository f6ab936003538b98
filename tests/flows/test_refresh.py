"""A refresh does only the work that new posts need, and ends where a full one would."""

import random

import numpy as np
import pytest

import whoknows
from tests.communities import refresh
from tests.exports import Desk, train_quickly
from tests.servers.rig import HOUR, START, clock, forum  # noqa: F401
from tests.storage.test_codec import assert_same
from whoknows.community import SCHEMAS
from whoknows.storage import cutting, fetched, table_writing
from whoknows.storage.latest_read import latest_read
from whoknows.storage.tables import Tables
from whoknows.text.encoder import index_history
from whoknows.text.words import Tokeniser, tokenise


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    monkeypatch.setattr(table_writing, "ROWS_PER_PART", dict.fromkeys(SCHEMAS, 6))
    monkeypatch.setattr("whoknows.storage.tables.POSTS_AT_ONCE", 40)


def latest_tables(workspace):
    home = whoknows.load(workspace).home
    return home.workspace.artifacts.named(latest_read(home).tables).load(Tables)


@pytest.mark.parametrize("seed", range(3))
def test_a_refreshed_model_answers_as_one_that_observed_the_whole_history_at_once(seed, tmp_path):
    rng, desk, workspace = (
        random.Random(seed),
        Desk(tmp_path / "d.csv", questions=150),
        tmp_path / "w",
    )
    desk.rows = dict(rng.sample(sorted(desk.rows.items()), 150))  # a file need not be in order
    train_quickly(desk.save(), workspace)
    first = whoknows.load(workspace)
    encoder, router = first.encoder, first.model("router")
    for _ in range(4):
        desk.add(rng.randrange(1, 9))
        for number in rng.sample(sorted(desk.rows), rng.randrange(5)):
            field = rng.choice(["title", "answer", "tags", None])
            if not field:
                del desk.rows[number]
            elif desk.rows[number][field]:
                desk.rows[number][field] = rng.choice(["vpn", "toner"])
        refresh(desk.save(), workspace)

        community, advisor = latest_tables(workspace).community(), whoknows.load(workspace)
        indexed = index_history(
            community, tokenise(community, encoder.tokeniser), encoder.vocabulary
        )
        whole = encoder.add_skills(indexed, None)
        assert_same(advisor.history, whole)
        questions = encoder.encode(community.questions.tail(20))
        np.testing.assert_allclose(
            advisor.model("router").score(questions),
            router.observe(whole).score(questions),
            rtol=1e-4,
        )


def test_only_new_posts_are_tokenised(tmp_path, monkeypatch):
    desk, counted, count = Desk(tmp_path / "desk.csv"), [], Tokeniser.count
    train_quickly(desk.save(), tmp_path / "w")
    monkeypatch.setattr(
        Tokeniser,
        "count",
        lambda self, texts, **more: (
            counted.extend(texts.drop_nulls()) or count(self, texts, **more)
        ),
    )
    desk.add(2)
    desk.rows[61]["answer"] = "Nobody has said this yet."
    refresh(desk.save(), tmp_path / "w")
    assert sorted(counted) == sorted(
        [desk.rows[60]["title"], desk.rows[61]["title"], desk.rows[61]["answer"]]
    )


def test_only_the_parts_with_new_posts_are_stored_again(tmp_path, monkeypatch):
    desk, stored, as_stored = Desk(tmp_path / "desk.csv"), [], cutting.as_stored
    train_quickly(desk.save(), tmp_path / "w")
    monkeypatch.setattr(
        cutting, "as_stored", lambda name, rows: stored.append(name) or as_stored(name, rows)
    )
    desk.add(1)
    refresh(desk.save(), tmp_path / "w")
    assert stored.count("questions") == 1 < len(latest_tables(tmp_path / "w").parts["questions"])


def test_a_refresh_that_finds_nothing_new_writes_only_its_record(tmp_path):
    def files():
        paths = (path for path in (tmp_path / "w").rglob("*") if path.is_file())
        return {(path.name, path.stat().st_ino) for path in paths if path.stat().st_size}

    source = Desk(tmp_path / "desk.csv").save()
    train_quickly(source, tmp_path / "w")
    before = files()
    refresh(source, tmp_path / "w")
    assert [name for name, _ in files() - before] == ["refresh.json"]


def test_a_live_service_has_only_its_changed_threads_parsed(forum, tmp_path, monkeypatch):  # noqa: F811
    rng, workspace = random.Random(0), tmp_path / "w"
    forum.fill(60)
    for number, row in Desk(None, questions=61).rows.items():
        forum.server.topics.get(number, {}).update(title=row["title"])
    train_quickly(forum.source, workspace)
    forum.folder = whoknows.load(workspace).home.fetched
    for step in range(1, 5):
        at, before = START + (100 + step) * HOUR, latest_tables(workspace)
        replied, edited = rng.sample(range(1, 61), 2)
        forum.server.ask(100 + step, at, 7)
        forum.server.reply(replied, 5000 + step, at, 10 + step)
        forum.server.edit(edited, 1000 + edited, "<p>Edited</p>", at)
        with monkeypatch.context() as patch:
            patch.delattr(fetched, "stored_batches")
            refresh(forum.source, workspace)
        after, whole = latest_tables(workspace), forum.tables()
        assert_same(after.community(), whole)
        assert after.summary == forum.summary and after.summary.questions == 60 + step
        assert len({*after.parts["questions"]} - {*before.parts["questions"]}) <= 4
