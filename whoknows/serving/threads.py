"""What each reply does for its question, and how each thread stands."""

from collections.abc import Callable

import numpy as np
import polars as pl

from whoknows.community import Community, text_hash
from whoknows.serving import intent
from whoknows.text.encoder import Reader
from whoknows.text.reuse import gather, reuse
from whoknows.work import blocks, in_threads

ROLE = pl.Enum(
    [
        "answer",  # it could be one
        "remark",  # a comment, or a follow-up by the asker
        "solved",  # the asker says that they need no more help
        "noise",  # "Same problem here", a bump, or a bot's reply
    ]
)
POSTS_AT_ONCE = 10_000
LONGEST_JUDGED = 1500  # bytes, with markup. A longer reply has more to say, and is slow to read.
SOLVED_TITLE = r"(?i)[\[(](re)?solved[\])]|^\W*(re)?solved\s*[:-]"


def judged(
    keys: pl.Series,
    known: pl.DataFrame | None,
    judge: Callable[[np.ndarray], pl.DataFrame],
) -> pl.DataFrame:
    """What `judge` makes of each row's text. It is only given rows whose key is not `known`."""
    older = keys.clear() if known is None else known[keys.name]
    new, rows = reuse(keys, older)
    fresh = in_threads(judge, [new[block] for block in blocks(len(new), POSTS_AT_ONCE)] or [new])
    return gather(fresh if known is None else [known.select(fresh[0].columns), *fresh], rows)


def replies_of(community: Community, read: Reader, earlier: pl.DataFrame | None) -> pl.DataFrame:
    """Answers and comments, oldest first, each with its `role`."""
    threads = community.questions.select(
        "asker_id",
        "accepted_answer_id",
        question_id="id",
        asked="created",
        question=pl.int_range(pl.len(), dtype=pl.Int32),
    )

    def with_wording(table: str, keys: pl.Series, rule: Callable[..., pl.Series]) -> pl.DataFrame:
        def judge(rows: np.ndarray) -> pl.DataFrame:
            bodies = read(table, rows)["body"]
            short = (bodies.str.len_bytes() <= LONGEST_JUDGED).arg_true()
            says = pl.repeat(False, len(rows), eager=True)
            return says.scatter(short, rule(intent.readable(bodies.gather(short)))).to_frame("says")

        posts = getattr(community, table).drop("body", strict=False).with_columns(key=keys)
        posts = posts.hstack(judged(posts["key"], earlier, judge))
        return posts.join(threads, on="question_id", maintain_order="left")

    by_asker = pl.col("author_id").eq(pl.col("asker_id")).fill_null(False)
    accepted = pl.col("id").eq_missing(pl.col("accepted_answer_id"))
    is_noise = (pl.col("says") | pl.col("by_bot").fill_null(False)) & ~accepted
    answers = with_wording("answers", text_hash(community.answers), intent.is_echo).with_columns(
        role=pl.when(is_noise).then(pl.lit("noise")).otherwise(pl.lit("answer")),
        accepted=accepted,
        approved=~is_noise & (pl.col("score").fill_null(0) > 0),
    )
    # Comments are stored without a hash of their text, so an edit waits for the next training.
    comments = with_wording("comments", community.comments["id"].hash(), intent.says_solved)
    comments = comments.with_columns(
        role=pl.when(by_asker, "says").then(pl.lit("solved")).otherwise(pl.lit("remark")),
        accepted=accepted,
        approved=False,
    )
    columns = (
        "question",
        pl.max_horizontal("created", "asked"),
        pl.col("role").cast(ROLE),
        *("says", "key", "accepted", "approved"),
    )
    both = pl.concat([answers.select(columns), comments.select(columns)])
    return both.sort("created", maintain_order=True)


def states_of(questions: pl.DataFrame, replies: pl.DataFrame) -> pl.DataFrame:
    """No source dates a closing or a mark, so those count from the post that they follow."""
    at, role = pl.col("created"), pl.col("role")
    threads = replies.group_by("question").agg(
        last=at.max(),
        answered=(role == "answer").any(),
        accepted=pl.when("accepted").then(at).min(),
        approved=pl.when(pl.col("approved") | (role == "solved")).then(at).min(),
    )
    closed = pl.col("closed").fill_null(False)
    last = pl.coalesce("last", "created")
    accepted = pl.when(pl.col("accepted_answer_id").is_not_null()).then(
        pl.coalesce("accepted", last)
    )
    is_over = closed | pl.col("title").str.contains(SOLVED_TITLE)
    settled = pl.min_horizontal(accepted, "approved", pl.when(is_over).then(last))
    return (
        questions.with_columns(question=pl.int_range(pl.len(), dtype=pl.Int32))
        .join(threads, on="question", how="left", maintain_order="left")
        .select(
            closed,
            answered=pl.col("answered").fill_null(False),
            unanswered=settled.is_null() & ~pl.col("answered").fill_null(False),
            accepted=accepted,
            settled=settled,
        )
    )
