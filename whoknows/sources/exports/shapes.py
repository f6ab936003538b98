"""The posts in one table, whichever way it lays out its questions and answers."""

import polars as pl

from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.fields import TOLERATED_SHARE, Fields, typed
from whoknows.sources.posts import POST_TYPES

# How far rows are trusted to be the answers. Only the best that a source has are used.
ANSWER, COMMENT, ASSIGNEE = range(3)

_KINDS = {
    **dict.fromkeys(["question", "q", "topic", "thread", "ticket", "issue", "post"], "question"),
    **dict.fromkeys(["answer", "a", "reply", "response"], "answer"),
    "comment": "comment",
}
_STAFF_ONLY = ["note", "whisper", "internal", "internal note", "private note", "private"]
_COLUMNS = [
    *("id", "thread", "parent", "position", "kind", "trust", "author", "author_name", "created"),
    *("updated", "title", "body_slot", "body_hash", "escaped", "tags", "score", "url"),
    *("accepted_answer_id", "accepted", "closed", "hidden", "author_is_id"),
]

_id, _thread, _parent, _kind = map(pl.col, ("id", "thread", "parent", "kind"))
_question, _answer, _nothing = pl.lit("question"), pl.lit("answer"), pl.lit(None, pl.String)
_no_score = pl.lit(None, pl.Int64)


def posts_of(fields: Fields, settings: SourceSettings) -> pl.DataFrame:
    """One row a post. Its `kind` is null where only its place in the thread can tell."""
    fields.require("the posts' ids", "id", "thread")
    fields.require("the time of each post", "created", "answered")
    rows = typed(fields, settings).with_columns(trust=ANSWER)
    if fields.table.role in ("answers", "comments") and not _is_dump_typed(fields):
        fields.require("the question that each row answers", "thread", "parent")
    if _is_one_row_a_ticket(fields, rows):
        return _tickets(fields, rows)
    if _is_questions_only(fields, rows):
        return _questions(fields, rows).select(_COLUMNS)
    return _mixed(fields, rows).select(_COLUMNS)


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
    posts = rows.select("thread", "created", "author").drop_nulls("thread").unique()
    titled = fields.has("title") and not fields.has("id")
    return posts["thread"].is_unique().all() and (role == "questions" or titled)


def _by(person: str) -> dict[str, pl.Expr]:
    """The columns that make the asker, the answerer or the author a row's author."""
    return {f"author{part}": pl.col(person + part) for part in ("", "_name", "_is_id")}


def _questions(fields: Fields, rows: pl.DataFrame) -> pl.DataFrame:
    person = "asker" if fields.has("asker") else "author"
    return rows.with_columns(id=pl.coalesce(_thread, _id), kind=_question, **_by(person))


def _tickets(fields: Fields, rows: pl.DataFrame) -> pl.DataFrame:
    """Each row's question and its answer. A question is repeated for each further answer."""
    is_answered = _is_answered(fields, rows)
    questions = _questions(fields, rows).filter(_id.is_last_distinct() | ~is_answered)
    scores_answers = fields.found.get("score") == "answerscore"
    questions = questions.with_columns(score=_no_score if scores_answers else "score")
    answers = rows.filter(is_answered).with_columns(
        id=_id if fields.has("thread") else _nothing,
        thread=pl.coalesce(_thread, _id),
        kind=_answer,
        trust=ASSIGNEE,
        **_by("answerer"),
        created=pl.coalesce("answered", "updated", "created"),
        body_slot="answer_slot",
        body_hash="answer_hash",
        score="score" if scores_answers else _no_score,
    )
    return pl.concat([questions.select(_COLUMNS), answers.select(_COLUMNS)])


def _is_answered(fields: Fields, rows: pl.DataFrame) -> pl.Expr:
    """An open ticket has an assignee, but no answer yet. The best sign that a table has tells."""
    if fields.texts["answered"].is_not_null().any():
        return pl.col("is_answered")
    if fields.has("answer"):
        return pl.col("answer_slot").is_not_null()
    assigned = pl.col("answerer").is_not_null()
    return assigned & pl.col("closed") if rows["closed"].any() else assigned


def _mixed(fields: Fields, rows: pl.DataFrame) -> pl.DataFrame:
    """A table that may hold answers: alone, or among their questions."""
    fields.require("the author of each post", "author", "answerer")
    role = fields.table.role
    person = "author" if fields.has("author") else "answerer"
    if fields.has("thread"):
        rows = rows.with_columns(parent=_nothing)
    rows = rows.with_columns(
        kind=_stated_kind(fields, rows).fill_null(_implied_kind(fields, rows)),
        hidden=pl.col("hidden") | _is_staff_only(fields).fill_null(False),
        **_by(person),
        created=pl.col("created" if fields.has("created") else "answered"),
        body_slot=pl.coalesce("body_slot", "answer_slot"),
        body_hash=pl.coalesce("body_hash", "answer_hash"),
    )
    is_question, is_comment = _kind == "question", _kind == "comment"
    if fields.has("position") and fields.found.get("score") == "score":
        rows = rows.with_columns(score=_no_score)  # Discourse's is no count of votes
    return rows.with_columns(
        id=pl.when(is_question).then(pl.coalesce(_thread, _id)).otherwise(_id),
        kind=_kind.replace("comment", "answer"),
        trust=pl.when(is_comment | (role == "comments")).then(COMMENT).otherwise(ANSWER),
    )


def _is_staff_only(fields: Fields) -> pl.Expr:
    """Discourse numbers its kinds too: 1 is a post, and the rest are notices and whispers."""
    if fields.has("position") and not _is_dump_typed(fields):
        return _kind.is_in([*_STAFF_ONLY, "2", "3", "4"])
    return _kind.is_in(_STAFF_ONLY)


def _stated_kind(fields: Fields, rows: pl.DataFrame) -> pl.Expr:
    """A `type` column counts only if it tells questions from answers; a helpdesk's does not."""
    if _is_dump_typed(fields):
        return _kind.replace_strict(POST_TYPES | _KINDS, default="other")
    stated = set(rows["kind"].replace_strict(_KINDS, default=None).drop_nulls())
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
