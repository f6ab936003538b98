"""A community's tags and topics: who leads each, and where help is missing."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from whoknows.community import Community
from whoknows.history import History
from whoknows.measures.ranks import take_best
from whoknows.text.encoder import Encoder
from whoknows.text.words import TAG_MARK
from whoknows.work import blocks

WINDOW = timedelta(days=365)  # gaps and leaders are about the community as it is now
FEWEST_QUESTIONS = 1000  # a quiet community's window reaches back over this many
LEADERS = 10
ENOUGH = 5  # fewer questions or answers than this show no pattern
FEWEST_UNANSWERED = 3
ONE_PERSON_SHARE = 0.5
LABEL_WORDS = 4


def subjects_of_questions(community: Community, history: History, encoder: Encoder) -> pl.DataFrame:
    """Rows of `question`, `kind` and `name`: each question's tags, and its most marked topic."""
    labels = topic_labels(community, history, encoder)
    questions = history.questions
    numbered = questions.table.select("tags", question=pl.int_range(pl.len(), dtype=pl.Int32))
    tags = numbered.explode("tags").drop_nulls().select("question", kind=pl.lit("tag"), name="tags")
    # Every question has much of the topics that hold small talk, so only the excess counts.
    skills, parts = questions.skills.of_topics(roots=True), blocks(len(questions), 2000)
    usual = sum(skills[rows].sum(axis=0) for rows in parts) / len(skills)
    marked = [(skills[rows] - usual).argmax(axis=1) for rows in parts]
    topics = numbered.select(
        "question", kind=pl.lit("topic"), name=labels.gather(np.concatenate(marked))
    )
    return pl.concat([tags, topics.filter(np.diff(questions.words.indptr) > 0)])


def topic_labels(community: Community, history: History, encoder: Encoder) -> pl.Series:
    """Each topic's top words, spelt as people write them rather than as stems."""
    fitted = community.questions[: encoder.vocabulary.questions]
    spelling = encoder.tokeniser.spellings(fitted["title"].tail(30_000), fitted["body"].tail(2000))

    def label(columns: np.ndarray) -> str:
        terms = encoder.vocabulary.terms.gather(columns[columns >= 0])
        words = dict.fromkeys(spelling.get(term, term.removeprefix(TAG_MARK)) for term in terms)
        return ", ".join(list(words)[:LABEL_WORDS])

    # The topics may have been learnt from posts that have since been withdrawn.
    in_use = np.bincount(history.questions.words.indices, minlength=len(history.idf)) > 0
    relevance = np.where(in_use, encoder.skills.topics.relevance(), -np.inf)
    top_words, _ = take_best(relevance, 2 * LABEL_WORDS)
    return pl.Series([label(row) for row in top_words])


def window_start(asked: pl.Series, newest: datetime) -> datetime:
    return min(newest - WINDOW, asked.tail(FEWEST_QUESTIONS)[0])


def summarise_subjects(
    subjects: pl.DataFrame, questions: pl.DataFrame, answers: pl.DataFrame, since: datetime
) -> pl.DataFrame:
    """One row per tag or topic asked about since then, busiest first.

    `unanswered` is the share of its questions, closed ones aside, that have no answer, and
    `top_share` the share of its answers that its first leader wrote. `neglected` marks an
    unanswered share clearly above the community's, and `fragile` one person writing half.
    """
    recent = questions.with_columns(question=pl.int_range(pl.len(), dtype=pl.Int32)).filter(
        pl.col("created") >= since, ~pl.col("closed")
    )
    usual = recent.select(pl.col("open").mean()).item() or 0.0
    asked = (
        subjects.join(recent.select("question", "open"), on="question")
        .group_by("kind", "name")
        .agg(questions=pl.len(), unanswered=pl.col("open").mean())
    )
    answered = (
        subjects.join(answers.filter(pl.col("created") >= since), on="question")
        .group_by("kind", "name", "person")
        .len("answers")
        .sort("answers", "person", descending=[True, False])
        .group_by("kind", "name")
        .agg(
            leaders=pl.struct("person", "answers").head(LEADERS),
            answers=pl.col("answers").sum(),
            top_share=pl.col("answers").max() / pl.col("answers").sum(),
        )
    )
    chance_excess = 2 * (usual * (1 - usual) / pl.col("questions")).sqrt()
    return (
        asked.join(answered, on=["kind", "name"], how="left")
        .with_columns(pl.col("answers").fill_null(0), pl.col("leaders").fill_null([]))
        .with_columns(
            neglected=(pl.col("questions") >= ENOUGH)
            & ((pl.col("unanswered") * pl.col("questions")).round() >= FEWEST_UNANSWERED)
            & (pl.col("unanswered") > usual + chance_excess),
            fragile=(pl.col("answers") >= ENOUGH) & (pl.col("top_share") >= ONE_PERSON_SHARE),
        )
        .sort("questions", "kind", "name", descending=[True, False, False])
    )


def worth_plotting(subjects: pl.DataFrame, kind: str) -> pl.DataFrame:
    """The busiest of one kind, and those that rest on one person, which seldom are."""
    asked = subjects.filter(pl.col("questions") >= ENOUGH, kind=kind)
    chosen = pl.concat([asked.filter("fragile").head(10), asked.head(60)])
    short_name = pl.col("name").str.split(", ").list.head(2).list.join(", ")
    return chosen.unique("name", maintain_order=True).with_columns(short_name)
