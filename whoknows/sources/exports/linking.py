"""Posts from all of an export's tables, tied into questions and their answers."""

from collections import Counter
from datetime import timedelta

import polars as pl

from whoknows.sources.exports.shapes import ASSIGNEE, COMMENT
from whoknows.sources.posts import IS_QUESTION, REPLACED, UNFIT, sift

SAME_MOMENT = timedelta(minutes=1)
DOUBLINGS = 20  # follows a chain of a million replies to replies

_id, _question_id, _kind = pl.col("id"), pl.col("question_id"), pl.col("kind")


def link(posts: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    """The posts that stay, each with its `kind` and a unique `id`; answers with `question_id`."""
    posts = posts.with_row_index("row").with_columns(question_id=pl.coalesce("thread", "parent"))
    posts = _with_ids_for_names(posts)
    posts = sift(posts, {REPLACED: _is_repeated()}, skipped)
    posts = (
        _merge_openers(posts) if (posts["kind"] == "question").any() else _promote_openers(posts)
    )
    posts = posts.with_columns(chat=_kind.is_null() | (pl.col("trust") == COMMENT))
    posts = _keep_best_answers(posts.with_columns(_kind.fill_null("answer")), skipped)
    posts = sift(_with_answer_ids(_under_questions(posts)), UNFIT, skipped)
    return _with_follow_ups(_with_accepted(posts)).sort("row")


def _is_repeated() -> pl.Expr:
    """Exports overlap. A reply without an id is known by its author, time and text."""
    answered = pl.when(_kind.ne_missing("question")).then(_question_id)
    content = pl.when(_id.is_null()).then(pl.col("author", "created", "body_hash"))
    is_last = pl.struct("id", "kind", "trust", answered, content).is_last_distinct()
    return ~is_last & pl.coalesce(_id, _question_id).is_not_null()


def _with_ids_for_names(posts: pl.DataFrame) -> pl.DataFrame:
    """One table may give a person's id and name, and another just the name."""
    known = posts.filter("author_is_id").select("author_name", "author").drop_nulls().unique()
    known = known.filter(pl.col("author_name").is_unique())
    by_name = pl.col("author").replace(known["author_name"], known["author"])
    return posts.with_columns(author=pl.when("author_is_id").then("author").otherwise(by_name))


def _openers(posts: pl.DataFrame) -> pl.DataFrame:
    """The first post of each thread, among those whose kind is not known."""
    in_threads = posts.filter(_kind.is_null(), pl.col("thread").is_not_null())
    time = pl.col("created").backward_fill().over("thread")  # an undated post keeps its place
    number = _id.cast(pl.Int64, strict=False)
    in_order = in_threads.sort("position", time, number, "row", nulls_last=True)
    return in_order.unique("thread", keep="first")


def _promote_openers(posts: pl.DataFrame) -> pl.DataFrame:
    """With no question given as one, each thread's first post is its question."""
    opens = pl.col("row").is_in(_openers(posts)["row"].implode())
    return posts.with_columns(
        id=pl.when(opens).then("thread").otherwise(_id),
        kind=pl.when(opens).then(pl.lit("question")).otherwise(_kind),
    )


def _merge_openers(posts: pl.DataFrame) -> pl.DataFrame:
    """Forums keep a topic's text as its first post, which is then no answer."""
    questions = posts.filter(IS_QUESTION).select(
        "author", "created", "body_hash", "row", "hidden", thread=_id
    )
    pairs = _openers(posts).join(questions, on="thread", suffix="_asked")
    at_once = (pl.col("created") - pl.col("created_asked")).abs() <= SAME_MOMENT
    by_asker = pl.col("author_asked").is_null() | (pl.col("author") == pl.col("author_asked"))
    same_text = (pl.col("body_hash_asked") == pl.col("body_hash")).fill_null(True)
    pairs = pairs.filter(same_text, by_asker & (at_once | (pl.col("position") == 1)))
    texts = pairs.select(
        "body_slot",
        "escaped",
        "author",
        "author_name",
        hidden=pl.col("hidden") | pl.col("hidden_asked"),
        row="row_asked",
    )
    return posts.join(pairs, on="row", how="anti").update(texts, on="row")


def _keep_best_answers(posts: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    """Comments count as answers only where there are none, and assignees only after those."""
    is_answer = _kind == "answer"
    lesser = is_answer & (pl.col("trust") > pl.col("trust").filter(is_answer).min())
    posts = posts.filter(~(lesser & (pl.col("trust") == ASSIGNEE)))  # not rows of their own
    return sift(posts, {"comment, where there are answers": lesser}, skipped)


def _under_questions(posts: pl.DataFrame) -> pl.DataFrame:
    """A reply to a reply answers the question at the top."""
    question_ids = posts.filter(IS_QUESTION)["id"].implode()
    is_nested = pl.col("parent").is_not_null() & ~_question_id.is_in(question_ids)
    for _ in range(DOUBLINGS):
        above = posts.filter(~IS_QUESTION).drop_nulls("id").unique("id", keep="last")
        up = _question_id.replace(above["id"], above["question_id"])
        before = posts["question_id"]
        posts = posts.with_columns(question_id=pl.when(is_nested).then(up).otherwise(_question_id))
        if posts["question_id"].equals(before):
            break
    return posts


def _with_answer_ids(posts: pl.DataFrame) -> pl.DataFrame:
    """Answers with no ids, or with ids that restart in each thread, become QUESTION-NUMBER."""
    posts = posts.sort("created", "row")
    is_answer = _kind == "answer"
    ids = posts.filter(is_answer)["id"].drop_nulls()
    restarts = not ids.is_unique().all()
    number = pl.int_range(1, pl.len() + 1).over("question_id", "kind").cast(pl.String)
    own = _question_id + "-" + _id if restarts else _id
    accepted = pl.col("accepted_answer_id")
    return posts.with_columns(
        id=pl.when(is_answer).then(pl.coalesce(own, _question_id + "." + number)).otherwise(_id),
        accepted_answer_id=_id + "-" + accepted if restarts else accepted,
    )


def _with_accepted(posts: pl.DataFrame) -> pl.DataFrame:
    marked = posts.filter(~IS_QUESTION, "accepted").drop_nulls("question_id")
    marked = marked.unique("question_id", keep="first")
    first_marked = _id.replace_strict(marked["question_id"], marked["id"], default=None)
    return posts.with_columns(pl.col("accepted_answer_id").fill_null(first_marked))


def _with_follow_ups(posts: pl.DataFrame) -> pl.DataFrame:
    """In a conversation, the asker's own reply is an answer only if it is the accepted one."""
    questions = posts.filter(IS_QUESTION).unique("id", keep="last")

    def of_question(column: str) -> pl.Expr:
        return _question_id.replace_strict(questions["id"], questions[column], default=None)

    by_asker = ~IS_QUESTION & pl.col("chat") & pl.col("author").eq(of_question("author"))
    follow_up = by_asker.fill_null(False) & _id.ne_missing(of_question("accepted_answer_id"))
    return posts.with_columns(kind=pl.when(follow_up).then(pl.lit("comment")).otherwise(_kind))
