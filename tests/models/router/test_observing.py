from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.communities import before
from whoknows.models.router.observed import Observed

# A column's new value, or None to delete the row.
CHANGES = [
    ("questions", None),
    ("questions", {"title": "Why does my keel affect the oven?"}),
    ("questions", {"tags": ["sailing"]}),
    ("questions", {"asker_id": "7"}),
    ("answers", None),
    ("answers", {"body": "Sourdough starter."}),
    ("answers", {"author_id": "newcomer"}),
    ("comments", None),
    ("comments", {"body": "@user2"}),
    ("people", {"handle": "user23"}),
]
# How many rows before the table's end. The few last have not settled.
steps = st.tuples(st.integers(0, 9), st.sampled_from(CHANGES), st.sampled_from([1, 2, 4, 70]))


def changed(community, now, table, values, back):
    rows = getattr(community, table)
    id_ = getattr(before(community, now), table)["id"][-back]
    if values is None:
        rows = rows.filter(pl.col("id") != id_)
    else:
        rows = rows.update(pl.DataFrame([{"id": id_, **values}]), on="id", maintain_order="left")
    community = replace(community, **{table: rows})
    kept = pl.col("question_id").is_in(community.questions["id"].implode())
    return replace(
        community, answers=community.answers.filter(kept), comments=community.comments.filter(kept)
    )


@given(st.lists(steps, min_size=1, max_size=3))
def test_refreshes_give_the_answers_of_observing_all_at_once(
    fitted, forum, encoder, history, cut, steps
):
    refreshed, now = fitted, cut
    for days, (table, values), back in steps:
        forum, now = changed(forum, now, table, values, back), now + timedelta(days=days)
        newer = encoder.newer_history(before(forum, now), history)
        refreshed = refreshed.observe(newer)
    at_once = replace(fitted, observed=Observed.of(newer, fitted.observed.space))
    recent = newer.questions[-40:]
    for questions in recent, recent.known_at(pl.col("created") + timedelta(hours=1)):
        np.testing.assert_array_equal(refreshed.score(questions), at_once.score(questions))


@pytest.mark.parametrize(
    ("days", "back", "is_kept"), [(5, 1, True), (5, 70, False), (20, 1, False)]
)
def test_the_frozen_part_stays_until_it_changes_or_is_far_behind(
    fitted, forum, encoder, history, cut, days, back, is_kept
):
    now = cut + timedelta(days=days)
    forum = changed(forum, now, "answers", {"body": "Edited."}, back)
    old, new = (
        fitted.observed,
        fitted.observed.observe(encoder.newer_history(before(forum, now), history)),
    )
    assert (new.indexes.by_word.frozen is old.indexes.by_word.frozen) == is_kept
    assert len(new.indexes.by_word.recent.rows) < len(new.indexes.by_word.frozen.rows) / 20
    settled = len(old.profiles.values) - 50
    assert np.array_equal(new.profiles.values[:settled], old.profiles.values[:settled])
