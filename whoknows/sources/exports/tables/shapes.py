"""The posts in one table, whichever way it lays out its questions and answers."""

from dataclasses import dataclass

import polars as pl

from whoknows.sources.dates import TOLERATED_SHARE
from whoknows.sources.exports.rows import ANSWER, BESIDE_QUESTION, COMMENT, RESOLVER, as_posts
from whoknows.sources.exports.tables.fields import Fields, typed
from whoknows.sources.posts import POST_TYPES

_KINDS = {
    **dict.fromkeys(["question", "q", "topic", "thread", "ticket", "issue", "post"], "question"),
    **dict.fromkeys(["answer", "a", "reply", "response"], "answer"),
    "comment": "comment",
}
_PERSON_PARTS = ("", "_name", "_handle", "_is_id")

_id, _thread, _parent, _kind = map(pl.col, ("id", "thread", "parent", "kind"))
_question, _answer, _nothing = pl.lit("question"), pl.lit("answer"), pl.lit(None, pl.String)
_no_score = pl.lit(None, pl.Int64)


@dataclass(frozen=True)
class Shape:
    fields: Fields
    layout: str
    posts: pl.DataFrame  # a post's `kind` is null where only its place in the thread can tell
    unused: tuple[str, ...]  # fields that this layout has no use for
    has_resolvers: bool = False

    @property
    def read(self) -> dict[str, list[str]]:
        """The keys of the columns that each field was read from."""
        used = (field for field in self.fields.found if field.split("_")[0] not in self.unused)
        return {field: self.fields.keys_of(field) for field in used}

    @property
    def keys_read(self) -> set[str]:
        return {column for keys in self.read.values() for column in keys}


def shape_of(fields: Fields) -> Shape:
    fields.require("the posts' ids", "id", "thread")
    fields.require("the time of each post", "created", "answered")
    rows = typed(fields).with_columns(trust=ANSWER)
    if fields.table.role in ("answers", "comments") and not _is_dump_typed(fields):
        fields.require("the question that each row answers", "thread", "parent")
    unused = ("parent", "kind", "author") if fields.has("asker") else ("parent", "kind")
    if _is_one_row_a_ticket(fields, rows):
        posts = _tickets(fields, rows)
        return Shape(fields, "one row a ticket", posts, unused, _has_resolvers(fields))
    if _is_questions_only(fields, rows):
        posts = as_posts(_questions(fields, rows))
        return Shape(fields, "questions", posts, (*unused, "answer", "answerer", "answered"))
    posts = as_posts(_mixed(fields, rows))
    layout = "replies" if posts["kind"].eq_missing("answer").all() else "questions and replies"
    return Shape(fields, layout, posts, _unused_in_mixed(fields, rows))


def _is_dump_typed(fields: Fields) -> bool:
    return fields.found.get("kind") == "posttypeid"


def _is_one_row_a_ticket(fields: Fields, rows: pl.DataFrame) -> bool:
    """Whether each row holds a question along with who answered it. A question may repeat."""
    if fields.table.role in ("answers", "comments") or not fields.has("answerer"):
        return False
    asks = fields.has("title") or (fields.has("body") and fields.has("asker", "author", "answer"))
    times = rows.select("created", ticket=pl.coalesce(_thread, _id)).drop_nulls().unique()
    is_log = len(times) - times["ticket"].n_unique() > TOLERATED_SHARE * len(times)
    return asks and fields.has("created") and not is_log and not _has_replies(rows)


def _has_replies(rows: pl.DataFrame) -> bool:
    """A row with a parent is a reply, unless it has a title of its own, as a subtask does."""
    is_reply = pl.col("title").str.contains(r"(?i)^re:").fill_null(True)
    return not rows.filter(_parent.is_not_null(), is_reply).is_empty()


def _is_questions_only(fields: Fields, rows: pl.DataFrame) -> bool:
    role = fields.table.role
    if _is_dump_typed(fields) or role in ("answers", "comments"):
        return False
    if not fields.has("thread"):
        return not fields.has("parent") or (role == "questions" and not _has_replies(rows))
    if role != "questions" and (fields.has("id") or not fields.has("title")):
        return False
    posts = rows.select("thread", "created", "author").drop_nulls("thread").unique()
    return posts["thread"].is_unique().all()


def _by(person: str) -> dict[str, pl.Expr]:
    """The columns that make the asker, the answerer or the author a row's author."""
    return {f"author{part}": pl.col(person + part) for part in _PERSON_PARTS}


def _questions(fields: Fields, rows: pl.DataFrame) -> pl.DataFrame:
    person = "asker" if fields.has("asker") else "author"
    return rows.with_columns(id=pl.coalesce(_thread, _id), kind=_question, **_by(person))


def _has_resolvers(fields: Fields) -> bool:
    """Assignees, and a way to tell which of their tickets are done."""
    return fields.has_assignee and fields.has(
        "status", "answered", "closed", "answer", "resolution"
    )


