"""A community's subjects, which are its tags and topics: who leads each, and where help lacks."""

from datetime import datetime, timedelta

import polars as pl

WINDOW = timedelta(days=365)  # gaps and leaders are about the community as it is now
FEWEST_QUESTIONS = 1000  # a quiet community's window reaches back over this many
LEADERS = 10
TOPICS_PER_PERSON = 8
EVERYONES_SHARE = 0.8  # a tag on more of the questions, such as a channel's name, is nobody's topic
ENOUGH = 5  # fewer questions or answers than this show no pattern
FEWEST_UNANSWERED = 3
ONE_PERSON_SHARE = 0.5
BUSIEST_PLOTTED = 60

_SUBJECT = ["kind", "name"]
_ROW = pl.int_range(pl.len(), dtype=pl.Int32)


def subjects_of(questions: pl.DataFrame, topic_names: pl.Series) -> pl.LazyFrame:
    """Rows of `question`, `kind` and `name`: each question's tags, and its topic."""
    numbered = questions.lazy().with_columns(question=_ROW)
    tags = numbered.select("question", kind=pl.lit("tag"), name="tags").explode("name")
    name = pl.lit(topic_names).gather(pl.col("topic"))
    topics = numbered.filter(~pl.col("announcement")).select(
        "question", kind=pl.lit("topic"), name=name
    )
    return pl.concat([tags, topics]).drop_nulls()


def window_start(asked: pl.Series, newest: datetime) -> datetime:
    return min(newest - WINDOW, asked.tail(FEWEST_QUESTIONS)[0])


def topics_of_people(
    subjects: pl.LazyFrame, questions: pl.DataFrame, answers: pl.DataFrame, since: datetime
) -> pl.DataFrame:
    """The current tags that each person answers most; topics for one who has no such tag."""
    counted = _counted(questions, since)
    most = EVERYONES_SHARE * counted.select(pl.len()).collect().item()
    current = subjects.join(counted, on="question", how="semi").group_by(_SUBJECT).len()
    return (
        subjects.join(current.filter(pl.col("len") <= max(most, ENOUGH)), on=_SUBJECT, how="semi")
        .join(answers.lazy(), on="question")
        .group_by("person", *_SUBJECT)
        .len("answers")
        .filter(pl.col("kind").eq("tag") | ~pl.col("kind").eq("tag").any().over("person"))
        .sort("answers", "name", descending=[True, False])
        .group_by("person")
        .agg(topics=pl.struct("name", "answers").head(TOPICS_PER_PERSON))
        .collect()
    )


def summarise_subjects(
    subjects: pl.LazyFrame,
    questions: pl.DataFrame,
    answers: pl.DataFrame,
    people: pl.DataFrame,
    since: datetime,
) -> pl.DataFrame:
    """One row per tag or topic asked about since then, busiest first.

    `questions` leaves out dismissed ones and announcements, and `unanswered` is the share of them
    that have no answer. `leaders` holds the `person`, `answers` and `last_active` of people who
    are `allowed`, and `top_share` is the first one's share of all the subject's `answers`.
    `neglected` marks an unanswered share clearly above the community's, and `fragile` one person
    giving half of the answers.
    """
    recent = _counted(questions, since)
    usual = recent.select(pl.col("unanswered").mean()).collect().item() or 0.0
    asked = (
        subjects.join(recent, on="question")
        .group_by(_SUBJECT)
        .agg(questions=pl.len(), unanswered=pl.col("unanswered").mean())
    )
    answered = (
        subjects.join(answers.lazy().filter(pl.col("created") >= since), on="question")
        .group_by(*_SUBJECT, "person")
        .len("answers")
        .join(people.lazy().with_columns(person=_ROW), on="person")
        .sort("answers", "person", descending=[True, False])
        .group_by(_SUBJECT)
        .agg(
            leaders=pl.struct("person", "answers", "last_active").filter("allowed").head(LEADERS),
            answers=pl.col("answers").sum(),
            top_share=pl.col("answers").filter("allowed").max() / pl.col("answers").sum(),
        )
    )
    chance_excess = 2 * (usual * (1 - usual) / pl.col("questions")).sqrt()
    return (
        asked.join(answered, on=_SUBJECT, how="left")
        .with_columns(pl.col("answers").fill_null(0), pl.col("leaders").fill_null([]))
        .with_columns(
            neglected=(pl.col("questions") >= ENOUGH)
            & ((pl.col("unanswered") * pl.col("questions")).round() >= FEWEST_UNANSWERED)
            & (pl.col("unanswered") > usual + chance_excess),
            fragile=(pl.col("answers") >= ENOUGH)
            & (pl.col("top_share").fill_null(0) >= ONE_PERSON_SHARE),
        )
        .sort("questions", *_SUBJECT, descending=[True, False, False])
        .collect()
    )


def worth_plotting(subjects: pl.DataFrame, kind: str) -> pl.DataFrame:
    """Of one kind: every flagged gap, the worst first, and then the busiest of the others."""
    subjects = subjects.filter(kind=kind)
    is_gap = pl.col("neglected") | pl.col("fragile")
    share = pl.when("neglected").then("unanswered").otherwise("top_share")
    gaps = subjects.filter(is_gap).sort("neglected", share, descending=True, maintain_order=True)
    others = subjects.head(BUSIEST_PLOTTED).filter(~is_gap, pl.col("questions") >= ENOUGH)
    short_name = pl.col("name").str.split(", ").list.head(2).list.join(", ")
    return pl.concat([gaps, others]).with_columns(short_name)


def _counted(questions: pl.DataFrame, since: datetime) -> pl.LazyFrame:
    return (
        questions.lazy()
        .with_columns(question=_ROW)
        .filter(pl.col("created") >= since, ~pl.col("dismissed"), ~pl.col("announcement"))
        .select("question", "unanswered")
    )
