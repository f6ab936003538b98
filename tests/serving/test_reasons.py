from functools import partial

import numpy as np
import polars as pl
import pytest

import whoknows
from tests.exports import train_quickly
from tests.serving.threads import Forum
from whoknows.cli.output import say_routing
from whoknows.serving.reasons import LEAST_CHANCE_WITHOUT_EVIDENCE


@pytest.fixture(scope="module")
def advisor(tmp_path_factory):
    """The raku expert left long ago, and two people are called Sam."""
    forum, folder = Forum(), tmp_path_factory.mktemp("pottery")
    for number in range(3):
        id_ = forum.ask(f"raku{number}", 4, "Raku smoke stains?", body="Raku smoke, raku smoke.")
        forum.answer(id_, 4, "raku-expert")
        forum.answer(id_, 400, "parrot", "Same problem here, anyone?")
    for number in range(90):
        tag = ("kiln", "glaze", "wheel", "good first issue")[number % 4]
        id_ = forum.ask(f"new{number}", 300 + number, f"A recipe for my {tag}?", tags=[tag])
        forum.answer(id_, 300 + number, f"{tag}-expert" if number % 9 else f"sam{number % 2}")
    forum.ask("open kiln", 399, tags=["kiln"])
    forum.ask("open raku", 399, "Raku smoke stains?", body="Raku smoke.")
    community = forum.community()
    questions = community.questions.select(
        "id", "title", "body", "created", "asker_id", tags=pl.col("tags").list.join(";") + ";"
    )
    name = pl.col("author_id").str.replace(r"^sam\d", "Sam")
    answers = community.answers.select(
        "id", "question_id", "author_id", "body", "created", author_name=name
    )
    (folder / "source").mkdir()
    questions.write_csv(folder / "source" / "questions.csv")
    answers.write_csv(folder / "source" / "answers.csv")
    train_quickly(folder / "source", folder / "workspace")
    return whoknows.load(folder / "workspace")


def knowers(routing):
    return {expert.user_id for expert in routing.experts if expert.basis == "knowledge"}


def test_each_person_is_there_for_knowledge_or_only_for_being_active(advisor):
    routing = advisor.ask("Why does kiln cone firing fail?", top=9)
    assert "kiln-expert" in knowers(routing) and "glaze-expert" not in knowers(routing)
    assert routing.note is None
    for expert in routing.experts:
        shown = [reason for reason in expert.why if reason.kind in ("answered", "subject")]
        assert bool(shown) == (expert.basis == "knowledge")
        assert not any("glaze" in reason.text or "wheel" in reason.text for reason in shown)


def test_one_known_word_in_a_strange_question_is_no_evidence(advisor):
    routing = advisor.ask("A recipe for sourdough loaves?", top=9)
    assert routing.experts and not knowers(routing) and not routing.quiet_specialist
    assert "no sign that anyone" in routing.note


@pytest.fixture
def by_activity(advisor):
    """The router would find the one expert of so small a forum. A larger one's seldom does."""
    return partial(advisor.ask, "Raku smoke", top=2, model="recent")


def test_a_quiet_specialist_is_named_apart_and_an_echo_shows_nothing(by_activity, capsys):
    routing = by_activity()
    assert "parrot" in [expert.user_id for expert in routing.experts]
    assert not knowers(routing) and "still active" in routing.note
    specialist = routing.quiet_specialist
    assert (specialist.user_id, specialist.chance) == ("raku-expert", None)
    assert specialist.why[0].title == "Raku smoke stains?"
    assert by_activity(asker_id="raku-expert").quiet_specialist is None
    say_routing(routing)
    said = capsys.readouterr().out
    assert "raku-expert knows the subject, but has gone quiet" in said and "only active" in said


def test_someone_active_who_knows_is_not_passed_over_in_silence(advisor):
    routing = advisor.ask("Why does wheel pedal bearing fail?", top=1, model="recent")
    assert "wheel-expert is less likely to answer, but knows" in routing.note
    assert routing.quiet_specialist is None


def test_a_specialist_or_an_asker_who_opted_out_is_not_named(advisor, by_activity):
    advisor.home.preferences_file.write_text('opt_out = ["raku-expert", "ann"]')
    try:
        assert "raku-expert" not in str(by_activity())
        assert advisor.asker_names(np.array([0, 1])) == [None, None]
    finally:
        advisor.home.preferences_file.unlink()
    assert advisor.asker_names(np.array([0])) == ["user ann"]


def test_knowing_agrees_with_the_reasons_and_no_question_cites_itself(advisor):
    rows, people = np.arange(28, 40), np.arange(advisor.catalogue.people.height)
    knowing = advisor.knowing(rows)
    assert 0 < knowing.mean() < 0.5
    for row, knows in zip(rows, knowing, strict=True):
        experts = advisor.explain(np.full(len(people), row), people, np.zeros(len(people)))
        assert [expert.basis == "knowledge" for expert in experts] == knows.tolist()
        cited = [reason.question_id for expert in experts for reason in expert.why]
        assert advisor.catalogue.texts["id"][int(row)] not in cited


def test_replies_say_what_became_of_the_asker_and_the_tags(advisor):
    tags = ["<Kiln><sourdough>", "wheel good first issue"]
    routing = advisor.ask("A recipe?", tags=tags, asker_id=" @SAM", top=99)
    assert routing.unknown_tags == ["sourdough"] and "sourdough" in routing.remarks[1]
    assert {one.user_id for one in routing.left_out} == {"sam0", "sam1"}
    assert routing.experts and "Sam" not in [expert.name for expert in routing.experts]
    stranger = advisor.ask("A recipe?", asker_id="Samuel")
    assert stranger.left_out == [] and "matches nobody" in stranger.remarks[0]
    assert advisor.ask("A recipe?").remarks == []


def test_suggest_leaves_out_what_a_person_has_no_real_chance_at(advisor):
    assert advisor.suggest("kiln-expert")[0].id == "open kiln"
    for person in advisor.catalogue.people["id"]:
        for expert in (suggestion.expert for suggestion in advisor.suggest(person)):
            assert expert.chance >= LEAST_CHANCE_WITHOUT_EVIDENCE or expert.basis == "knowledge"
    assert "open kiln" not in [suggestion.id for suggestion in advisor.suggest("raku-expert")]


def test_whoever_has_replied_is_not_asked_again(advisor):
    [routing] = advisor.rank_open(np.array([0]), top=99)
    assert routing.experts and "kiln-expert" not in [expert.user_id for expert in routing.experts]
