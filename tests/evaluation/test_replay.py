from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.communities import encode
from whoknows.community import VOTE_KIND
from whoknows.errors import TooLittleHistory
from whoknows.evaluation.replay import (
    FEW,
    FROZEN,
    cut_of,
    replay_fitted,
    replay_model,
    signal_worth,
    summarise,
)
from whoknows.measures.intervals import lead_over
from whoknows.models.router import training
from whoknows.models.router.ablation import GROUPS
from whoknows.settings import Settings

SETTINGS = Settings(lda={"topics": 16}, router={"shortlist": 20})
MODELS = "router", "most-answers", "recent", "recent-in-tag"


@pytest.fixture(scope="module")
def cut(community):
    return cut_of(community.questions["created"], SETTINGS)


@pytest.fixture(scope="module")
def history(community, cut):
    return encode(community, SETTINGS, cut)[0]


@pytest.fixture(scope="module")
def ranks(history, cut):
    return {name: replay_model(name, history, cut, SETTINGS) for name in MODELS}


def rewritten_from(community, moment):
    """The community with other posts, people and votes from `moment` on, and other marks on all."""

    def later(column, value, time="created"):
        return pl.when(pl.col(time) >= moment).then(value).otherwise(column).alias(column)

    def shuffled(column):
        return pl.col(column).shuffle(seed=1)

    questions = community.questions.with_columns(
        *(later(column, shuffled(column)) for column in ("title", "body")),
        later("asker_id", pl.col("asker_id") + "0"),
        later("tags", pl.col("tags").list.concat(pl.lit("aardvarks"))),
        accepted_answer_id=pl.lit(None, pl.String),
        score=pl.lit(99),
        closed=True,
    )
    answers = community.answers.with_columns(
        later("author_id", shuffled("author_id") + "0"),
        later("body", shuffled("body")),
        score=-pl.col("score"),
    ).filter((pl.col("created") < moment) | (pl.int_range(pl.len()) % 5 > 0))
    earlier = answers.filter(pl.col("created") < moment)
    votes = pl.concat(
        [
            community.votes.with_columns(later("kind", pl.lit("down", VOTE_KIND), time="at")),
            earlier.select(post_id="id", kind=pl.lit("accepted", VOTE_KIND), at=pl.lit(moment)),
        ]
    )
    return replace(community, questions=questions, answers=answers, votes=votes)


def test_nothing_after_a_moment_moves_the_rankings_before_it(community, cut, ranks):
    asked = len(community.questions) - 100
    moment = community.questions["created"][asked]
    rewritten, _ = encode(rewritten_from(community, moment), SETTINGS, cut)
    for name, real in ranks.items():
        other = replay_model(name, rewritten, cut, SETTINGS)
        for ours, theirs in (real.replayed, other.replayed), (real.frozen, other.frozen):
            ours, theirs = (part.select("question", "people", "scores") for part in (ours, theirs))
            # Later answers decide which questions are scored.
            both = np.intersect1d(ours["question"], theirs["question"])
            assert (both < asked).sum() > 50
            earlier = pl.col("question").is_in(both[both < asked].tolist())
            assert_frame_equal(ours.filter(earlier), theirs.filter(earlier), check_exact=True)
        assert not real.replayed["scores"].equals(other.replayed["scores"])


@dataclass
class ByRow:
    """Scores people by their row, in pairs that tie."""

    people: int

    def score(self, questions):
        return np.tile(np.arange(self.people) // 2, (len(questions), 1)).astype(np.float32)


def test_ranks_are_those_of_a_plain_loop(history, cut):
    model = ByRow(len(history.people))
    replayed = replay_fitted(model, history, cut, SETTINGS).replayed
    outcomes = replayed.rows_by_key("question", named=True, unique=True)
    later = history.questions.table.with_row_index().filter(pl.col("created") >= cut)
    for question, asker, created in later.select("index", "asker_id", "created").rows():
        earlier = history.answers.filter(pl.col("created") < created)["person"].to_list()
        candidates = {person for person in earlier if history.people[person] != asker}
        scores = np.array([person // 2 for person in candidates])
        answers = history.answers.filter(question=question)
        assert (question in outcomes) == bool(candidates & set(answers["person"]))
        if not (outcome := outcomes.get(question)):
            continue
        for column, people in {
            "rank": answers["person"],
            "accepted_rank": answers.filter("accepted")["person"],
            "few_rank": [person for person in answers["person"] if earlier.count(person) < 5],
        }.items():
            best = max((person // 2 for person in people if person in candidates), default=None)
            rank = (
                None if best is None else (scores > best).sum() + ((scores == best).sum() + 1) / 2
            )
            assert outcome[column] == rank
        assert outcome["people"] == sorted(candidates, key=lambda row: (-(row // 2), row))[:10]


def test_the_summary_has_each_figure_and_the_routers_paired_leads(history, cut, ranks):
    table = summarise(history, cut, ranks, SETTINGS)
    figures = {
        tuple(key): value
        for *key, value in table.select("model", "metric", "variant", "subset", "value").rows()
    }
    assert len(figures) == table.height

    def mrr(model, variant=None, subset=None):
        return figures[model, "mrr", variant, subset]

    assert mrr("router") == pytest.approx((1 / ranks["router"].replayed["rank"]).mean())
    assert mrr("router", lead_over("recent")) == pytest.approx(mrr("router") - mrr("recent"))
    assert mrr("router", FROZEN) > 1.2 * mrr("recent", FROZEN)
    assert mrr("most-answers", subset=FEW) < mrr("most-answers")
    hits = [figures["router", f"hit@{depth}", None, None] for depth in (1, 5, 10)]
    assert hits[0] < mrr("router") < hits[1] <= hits[2]
    shares = [figures["most-answers", "top-ten-share", variant, None] for variant in (None, "real")]
    assert shares[0] == 1 > shares[1]


def test_a_long_replay_is_a_seeded_sample_and_says_so(history, cut):
    settings = Settings(replay={"max_questions": 100})
    ranks = replay_model("recent", history, cut, settings)
    assert 50 < ranks.replayed.height <= 100
    assert ranks.replayed.equals(replay_model("recent", history, cut, settings).replayed)
    assert "sample of 100 of 240" in summarise(history, cut, {"recent": ranks}, settings)["note"][0]


def test_a_groups_worth_is_the_lead_over_a_router_fitted_without_it(
    history, cut, ranks, monkeypatch
):
    worth, names = signal_worth(history, cut, SETTINGS), [g.replace("_", " ") for g in GROUPS]
    assert worth["variant"].to_list() == [lead_over(f"router without {name}") for name in names]
    assert (worth["low"] < worth["high"]).all(), "every group moves some ranking"

    whole = training.train
    monkeypatch.setattr(training, "train", lambda *given: whole(*given, without="tags"))
    without = replay_model("router", history, cut, SETTINGS).replayed
    lead = (1 / ranks["router"].replayed["rank"] - 1 / without["rank"]).mean()
    assert worth["value"][GROUPS.index("tags")] == pytest.approx(lead)


def test_questions_from_a_single_moment_cannot_be_replayed(community):
    with pytest.raises(TooLittleHistory, match="different times"):
        cut_of(community.questions["created"].gather([0] * 10), SETTINGS)
