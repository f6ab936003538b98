from dataclasses import dataclass, field, replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from whoknows.digest import habits
from whoknows.digest.limits import Limits
from whoknows.digest.planning import plan
from whoknows.digest.volunteers import Volunteers
from whoknows.serving.cataloguing import build_catalogue
from whoknows.settings.digest import DigestSettings
from whoknows.storage.asked import ASKS, DRAWS, tags_checksum


@pytest.fixture(scope="module")
def catalogue(community, history, encoder):
    whole = build_catalogue(community, history, encoder)
    return replace(whole, texts=whole.texts.with_columns(asker_id=pl.lit("stranger")))


@dataclass
class Forum:
    """Everyone knows every subject, and the busier they are the likelier they are to answer."""

    catalogue: object
    count: int = 1  # of open questions
    settings: dict = field(default_factory=dict)

    def __post_init__(self):
        catalogue = self.catalogue
        self.now, self.asks = catalogue.newest + timedelta(days=1), ASKS.to_frame()
        self.open = np.setdiff1d(np.arange(catalogue.texts.height), catalogue.answers["question"])
        self.open = self.open[-self.count :]
        lately = habits.answers_since(catalogue, self.now - habits.LATELY)
        self.ranked = np.argsort(-lately, kind="stable").tolist()
        self.likelihood = 0.5 - 0.004 * np.argsort(self.ranked)
        self.knows = np.ones(len(lately), bool)
        self.excused = ~self.knows
        sparing = DigestSettings(ask_first="others")
        self.regulars = self.ranked[: habits.spared(catalogue, self.now, sparing).sum()]
        self.others = self.ranked[len(self.regulars) :]

    def chances(self, rows):
        yield np.tile(self.likelihood, (len(rows), 1))

    def knowing(self, rows):
        return np.tile(self.knows, (len(rows), 1))

    def digest(self, **later):
        """The people who are asked, some time after the last digest."""
        self.now += timedelta(**later)
        settings, as_of = DigestSettings(**self.settings), self.catalogue.newest + timedelta(days=1)
        volunteers = Volunteers(self.excused)
        limits = Limits(self.catalogue, self.open, volunteers, self.asks, settings, self.now, as_of)
        self.plan, _ = plan(limits, self, ~self.excused, DRAWS.to_frame(), seed=0)
        texts = self.catalogue.texts[self.plan["question"]]
        sent = self.plan.select(
            user_id=self.catalogue.people["id"].gather(self.plan["person"]),
            question_id=texts["id"],
            tags=pl.Series(map(tags_checksum, texts["tags"].to_list()), dtype=pl.String),
            at=pl.lit(self.now),
        )
        self.asks = pl.concat([self.asks, sent.head(self.plan.height)], how="diagonal")
        return self.plan["person"].to_list()

    def reply(self, reply):
        """To every request so far."""
        self.asks = self.asks.with_columns(reply=pl.lit(reply), replied=pl.lit(self.now))

    def change(self, **columns):
        self.catalogue = replace(self.catalogue, texts=self.catalogue.texts.with_columns(**columns))


WIDEN = DigestSettings().widen_hours


def test_a_forum_asks_one_other_person_then_widens_and_turns_to_the_regulars_last(catalogue):
    forum = Forum(catalogue)
    rounds = [
        forum.digest(),
        forum.digest(minutes=5),
        *(forum.digest(hours=WIDEN) for _ in range(3)),
    ]
    first, second, third = forum.others[:3]
    assert rounds == [[first], [], [second], [third], []]
    assert forum.digest(days=3) == forum.regulars[:3]


def test_a_regular_is_asked_at_once_when_nobody_else_knows_the_subject(catalogue):
    forum = Forum(catalogue)
    forum.knows[forum.others] = False
    assert forum.digest() == forum.regulars[:1]
    forum.likelihood[:] = 0.05
    assert forum.digest(hours=WIDEN)[0] in forum.others


@pytest.mark.parametrize(
    ("kind", "ask_first", "best"),
    [("tracker", "auto", True), ("forum", "best", True), ("tracker", "others", False)],
)
def test_a_tracker_goes_to_the_best_person_at_once(catalogue, kind, ask_first, best):
    forum = Forum(replace(catalogue, kind=kind), settings={"ask_first": ask_first})
    assert (forum.digest() == forum.ranked[:1]) == best
    grace = habits.grace_period(forum.catalogue, DigestSettings(ask_first=ask_first))
    assert (grace == timedelta(0)) == best


@pytest.mark.parametrize(
    ("chance", "knows", "asked"),
    [(0.0004, True, False), (0.007, True, True), (0.007, False, False), (0.2, False, True)],
)
def test_nobody_is_asked_without_a_real_chance_or_real_evidence(catalogue, chance, knows, asked):
    forum = Forum(catalogue)
    forum.likelihood[:], forum.knows[:] = chance, knows
    assert bool(forum.digest()) == asked


def test_a_question_that_nobody_would_answer_unasked_goes_to_one_who_knows_at_a_time(catalogue):
    forum = Forum(catalogue)
    first, second, unproven, faint = forum.others[:4]
    forum.likelihood[:] = 0
    forum.likelihood[[first, second, unproven, faint]] = 4e-4, 3e-4, 5e-4, 1e-5
    forum.knows[unproven] = False
    assert [forum.digest(days=days) for days in (0, 1, 2, 3)] == [[first], [], [second], []]