def _tickets(fields: Fields, rows: pl.DataFrame) -> pl.DataFrame:
    """Each row's question and its answer. A question is repeated for each further answer."""
    has_text = pl.col("answer_slot").is_not_null()
    if has_resolvers := _has_resolvers(fields):
        # Their answers are dropped later, unless the ticket turns out to be resolved.
        is_unresolved = pl.col("resolution").str.contains(r"(?i)^(unresolved|-+)$").fill_null(False)
        has_result = (has_text | pl.col("resolution").is_not_null()) & ~is_unresolved
        rows = rows.with_columns(closed=pl.col("closed") | pl.col("is_answered") | has_result)
        is_answered = pl.col("answerer").is_not_null()
    elif fields.texts["answered"].is_not_null().any():
        is_answered = pl.col("is_answered")
    else:
        is_answered = has_text if fields.has("answer") else pl.col("answerer").is_not_null()
    # A mark on any of a question's rows holds for the question, unless it is named for replies.
    questions = _questions(fields, rows).with_columns(
        left_out=pl.col("question_left_out").max().over("id", "version"),
        marked_public="question_marked_public",
    )
    questions = questions.filter(pl.struct("id", "version").is_last_distinct() | ~is_answered)
    scores_answers = fields.found.get("score") == "answerscore"
    questions = questions.with_columns(score=_no_score if scores_answers else "score")
    answers = rows.filter(is_answered).with_columns(
        id=_id if fields.has("thread") else _nothing,
        thread=pl.coalesce(_thread, _id),
        kind=_answer,
        trust=RESOLVER if has_resolvers else BESIDE_QUESTION,
        **_by("answerer"),
        created=pl.coalesce("answered", "updated", "created"),
        body_slot="answer_slot",
        body_hash="answer_hash",
        score="score" if scores_answers else _no_score,
    )
    return pl.concat([as_posts(questions), as_posts(answers)])


def _unused_in_mixed(fields: Fields, rows: pl.DataFrame) -> tuple[str, ...]:
    has_two_texts = pl.col("body_hash") != pl.col("answer_hash")
    unused = {
        "answerer": fields.has("author"),
        "answered": fields.has("created"),
        "asker": True,
        "answer": rows.select(has_two_texts.any()).item(),
    }
    return tuple(field for field, holds in unused.items() if holds)


def _mixed(fields: Fields, rows: pl.DataFrame) -> pl.DataFrame:
    """A table that may hold answers: alone, or among their questions."""
    fields.require("the author of each post", "author", "answerer")
    role = fields.table.role
    person = "author" if fields.has("author") else "answerer"
    rows = rows.with_columns(
        kind=_stated_kind(fields, rows).fill_null(_implied_kind(fields, rows)),
        **_by(person),
        created=pl.col("created" if fields.has("created") else "answered"),
        body_slot=pl.coalesce("body_slot", "answer_slot"),
        body_hash=pl.coalesce("body_hash", "answer_hash"),
    )
    is_question, is_comment = _kind == "question", _kind == "comment"
    return rows.with_columns(
        id=pl.when(is_question).then(pl.coalesce(_thread, _id)).otherwise(_id),
        kind=_kind.replace("comment", "answer"),
        trust=pl.when(is_comment | (role == "comments")).then(COMMENT).otherwise(ANSWER),
    )


def _stated_kind(fields: Fields, rows: pl.DataFrame) -> pl.Expr:
    """A `type` column counts only if it tells questions from answers; a helpdesk's does not."""
    if _is_dump_typed(fields):
        return _kind.replace_strict(POST_TYPES | _KINDS, default="other")
    stated = set(rows["kind"].unique().replace_strict(_KINDS, default=None).drop_nulls())
    if "question" not in stated or len(stated) == 1:
        return _nothing
    return pl.when(_kind.is_not_null()).then(_kind.replace_strict(_KINDS, default="other"))


def _implied_kind(fields: Fields, rows: pl.DataFrame) -> pl.Expr:
    if fields.table.role == "answers":
        return _answer
    if fields.found.get("id") == "answerid" and fields.has("thread"):
        return pl.when(_id.is_null()).then(_question).otherwise(_answer)
    if not fields.has("thread"):
        is_root = _parent.is_null() | (_parent == _id)
        is_root |= _parent.is_in(["0", "-1"]) & ~_parent.is_in(_id.implode())
        return (
            pl.when(is_root & (fields.table.role != "comments")).then(_question).otherwise(_answer)
        )
    # Questions may leave the column for their thread empty, and answers then hold their ids.
    threads = rows["thread"].drop_nulls().unique()
    roots = rows.filter(_thread.is_null())["id"]
    if 2 * threads.is_in(roots.implode()).sum() >= len(threads):
        return pl.when(_thread.is_null()).then(_question).otherwise(_answer)
    points_at_questions = fields.found["thread"] == "questionid" and not fields.has("title")
    return (
        _answer if points_at_questions and fields.has("id") and not fields.table.role else _nothing
    )
