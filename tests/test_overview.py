from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest

from tests.communities import refresh
from tests.exports import Desk, train_quickly
from whoknows import WhoknowsError
from whoknows.overview import overview
from whoknows.storage.asked import DRAWS, Ask, Record
from whoknows.storage.releases import changing_releases
from whoknows.storage.workspace import Workspace


def test_data_is_fresh_only_if_read_lately_and_recent(tmp_path, workspace):
    desk = Desk(tmp_path / "desk.csv")
    train_quickly(desk.save(), tmp_path / "w")
    home = Workspace.at(tmp_path / "w").pick(None)
    fresh, waiting, _ = overview(home)
    assert (fresh.answer, waiting.answer) == ("Yes.", "Not measured yet.")
    assert "no recent post" in overview(Workspace.at(workspace).pick(None))[0].answer
    overdue, *_ = overview(home, ["digest.fresh_hours=1e-9"])
    assert overdue.answer == "No." and "digest.fresh_hours" in overdue.details[-1]
    desk.path.unlink()
    with pytest.raises(WhoknowsError):
        refresh(desk.path, tmp_path / "w")
    assert "could not be read" in overview(home)[0].answer


def row(model, value, variant="waiting 1 day", metric="mrr", cases=50):
    labels = {"protocol": "replay", "model": model, "metric": metric, "variant": variant}
    interval = {"value": value, "low": value - 0.3, "high": value + 0.3}
    return labels | interval | {"subset": None, "cases": cases}


@pytest.mark.parametrize(
    ("results", "said"),
    [
        (
            [row("router", 0.5), row("ql", 0.3), row("recent", 0.4), row("ql", 0.9, None)],
            "50 out of 100, against 40 for asking whoever answered most lately.",
        ),
        ([row("router", 0.5, cases=29), row("router", 0.6, "waiting 1 hour")], "an hour. It"),
        ([row("router", 0.5, cases=29)], "Fewer than 30"),
        ([row("router", 0.5), row("router", 3.1, metric="calibration")], "3.1 times too high"),
        ([row("router", 0.5), row("router", 0.5, metric="calibration")], "only 50% of the true"),
        ([row("router", 0.5), row("router", 1.2, metric="calibration")], "about right"),
    ],
)
def test_waiting_questions_are_told_of_in_plain_words(own_workspace, results, said):
    home = Workspace.at(own_workspace).pick(None)
    with changing_releases(home) as releases:
        releases.line[-1] = replace(releases.current, results=results)
    assert said in " ".join(overview(home)[1].details)


def test_whether_it_helped_follows_the_holdout(own_workspace, community):
    home = Workspace.at(own_workspace).pick(None)
    assert overview(home)[2].answer == "No digest has been sent yet."
    Record(home).add("1", [Ask("1", [], 0.5), Ask("2", [], 0.5)], datetime.now(UTC))
    assert overview(home)[2].details[-1] == "In all, 2 requests went to 1 person."
    was_answered = pl.col("id").is_in(community.answers["question_id"].implode())
    draws = community.questions.select(
        question_id="id", at="created", held_out=~was_answered, share=0.2, days=7.0
    )
    Record(home).add_draws(draws.cast(DRAWS))
    assert (overview(home)[2].tone, overview(home)[2].answer) == ("good", "Digests help.")
    Record(home).path.write_text("no database" * 20)
    assert [one.answer == "There is no telling." for one in overview(home)] == [False, False, True]