def test_askers_earlier_answerers_and_people_who_have_left_are_skipped(catalogue):
    forum = Forum(catalogue, settings={"widen_hours": 0, "per_question": 20, "active_days": 10})
    active = {*habits.answers_since(catalogue, forum.now - timedelta(days=10)).nonzero()[0]}
    answerer, forum.open = (
        catalogue.answers["person"][-1],
        catalogue.answers["question"][-1:].to_numpy(),
    )
    asker = min(active - {answerer})
    forum.change(asker_id=pl.lit(catalogue.people["id"][int(asker)]))
    barred = {asker, *catalogue.answerers_of(forum.open)[0]}
    assert set(forum.digest()) == active - barred != set()


def test_the_grace_period_follows_how_fast_the_community_answers(catalogue):
    def grace(hours):
        asked = catalogue.texts["created"].gather(catalogue.answers["question"])
        answers = catalogue.answers.with_columns(created=asked + timedelta(hours=hours))
        return habits.grace_period(replace(catalogue, answers=answers), DigestSettings())

    assert [grace(hours) / timedelta(hours=1) for hours in (0.5, 6, 500)] == [0.5, 6, 24]


@pytest.mark.parametrize(("minutes", "asked"), [(119, False), (120, True)])
def test_a_question_is_picked_up_when_its_grace_period_ends(catalogue, minutes, asked):
    forum = Forum(catalogue, settings={"grace_hours": 2})
    forum.change(created=pl.lit(forum.now - timedelta(minutes=minutes)))
    assert bool(forum.digest()) == asked


def test_caps_hold_by_day_and_by_week_and_messages_keep_their_distance(catalogue):
    forum = Forum(catalogue, 150, {"ask_first": "best", "per_person": 2, "per_week": 5})
    star = forum.ranked[0]
    steps = [0, 1, 22, 1, 24, 24, 24 * 5]
    assert [forum.digest(hours=hours).count(star) for hours in steps] == [2, 0, 0, 2, 1, 0, 2]


def test_nobody_gets_a_message_every_five_minutes(catalogue):
    forum = Forum(catalogue, 3, {"ask_first": "best"})
    questions, asked = forum.open, []
    for count, minutes in enumerate((0, 5, 60 * DigestSettings().gap_hours), 1):
        forum.open = questions[count - 1 : count]
        asked += forum.digest(minutes=minutes)
    assert asked == [forum.ranked[0], forum.ranked[1], forum.ranked[0]]


def test_weekly_caps_follow_how_much_a_person_answers(catalogue):
    forum = Forum(catalogue)
    for ask_first, for_regulars in (("others", 3), ("best", 10)):
        settings = DigestSettings(per_week=10, ask_first=ask_first)
        caps = habits.weekly_caps(catalogue, forum.now, settings)
        others = caps[forum.others].tolist()
        assert caps[forum.regulars].max() == for_regulars
        assert (
            others == sorted(others, reverse=True)
            and others[0] > others[-1] == habits.FEWEST_PER_WEEK
        )


def test_someone_whose_week_is_filling_is_kept_for_better_questions(catalogue):
    forum = Forum(catalogue, 5, {"ask_first": "best", "per_week": 4, "per_question": 1})
    questions, asked = forum.open, []
    for at, chance in enumerate((0.003, 0.003, 0.01, 0.01, 0.3)):
        forum.open, forum.likelihood[:] = questions[at : at + 1], 0.001
        forum.likelihood[forum.ranked[0]] = chance
        asked.append(len(forum.digest(hours=2)))
    assert asked == [1, 0, 1, 0, 1]


def test_a_retagged_question_goes_to_someone_new_at_once(catalogue):
    forum = Forum(catalogue)
    forum.digest()
    forum.change(tags=pl.lit(["moved"]))
    assert forum.digest(minutes=5) == forum.others[1:2]


def test_taking_a_question_holds_others_back_for_a_while(catalogue):
    forum = Forum(catalogue)
    forum.digest()
    forum.reply("taken")
    assert [len(forum.digest(days=days)) for days in (1, 1, 1)] == [0, 0, 3]


@pytest.mark.parametrize("reply", ["not_my_subject", "not_now", "stop"])
def test_declining_or_stopping_passes_the_question_on_at_once(catalogue, reply):
    forum = Forum(catalogue)
    (first,) = forum.digest()
    if reply == "stop":
        forum.excused[first] = True
    else:
        forum.reply(reply)
    assert forum.digest(minutes=5) == forum.others[1:2]


def test_not_now_gives_a_rest(catalogue):
    forum = Forum(catalogue, 3)
    questions, forum.open = forum.open, forum.open[:1]
    (first,) = forum.digest()
    forum.reply("not_now")
    forum.open = questions[1:2]
    assert first not in forum.digest(days=1)
    forum.open = questions[2:]
    assert first in forum.digest(days=1)


def test_not_my_subject_keeps_like_questions_away_and_no_others(catalogue):
    forum = Forum(catalogue, 60)
    questions, forum.open = forum.open[1:], forum.open[:1]
    likeness = catalogue.vectors[questions] @ catalogue.vectors[forum.open].toarray()[0]
    (first,) = forum.digest()
    forum.reply("not_my_subject")
    for question, asked in ((likeness.argmax(), False), (likeness.argmin(), True)):
        forum.open = questions[[question]]
        assert (first in forum.digest(days=1)) == asked
