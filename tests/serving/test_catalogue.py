from dataclasses import fields, is_dataclass

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from tests.communities import encode
from tests.serving.threads import SETTINGS, Forum, day
from whoknows.serving.cataloguing import build_catalogue
from whoknows.serving.subjects import worth_plotting


def person(catalogue, id_):
    return catalogue.people.row(by_predicate=pl.col("id") == id_, named=True)


def test_questions_answered_are_counted_and_every_post_shows_activity():
    forum = Forum()
    forum.ask("q", 40)
    for at in (41, 42, 43):
        forum.answer("q", at, "kiln-expert")
    forum.comment(forum.ask("own", 44, asker_id="glaze-expert"), 45, "glaze-expert", "Hm.")
    catalogue = forum.catalogue()
    facts = person(catalogue, "kiln-expert")
    assert (facts["answers"], facts["answers_lately"], facts["last_active"]) == (11, 1, day(43))
    assert len(catalogue.answers_of(0)) == 11
    assert person(catalogue, "glaze-expert")["last_active"] == catalogue.newest == day(45)


def test_a_mail_address_is_never_a_name():
    forum = Forum()
    forum.rows["people"] = [
        {"id": "b@x.org", "name": "b@x.org", "handle": "b@x.org"},
        {"id": "c@x.org", "name": "Cy <c@x.org>"},
    ]
    for id_ in ("a@x.org", "b@x.org", "c@x.org"):
        forum.answer(forum.ask(id_, 5, asker_id=id_), 6, id_)
    catalogue = forum.catalogue()
    names = catalogue.people["name"].tail(3).to_list()
    assert names == catalogue.texts["asker"].tail(3).to_list() and len(set(names)) == 3
    assert names[2] == "Cy" and "x.org" not in str([names, catalogue.people["handle"].to_list()])


def test_a_persons_topics_are_among_the_subjects(monkeypatch):
    monkeypatch.setattr("whoknows.serving.subjects.FEWEST_QUESTIONS", 5)
    forum = Forum()
    for number in range(6):
        tags = ["wheel" if number else "raku"]
        forum.answer(forum.ask(f"new{number}", 500, tags=tags), 500, "kiln-expert")
    catalogue = forum.catalogue()
    topics = {topic["name"] for topics in catalogue.people["topics"] for topic in topics}
    assert {"raku", "wheel"} <= topics <= set(catalogue.subjects["name"]) and "kiln" not in topics


def test_the_top_share_is_that_of_the_first_leader_who_is_named():
    forum = Forum()
    forum.answer("old0", 4, "novice")
    catalogue = forum.catalogue()

    def kiln(subjects):
        return subjects.filter(kind="tag", name="kiln").row(0, named=True)

    before = kiln(catalogue.subjects)
    assert before["fragile"] and before["top_share"] == pytest.approx(10 / 11)
    after = kiln(catalogue.subjects_among((catalogue.people["id"] != "kiln-expert").to_numpy()))
    assert not after["fragile"] and after["top_share"] == pytest.approx(1 / 11)
    assert after["leaders"] == [{"person": 3, "answers": 1, "last_active": day(4)}]


def test_every_gap_is_plotted_and_the_worst_first():
    subjects = pl.DataFrame({"questions": range(205, 5, -1)}).with_columns(
        kind=pl.lit("tag"),
        name=pl.col("questions").cast(pl.String),
        unanswered=1 / pl.col("questions"),
        top_share=0.6,
        neglected=pl.col("questions") < 8,
        fragile=pl.col("questions").is_between(8, 30),
    )
    plotted = worth_plotting(subjects, "tag")["questions"].to_list()
    assert plotted[:2] == [6, 7] and set(plotted[2:25]) == set(range(8, 31))


def test_topics_are_named_by_their_own_phrases(community, history, encoder):
    catalogue = build_catalogue(community, history, encoder)
    tags = catalogue.questions.drop_nulls("topic").select("topic", "title", "tags").explode("tags")
    named = tags.with_columns(name=catalogue.topic_names.gather(tags["topic"])).drop_nulls("name")
    assert named.height > len(history.questions) / 4
    for (name,), theirs in named.group_by("name"):
        first = name.split(", ")[0]
        assert theirs["title"].str.to_lowercase().str.contains(first[:4]).mean() >= 0.25


def assert_same(ours, theirs):
    if is_dataclass(ours):
        for field in fields(ours):
            assert_same(getattr(ours, field.name), getattr(theirs, field.name))
    elif isinstance(ours, pl.DataFrame | pl.Series):
        assert ours.equals(theirs)
    else:
        assert (ours != theirs).nnz == 0 if sparse.issparse(ours) else np.all(ours == theirs)


@pytest.mark.parametrize("withdraw", [False, True])
def test_a_refresh_reads_only_what_changed_and_gives_the_same(withdraw):
    forum = Forum()
    for number in range(4):
        forum.ask(f"secret{number}", 4, "Is the merger a merger?", body="The merger.")
    forum.comment("old1", 4, "ann", "Thanks.")
    community = forum.community()
    history, encoder = encode(community, SETTINGS)
    earlier = build_catalogue(community, history, encoder)
    assert "merger" in str(earlier.topic_names.to_list())
    if withdraw:
        del forum.rows["questions"][30:]
    forum.answer(forum.ask("new", 5, body="It is cold."), 6, "novice")
    forum.rows["answers"][0]["body"] = "Me too!"
    community, read = forum.community(), []

    def reader(name, rows):
        read.extend(getattr(community, name)[rows]["id"])
        return getattr(community, name)[rows]

    history = encoder.newer_history(community, history)
    refreshed = build_catalogue(community, history, encoder, "forum", earlier, reader)
    assert sorted(read) == ["answers0", "new"]
    assert_same(refreshed, build_catalogue(community, history, encoder))
    assert ("merger" in str(refreshed.topic_names.to_list())) != withdraw
