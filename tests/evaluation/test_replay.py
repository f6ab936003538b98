from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.communities import encode
from tests.conversations import rewritten_from, with_conversation
from whoknows.errors import TooLittleHistory, WhoknowsError
from whoknows.evaluation.replay import (
    BEYOND,
    FEW,
    FROZEN,
    WAITS,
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
def community(community):
    return with_conversation(community)


@pytest.fixture(scope="module")
def cut(community):
    return cut_of(community.questions["created"], SETTINGS)


@pytest.fixture(scope="module")
def history(community, cut):
    return encode(community, SETTINGS, cut)[0]


@pytest.fixture(scope="module")
def ranks(history, cut):
    return {name: replay_model(name, history, cut, SETTINGS) for name in MODELS}


def test_nothing_after_a_moment_moves_the_rankings_before_it(community, cut, ranks):
    moment = community.questions["created"][-100]
    rewritten, _ = encode(rewritten_from(community, moment), SETTINGS, cut)
    for name, real in ranks.items():
        other = replay_model(name, rewritten, cut, SETTINGS)
        for variant, ours in real.by_variant().items():
            theirs = other.by_variant()[variant]
            ends = community.questions["created"] + WAITS.get(variant, timedelta())
            known = (ends < moment).sum()
            ours, theirs = (part.select("question", "people", "scores") for part in (ours, theirs))
            # Later answers decide which questions are scored.
            both = np.intersect1d(ours["question"], theirs["question"])
            assert (both < known).sum() > 15 or variant == "waiting 1 week"
            earlier = pl.col("question").is_in(both[both < known].tolist())
            assert_frame_equal(ours.filter(earlier), theirs.filter(earlier), check_exact=True)
        assert not real.replayed["scores"].equals(other.replayed["scores"])


@dataclass
class ByRow:
    """Scores people by their row, in pairs that tie."""

    people: int

    def score(self, questions):
        return np.tile(np.arange(self.people) // 2, (len(questions), 1)).astype(np.float32)


class Chances(ByRow):
    """Those who came first are likeliest."""

    GIVES_CHANCES = True

    def score(self, questions):
        return np.tile(0.5 / np.arange(1, self.people + 1), (len(questions), 1))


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


def test_waiting_ranks_and_calibration_are_those_of_a_plain_loop(history, cut):
    model = Chances(len(history.people))
    ranks = replay_fitted(model, history, cut, SETTINGS)
    day, horizon = timedelta(1), timedelta(14)
    end = max(posts["created"].max() for posts in (history.questions.table, history.answers))
    table, plain, seen = history.questions.table.with_row_index(), {}, []
    later = table.filter(pl.col("created").is_between(cut, end - horizon - day))
    for question, asker, now in later.select("index", "asker_id", pl.col("created") + day).rows():
        answers = history.answers.filter(question=question)
        if (answers["created"] < now).any():
            continue
        earlier = history.answers.filter(pl.col("created") < now)
        ranking = sorted({p for p in earlier["person"] if history.people[p] != asker})
        seen.append(ranking[0] in answers.filter(pl.col("created") <= now + horizon)["person"])
        midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
        lately = earlier.filter(pl.col("created").is_between(midnight - 90 * day, midnight))
        regulars = [p for p, _ in Counter(sorted(lately["person"])).most_common(10)]
        found = [
            next((n for n, person in enumerate(people, 1) if person in answers["person"]), None)
            for people in (ranking, [person for person in ranking if person not in regulars])
        ]
        if found[0]:
            plain[question] = tuple(found)
    ranked = ranks.waiting["waiting 1 day"].select("question", "rank", "beyond_rank")
    assert len(plain) > 20 and {row[0]: row[1:] for row in ranked.rows()} == plain
    judged = ranks.chances.filter(variant="waiting 1 day")
    assert judged["in_time"].arr.first().to_list() == seen and len(seen) > len(plain)


@pytest.mark.parametrize(
    ("scores", "said"), [(np.zeros((1, 1)), "shape"), (np.nan, "finite"), (None, "shape")]
)
def test_a_model_that_breaks_its_promises_is_told_so(history, cut, scores, said):
    class Broken(ByRow):
        def score(self, questions):
            return super().score(questions) * scores if said == "finite" else scores

    with pytest.raises(WhoknowsError, match=f"Broken.score.*{said}"):
        replay_fitted(Broken(len(history.people)), history, cut, SETTINGS)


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
    waiting = "waiting 1 day"
    lead = mrr("router", lead_over("recent", waiting))
    assert lead == pytest.approx(mrr("router", waiting) - mrr("recent", waiting))
    assert mrr("router", subset=BEYOND) > mrr("recent", subset=BEYOND)
    first = (
        ranks["router"]
        .chances.filter(variant=waiting)
        .select(pl.col("scores").arr.first().sum() / pl.col("in_time").arr.first().sum())
    )
    assert figures["router", "calibration", waiting, None] == pytest.approx(first.item())
    assert ("recent", "calibration", None, None) not in figures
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
