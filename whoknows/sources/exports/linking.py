"""Posts from all of an export's files, tied into questions, their answers and their comments."""

from datetime import timedelta

import polars as pl

from whoknows.settings.files import SourceSettings
from whoknows.sources.exports import answering
from whoknows.sources.exports.rows import ANSWER, BY_BOT, COMMENT, PRIVATE, RESOLVER
from whoknows.sources.frames import has_repeats, is_last, where, without
from whoknows.sources.posts import IS_QUESTION, REPLACED, UNFIT
from whoknows.sources.skipped import Skipped

SAME_MOMENT = timedelta(minutes=1)
DOUBLINGS = 20  # follows a chain of a million replies to replies

_id, _question_id, _kind = pl.col("id"), pl.col("question_id"), pl.col("kind")
_left_out = pl.col("left_out")
_is_comment = pl.col("trust") == COMMENT
_IN_TIME = ["created", "row"]


def link(
    posts: pl.DataFrame, settings: SourceSettings, has_assignees: bool, skipped: Skipped
) -> tuple[pl.DataFrame, answering.Rule]:
    """The posts that stay, each with its `kind` and a unique `id`; replies with `question_id`.

    They keep their order. A step copies the rows only if it has some to leave out.
    """
    posts = posts.with_row_index("row").with_columns(question_id=pl.coalesce("thread", "parent"))
    posts = answering.with_outcomes(_with_ids_for_names(posts), settings)
    posts = _latest(answering.without_idle_assignees(posts), skipped)
    posts = skipped.sift(posts, {BY_BOT: _kind.is_null() & (_left_out == BY_BOT)})
    posts = _merge_openers(posts) if _has_questions(posts) else _promote_openers(posts)
    is_chat = _kind.is_null() | _is_comment
    posts = posts.with_columns(_kind.fill_null("answer"), chat=is_chat)
    posts = _fit(_under_questions(_with_blanks_private(posts)), skipped)
    rule = answering.choose_rule(posts, settings, has_assignees)
    posts = _with_reply_ids(answering.with_comments(posts, rule))
    return _with_follow_ups(_with_accepted(posts)), rule


def _has_questions(posts: pl.DataFrame) -> bool:
    return (posts["kind"] == "question").any()


def _question_ids(posts: pl.DataFrame) -> pl.Series:
    return where(posts, IS_QUESTION, "id")["id"].implode()


def _latest(posts: pl.DataFrame, skipped: Skipped) -> pl.DataFrame:
    """Exports overlap. A reply without an id is known by its author, time and text."""
    answered = pl.when(_kind.ne_missing("question")).then(_question_id)
    content = pl.when(_id.is_null()).then(pl.col("author", "created", "body_hash"))
    is_latest = is_last(posts, "id", "kind", "trust", answered, content)
    is_repeated = ~is_latest & pl.coalesce(_id, _question_id).is_not_null()
    return _sift(posts, pl.when(is_repeated).then(pl.lit(REPLACED)), skipped)


def _sift(posts: pl.DataFrame, reason: pl.Expr, skipped: Skipped) -> pl.DataFrame:
    """A resolver is no row of the export, so leaving one out is not counted."""
    posts = posts.with_columns(reason=reason)
    posts = without(posts, pl.col("reason").is_not_null() & (pl.col("trust") == RESOLVER))
    return skipped.sift_by(posts, pl.col("reason")).drop("reason")


def _with_ids_for_names(posts: pl.DataFrame) -> pl.DataFrame:
    """One table may give a person's id and name, and another just the name."""
    known = where(posts, pl.col("author_is_id"), "author_name", "author").drop_nulls().unique()
    known = known.filter(pl.col("author_name").is_unique())
    by_name = pl.col("author").replace(known["author_name"], known["author"])
    return posts.with_columns(author=pl.when("author_is_id").then("author").otherwise(by_name))


