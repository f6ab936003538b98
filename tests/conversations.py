"""The planted community, with the habits that matter for questions that wait."""

from dataclasses import replace

import numpy as np
import polars as pl

from whoknows.community import COMMENTS, conform

GUEST = "23"  # is mentioned in some questions on any subject, and then answers them


def is_slow(person_id):
    """These answer after about three days. Everyone else does within hours."""
    return person_id.cast(pl.Int32) % 3 == 0


def with_conversation(community):
    """Adds slow answerers, mentions, follow-ups, and comments by people who go on to answer."""
    generator = np.random.default_rng(0)
    questions, answers = community.questions, community.answers
    hours = pl.Series(generator.integers(30, 110, answers.height))
    delay = pl.duration(hours=hours * is_slow(answers["author_id"]))
    answers = answers.with_columns(created=pl.col("created") + delay)

    calls = pl.int_range(pl.len()) % 12 == 5
    mention = pl.lit(f"<p>Any idea, @User{GUEST}?</p>")
    questions = questions.with_columns(
        body=pl.when(calls).then(pl.col("body") + mention).otherwise("body")
    )
    guest = questions.filter(calls).select(
        id="guest-" + pl.col("id"),
        question_id="id",
        author_id=pl.lit(GUEST),
        created=pl.col("created") + pl.duration(hours=2),
    )
    answers = pl.concat([answers, guest], how="diagonal").sort("created", "id")

    soon = pl.col("asked") + pl.duration(minutes=20)
    threads = questions.select("asker_id", question_id="id", asked="created")
    replies = answers.join(threads, on="question_id", maintain_order="left")
    comments = pl.concat(
        [
            replies.gather_every(5).select("question_id", "author_id", soon, body=pl.lit("Hm.")),
            replies.gather_every(7).select(
                "question_id", author_id="asker_id", asked=soon, body="@user" + pl.col("author_id")
            ),
        ]
    )
    comments = conform(comments.rename({"asked": "created"}).with_row_index("id"), COMMENTS)
    return replace(
        community,
        questions=questions,
        answers=answers,
        comments=comments.sort("created", "id"),
        people=community.people.with_columns(handle="user" + pl.col("id")),
    )


def rewritten_from(community, moment):
    """The community with other posts, people and votes from `moment` on, and other marks on all."""

    def later(column, value, time="created"):
        return pl.when(pl.col(time) >= moment).then(value).otherwise(column).alias(column)

    def shuffled(column):
        return pl.col(column).shuffle(seed=1)

    def with_other_replies(replies):
        return replies.with_columns(
            later("author_id", shuffled("author_id") + "0"), later("body", shuffled("body"))
        ).filter((pl.col("created") < moment) | (pl.int_range(pl.len()) % 5 > 0))

    questions = community.questions.with_columns(
        *(later(column, shuffled(column)) for column in ("title", "body")),
        later("asker_id", pl.col("asker_id") + "0"),
        later("tags", pl.col("tags").list.concat(pl.lit("aardvarks"))),
        accepted_answer_id=pl.lit(None, pl.String),
        score=pl.lit(99),
        closed=True,
    )
    answers = with_other_replies(community.answers).with_columns(score=-pl.col("score"))
    kind = community.votes.schema["kind"]
    accepted = answers.filter(pl.col("created") < moment).select(
        post_id="id", kind=pl.lit("accepted", kind), at=pl.lit(moment)
    )
    votes = community.votes.with_columns(later("kind", pl.lit("down", kind), time="at"))
    return replace(
        community,
        questions=questions,
        answers=answers,
        comments=with_other_replies(community.comments),
        votes=pl.concat([votes, accepted]),
    )
