"""A community from the tables of one export."""

from collections.abc import Iterator
from pathlib import PurePath

import polars as pl

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.sources import values
from whoknows.sources.batch import Batch
from whoknows.sources.exports.columns import key
from whoknows.sources.exports.fields import Fields, MissingColumn, fields_of, typed
from whoknows.sources.exports.linking import link
from whoknows.sources.exports.reading import Tables
from whoknows.sources.exports.shapes import posts_of
from whoknows.sources.exports.table import Bodies, with_bodies
from whoknows.sources.posts import people_batch, post_batch, vote_batch
from whoknows.work import blocks

BATCH_ROWS = 50_000

_NO_ANSWERS = (
    "No answers were found. If the tables hold some, name in source.columns the column that ties "
    "an answer to its question (thread or parent), or the one that says who answered (answerer)."
)


def export_batches(tables: Tables) -> Iterator[Batch]:
    _check_given_names(tables)
    filled = [table for table in tables if table.header] or list(tables)  # a part may be empty
    everything = [fields_of(table, tables.columns) for table in filled]
    people = [fields for fields in everything if _holds_people(fields)]
    votes = [fields for fields in everything if fields.has("vote_type")]
    others = [f for f in everything if f not in people and f not in votes]
    posts = link(pl.concat(_post_tables(others or everything, tables)), tables.skipped)
    if not (posts["kind"] == "answer").any():
        tables.notes.append(_NO_ANSWERS)
    yield Batch(skipped=tables.skipped, notes=(*tables.unopened, *tables.notes))
    yield from _with_bodies(posts, tables.bodies)
    named = posts.select(id="author", name="author_name").drop_nulls()
    yield people_batch(named.unique("id", keep="last", maintain_order=True))
    yield from map(_people, people)
    yield from (_votes(fields, tables) for fields in votes)


def _check_given_names(tables: Tables) -> None:
    header = {name for table in tables for name in table.header}
    keys = set(map(key, header))
    for field, names in tables.columns.given.items():
        for name in filter(None, names):
            if key(name) not in keys:
                raise WhoknowsError(
                    f"The setting source.columns.{field} names the column {name!r}, which no "
                    f"table has. {did_you_mean(name, header)}"
                )


def _post_tables(candidates: list[Fields], tables: Tables) -> list[pl.DataFrame]:
    """The posts of each table that has some. Exports hold many others, which are left out."""
    roles = {fields.table.role for fields in candidates}
    chosen = [fields for fields in candidates if _holds_posts(fields, roles)] or candidates[:1]
    tables.notes += [
        f"{PurePath(fields.table.name).name} was left out. If it holds posts, end its name in "
        "`questions`, `answers` or `posts`."
        for fields in candidates
        if fields not in chosen
    ]
    posts = [posts_of(fields, tables.settings) for fields in chosen]
    has_questions = any(rows["kind"].ne_missing("answer").any() for rows in posts)
    if has_questions and not any(fields.has("title", "body") for fields in chosen):
        raise MissingColumn(chosen[0].table, "the questions' text", "title")
    return posts


def _holds_people(fields: Fields) -> bool:
    """Named for people, and not just sorted by them, as tickets_by_agent.csv is."""
    has_posts = fields.has("thread") or (fields.has("title") and fields.has("body"))
    return fields.table.role == "people" and not has_posts


def _holds_posts(fields: Fields, roles: set[str | None]) -> bool:
    """By its name; or else by its columns, unless another table is named for what it would be."""
    replies = fields.has("thread", "parent") and not fields.has("title")
    if fields.table.role == "comments":
        return fields.has("thread", "parent") and "answers" not in roles
    if fields.table.role:
        return True
    if replies:
        is_post = fields.has("body", "answer", "score") or fields.found.get("id") == "answerid"
        return is_post and not roles & {"answers", "comments"}
    is_post = fields.has("title", "body") and fields.has("id", "thread")
    return (
        is_post and fields.has("created", "author", "asker") and not roles & {"questions", "posts"}
    )


def _with_bodies(posts: pl.DataFrame, bodies: Bodies) -> Iterator[Batch]:
    bare = posts.filter(pl.col("body_slot").is_null())
    for block in blocks(len(bare), BATCH_ROWS):
        yield post_batch(bare[block])
    posts = posts.drop_nulls("body_slot").sort("body_slot", "row")
    for texts in bodies.spill:
        slots, wanted = texts["slot"], posts["body_slot"]
        rows = posts[wanted.search_sorted(slots[0]) : wanted.search_sorted(slots[-1] + 1)]
        yield post_batch(with_bodies(rows, texts))


def _people(fields: Fields) -> Batch:
    person = values.person(pl.col("id" if fields.has("id") else "author"))
    return people_batch(fields.texts.select(id=person, name="author_name"))


def _votes(fields: Fields, tables: Tables) -> Batch:
    rows = typed(fields, tables.settings)
    post = "thread" if fields.has("thread") else "id"
    kind = values.identifier(pl.col("vote_type"))
    return vote_batch(rows.select(post_id=post, kind=kind, at="created"))