def _is_opener(posts: pl.DataFrame) -> pl.Expr:
    """The first post of each thread, among those whose kind is not known."""
    is_unknown = _kind.is_null() & pl.col("thread").is_not_null()
    in_threads = where(posts, is_unknown, "thread", "position", "created", "id", "row")
    time = pl.col("created")
    if in_threads["created"].has_nulls():
        time = time.backward_fill().over("thread")  # an undated post keeps its place
    number = _id.cast(pl.Int64, strict=False)
    in_order = in_threads.sort("position", time, number, "row", nulls_last=True)
    return pl.col("row").is_in(
        in_order.filter(pl.col("thread").is_first_distinct())["row"].implode()
    )


def _promote_openers(posts: pl.DataFrame) -> pl.DataFrame:
    """With no question given as one, each thread's first post is its question."""
    opens = _is_opener(posts)
    return posts.with_columns(
        id=pl.when(opens).then("thread").otherwise(_id),
        kind=pl.when(opens).then(pl.lit("question")).otherwise(_kind),
    )


def _merge_openers(posts: pl.DataFrame) -> pl.DataFrame:
    """Forums keep a topic's text as its first post, which is then no answer."""
    if (openers := where(posts, _is_opener(posts), *posts.columns)).is_empty():
        return posts
    questions = where(posts, IS_QUESTION, "id", "author", "created", "body_hash", "row", "left_out")
    pairs = openers.join(questions, left_on="thread", right_on="id", suffix="_asked")
    at_once = (pl.col("created") - pl.col("created_asked")).abs() <= SAME_MOMENT
    by_asker = pl.col("author_asked").is_null() | (pl.col("author") == pl.col("author_asked"))
    same_text = (pl.col("body_hash_asked") == pl.col("body_hash")).fill_null(True)
    pairs = pairs.filter(same_text, by_asker & (at_once | (pl.col("position") == 1)))
    texts = pairs.select(
        "body_slot",
        "escaped",
        "author",
        "author_name",
        "author_handle",
        left_out=pl.coalesce("left_out_asked", "left_out"),
        row="row_asked",
    )
    return without(posts, pl.col("row").is_in(pairs["row"].implode())).update(texts, on="row")


def _with_blanks_private(posts: pl.DataFrame) -> pl.DataFrame:
    """Where some questions are marked as public, an unmarked one may not be. So with replies."""
    marked = pl.col("marked_public")
    if not posts["marked_public"].any():
        return posts
    is_doubtful = ~marked & marked.any().over("kind")
    return posts.with_columns(_left_out.fill_null(pl.when(is_doubtful).then(pl.lit(PRIVATE))))


def _under_questions(posts: pl.DataFrame) -> pl.DataFrame:
    """Each reply belongs to the question at the top, and is private if anything above it is."""
    if not posts.select((pl.col("parent").is_not_null() | _is_comment).any()).item():
        return posts
    above, is_private = _rows_above(posts), posts["left_out"].eq_missing(PRIVATE)
    for _ in range(DOUBLINGS):
        is_private |= is_private.gather(above)
        above, before = above.gather(above), above
        if above.equals(before):
            break
    return posts.with_columns(
        _left_out.fill_null(pl.when(is_private).then(pl.lit(PRIVATE))),
        question_id=_question_id.gather(above),
    )


