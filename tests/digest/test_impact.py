from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.impact import trial
from tests.communities import refresh
from whoknows.digest.effect import Group, _difference, effect_of
from whoknows.digest.holdout import is_drawn
from whoknows.digest.impact import impact_of
from whoknows.storage.asked import DRAWS, Ask, Record
from whoknows.storage.choices import choose

WEEK = timedelta(weeks=1)


def test_a_week_has_the_figures_that_a_plain_count_gives(advisor):
    catalogue = advisor.catalogue
    week = impact_of(advisor).weeks[3]
    start = datetime.combine(week.start, datetime.min.time(), UTC)
    asked = {
        row: at for row, at in enumerate(catalogue.texts["created"]) if start <= at < start + WEEK
    }
    waits = {}
    for question, at in (
        catalogue.replies.filter(role="answer").select("question", "created").rows()
    ):
        if question in asked and at - asked[question] <= WEEK:
            waits.setdefault(question, (at - asked[question]) / timedelta(hours=1))
    people = [one for one, _, at, _ in catalogue.answers.rows() if start <= at < start + WEEK]
    loads = sorted(map(people.count, set(people)))
    assert (start.weekday(), week.questions, week.answerers) == (0, len(asked), len(loads))
    assert week.answered_share == len(waits) / len(asked)
    assert week.hours_to_answer == pytest.approx(np.median(list(waits.values())))
    assert week.busiest_share == sum(loads[-3:]) / len(people)
    assert week.complete and not impact_of(advisor).weeks[-2].complete


def test_requests_replies_and_opt_outs_are_counted_in_their_week(advisor, live_source, command):
    home, now = advisor.home, datetime.now(UTC)
    first, second, third = advisor.catalogue.people["id"][:3]
    arguments = "impact", "--workspace", home.workspace.root
    assert "owe nothing to whoknows" in command(*arguments).out
    record = Record(home)
    record.add(first, [Ask(id_, [], 0.1) for id_ in "abc"], now - 4 * WEEK)
    record.add(second, [Ask("a", [], 0.1)], now.replace(year=2099, day=1))
    for id_, reply in zip("abc", ("taken", "not_now", "not_my_subject"), strict=True):
        record.reply(first, id_, reply)
    choose(home, second, opt_out=True, stopped=now)
    home.preferences_file.write_text(f'opt_out = ["{second}", "{third}"]')
    refresh(live_source, home.workspace.root)
    found = command(*arguments, "--json").json()
    weeks = pl.DataFrame(found["weeks"]).select("requests", "taken", "declines", "opt_outs")
    assert weeks.sum().row(0) == (3, 1, 2, 2) and weeks.row(-1) == (0, 1, 2, 2)
    assert (found["before"]["requests"], found["after"]["requests"]) == (0, 3)
    assert found["before"]["days"] == found["after"]["days"] == 14
    said = " ".join(command(*arguments).out.split())
    assert "is no proof" in said and "digest.holdout" in said


def test_the_draw_is_seeded_and_takes_its_share():
    drawn = [{n for n in range(4000) if is_drawn(str(n), 0.2, seed)} for seed in (0, 0, 1)]
    assert drawn[0] == drawn[1] != drawn[2] and len(drawn[0]) == pytest.approx(800, abs=60)


def test_the_interval_is_that_of_newcombes_own_example():
    assert _difference(Group(70, 56), Group(80, 48)) == pytest.approx(
        (0.2, 0.0524, 0.3339), abs=1e-4
    )


def test_too_few_questions_give_no_interval_but_the_weeks_still_needed(advisor):
    catalogue = advisor.catalogue

    def effect(count, share=0.2):
        """With 50 questions a week, all of whose delays are over."""
        ids = catalogue.texts["id"].tail(count)
        times = [catalogue.newest - WEEK * (count - n) / 50 for n in range(count)]
        rows = [
            (i, at, is_drawn(i, share, 0), share, 0.01) for i, at in zip(ids, times, strict=True)
        ]
        return effect_of(catalogue, pl.DataFrame(rows, DRAWS, orient="row"))

    early, later, enough = effect(50), effect(300), effect(1000, 0.5)
    assert early.difference is None and f"{early.more_weeks} more weeks" in early.sentences()[-1]
    assert later.low < 0 < later.high and early.more_weeks > later.more_weeks > 0
    assert enough.more_weeks == 0


def test_a_question_counts_only_once_its_delay_is_over_and_under_the_latest_settings(advisor):
    catalogue = advisor.catalogue
    ids, day = [*catalogue.texts["id"][:3], "withdrawn"], timedelta(days=1)
    ages, shares = (9, 9, 2, 9), (0.5, 0.2, 0.2, 0.2)
    rows = [
        (i, catalogue.newest - n * day, False, s, 3)
        for i, n, s in zip(ids, ages, shares, strict=True)
    ]
    assert effect_of(catalogue, pl.DataFrame(rows, DRAWS, orient="row")).routed.questions == 1


@pytest.mark.parametrize("lift", [0, 0.3])
def test_intervals_cover_the_true_effect_and_find_a_planted_one(advisor, lift):
    catalogue = replace(advisor.catalogue, newest=advisor.catalogue.newest + WEEK)
    due = catalogue.texts.select(question_id="id", at="created")
    effects, truths = zip(*(trial(catalogue, due, lift, seed) for seed in range(60)), strict=True)
    covered = [one.low <= truth <= one.high for one, truth in zip(effects, truths, strict=True)]
    assert np.mean(covered) >= 0.88
    assert np.mean([one.low > 0 for one in effects]) == pytest.approx(int(lift > 0), abs=0.25)