def _rows_above(posts: pl.DataFrame) -> pl.Series:
    """For each post, the row of the reply that it replies to, or else its own row."""
    is_astray = ~_question_id.is_in(_question_ids(posts))
    posts = posts.with_row_index("own").with_columns(is_astray=is_astray)

    def find(among: pl.Expr, **key: pl.Expr) -> pl.Series:
        wanted = posts.select("own", **key).drop_nulls("id")
        is_wanted = among & _id.is_in(wanted["id"].implode())
        rows = where(posts, is_wanted, *key, "own").unique(list(key), keep="last")
        found = wanted.join(rows, list(key), nulls_equal=True, suffix="_above")
        return posts["own"].clear(len(posts)).scatter(found["own"], found["own_above"])

    has_parent = ~IS_QUESTION & (pl.col("is_astray") | pl.col("thread").is_not_null())
    parents = find(~IS_QUESTION, thread=pl.col("thread"), id=pl.when(has_parent).then("parent"))
    # A table of comments has one column for the post commented on, be it a question or an answer.
    is_on_answer = ~IS_QUESTION & pl.col("is_astray") & _is_comment
    is_answer = ~IS_QUESTION & (pl.col("trust") == ANSWER)
    answers = find(is_answer, id=pl.when(is_on_answer).then(_question_id))
    return parents.fill_null(answers).fill_null(posts["own"])


def _fit(posts: pl.DataFrame, skipped: Skipped) -> pl.DataFrame:
    """Without the posts that are unfit, and without the replies to such questions."""
    asked = _question_ids(posts)
    posts = _sift(posts, UNFIT, skipped)
    reason = (
        pl.when(IS_QUESTION | _question_id.is_in(_question_ids(posts)))
        .then(None)
        .when(_question_id.is_in(asked))
        .then(pl.lit("reply to a question that was left out"))
        .otherwise(pl.lit("answer without its question"))
    )
    return _sift(posts, reason, skipped)


def _with_reply_ids(posts: pl.DataFrame) -> pl.DataFrame:
    """Replies with no ids get QUESTION.N, and ids that restart in each thread QUESTION-ID."""
    restarts = {
        kind: has_repeats(where(posts, _kind == kind, "id").drop_nulls())
        for kind in ("answer", "comment")
    }
    own = pl.when(_kind.is_in([kind for kind in restarts if restarts[kind]]))
    reply_id = own.then(_question_id + "-" + _id).otherwise(_id)
    if posts["id"].has_nulls():
        number = pl.int_range(1, pl.len() + 1).over("question_id", "kind", order_by=_IN_TIME)
        reply_id = reply_id.fill_null(_question_id + "." + number.cast(pl.String))
    accepted = pl.col("accepted_answer_id")
    return posts.with_columns(
        # Follow-ups will join the comments with the ids of answers, so the two must differ.
        id=pl.when(_kind == "comment")
        .then("c" + reply_id)
        .when(_kind == "answer")
        .then(reply_id)
        .otherwise(_id),
        accepted_answer_id=_id + "-" + accepted if restarts["answer"] else accepted,
    )


def _with_accepted(posts: pl.DataFrame) -> pl.DataFrame:
    marked = where(posts, pl.col("accepted") & (_kind == "answer"), "id", "question_id", *_IN_TIME)
    if marked.is_empty():
        return posts
    marked = marked.sort(_IN_TIME).unique("question_id", keep="first")
    first_marked = _id.replace_strict(marked["question_id"], marked["id"], default=None)
    return posts.with_columns(pl.col("accepted_answer_id").fill_null(first_marked))


def _with_follow_ups(posts: pl.DataFrame) -> pl.DataFrame:
    """In a conversation, the asker's own reply is an answer only if it is the accepted one."""
    is_chat = (_kind == "answer") & pl.col("chat")
    replies = where(posts, is_chat, "row", "id", "question_id", "author")
    if replies.is_empty():
        return posts
    questions = where(posts, IS_QUESTION, "id", "author", "accepted_answer_id", *_IN_TIME)
    questions = questions.sort(_IN_TIME).unique("id", keep="last")
    by_asker = replies.join(questions, left_on=["question_id", "author"], right_on=["id", "author"])
    follow_ups = by_asker.filter(_id.ne_missing(pl.col("accepted_answer_id")))["row"]
    is_follow_up = pl.col("row").is_in(follow_ups.implode())
    return posts.with_columns(kind=pl.when(is_follow_up).then(pl.lit("comment")).otherwise(_kind))
