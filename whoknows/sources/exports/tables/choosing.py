"""Which of an export's tables hold posts, people and votes, and what those are."""

from collections.abc import Iterator

import polars as pl

from whoknows.community import PEOPLE, conform
from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.sources import values
from whoknows.sources.batch import Batch
from whoknows.sources.exports.rows import PRIVATE, Gathered
from whoknows.sources.exports.tables.columns import key
from whoknows.sources.exports.tables.doubts import doubts_about
from whoknows.sources.exports.tables.fields import Fields, MissingColumn, fields_of, typed
from whoknows.sources.exports.tables.gathering import Tables
from whoknows.sources.exports.tables.shapes import Shape, shape_of
from whoknows.sources.links import STACK_EXCHANGE
from whoknows.sources.posts import vote_batch
from whoknows.sources.reading import TableReading, some_files


def count_posts(tables: Tables) -> int:
    """Roughly, and without reading them: the rows of tables that have ids, times and text."""
    needed = (("id", "thread"), ("created", "answered"), ("title", "body", "answer"))
    return sum(
        table.size
        for table in tables
        if all(any(table.columns.present(f, table.header) for f in fields) for fields in needed)
    )


def gathered_from(tables: Tables) -> Gathered:
    _check_given_names(tables)
    filled = [table for table in tables if table.header] or list(tables)  # a part may be empty
    everything = _with_categories([fields_of(table) for table in filled])
    people = [fields for fields in everything if _holds_people(fields)]
    votes = [fields for fields in everything if fields.has("vote_type")]
    others = [f for f in everything if f not in people and f not in votes] or everything
    roles = {fields.table.role for fields in others}
    chosen = [fields for fields in others if _holds_posts(fields, roles)] or others[:1]
    shapes = [shape_of(fields) for fields in chosen]
    posts = pl.concat([shape.posts for shape in shapes])
    if posts["kind"].ne_missing("answer").any() and not any(f.has("title", "body") for f in chosen):
        raise MissingColumn(chosen[0].table, "the questions' text", "title")
    product = next(filter(None, (fields.table.columns.product for fields in chosen)), None)
    unused = list({file: 0 for f in others if f not in chosen for file in _names(f)})
    note = (
        f"Left out, as no posts were recognised there: {some_files(unused)}. If one holds posts, "
        "end its name in `questions`, `answers` or `posts`."
    )
    unknown = [] if product else shapes
    return Gathered(
        product.name if product else "tables",
        posts,
        pl.concat([PEOPLE.to_frame(), *map(_people, people)]),
        links=product.links if product else STACK_EXCHANGE,
        is_tracker=any(fields.has_assignee for fields in chosen),
        has_resolvers=any(shape.has_resolvers for shape in shapes),
        votes=[_votes(fields) for fields in votes],
        files=len({file for fields in (*chosen, *people, *votes) for file in fields.table.files}),
        tables=[_reading(shape) for shape in shapes],
        notes=[*tables.notes, *([note] if unused else [])],
        doubts=[doubt for s in unknown for doubt in doubts_about(s.fields, s.keys_read)],
        guessed_authors=list(
            dict.fromkeys(c for shape in unknown for c in _author_settings(shape))
        ),
    )


def _names(fields: Fields) -> list[str]:
    table = fields.table
    return [table.name] if len(table.files) == 1 or table.is_nested else list(table.files)


def _check_given_names(tables: Tables) -> None:
    header = {key: name for table in tables for key, name in table.header.items()}
    for field, names in tables.columns.given.items():
        for name in filter(None, names):
            if key(name) not in header:
                raise WhoknowsError(
                    f"The setting source.columns.{field} names the column {name!r}, which no "
                    f"table has. {did_you_mean(name, header.values())}"
                )


def _with_categories(tables: list[Fields]) -> list[Fields]:
    """A list of categories gives each post the name of its own, and hides those in private ones."""
    lists = [f for f in tables if f.table.role == "categories" and f.has("id", "category_id")]
    others = [fields for fields in tables if fields not in lists]
    if not lists or not any(fields.has("category_id") for fields in others):
        return tables
    marked, name = pl.col("marked_public"), pl.coalesce("category", "author_name", "title")
    is_private = pl.col("left_out").is_not_null() | (~marked & marked.any())
    categories = (
        pl.concat(
            f.texts.select(
                id=values.identifier(pl.coalesce("id", "category_id")),
                name=name,
                private=is_private,
            )
            for f in lists
        )
        .drop_nulls("id")
        .unique("id", keep="last")
    )
    own = values.identifier(pl.col("category_id"))
    in_private = own.is_in(categories.filter("private")["id"].implode())
    named = own.replace_strict(categories["id"], categories["name"], default=None)
    return [
        fields.with_texts(
            left_out=pl.when(in_private).then(pl.lit(PRIVATE)).otherwise("left_out"),
            category=pl.coalesce("category", named),
        )
        for fields in others
    ]


def _holds_people(fields: Fields) -> bool:
    """Named for people, and not just sorted by them, as tickets_by_agent.csv is."""
    has_posts = fields.has("thread") or (fields.has("title") and fields.has("body"))
    return fields.table.role == "people" and not has_posts and not fields.table.columns.product


def _holds_posts(fields: Fields, roles: set[str | None]) -> bool:
    """By its name; or else by its columns, unless another table is named for what it would be."""
    role = fields.table.role
    if role == "comments":
        is_whole = fields.has("author", "answerer") and fields.has("created", "answered")
        return fields.has("thread", "parent") and (is_whole or "answers" not in roles)
    if role not in (None, "categories"):
        return True
    if fields.has("thread", "parent") and not fields.has("title"):
        is_post = fields.has("body", "answer", "score") or fields.found.get("id") == "answerid"
        return is_post and not roles & {"answers", "comments"}
    is_post = fields.has("title", "body") and fields.has("id", "thread")
    return (
        is_post and fields.has("created", "author", "asker") and not roles & {"questions", "posts"}
    )


def _people(fields: Fields) -> pl.DataFrame:
    person = values.person(pl.col("id" if fields.has("id") else "author"))
    return conform(
        fields.texts.select(id=person, name="author_name", handle="author_handle"), PEOPLE
    )


def _votes(fields: Fields) -> Batch:
    post = "thread" if fields.has("thread") else "id"
    kind = values.identifier(pl.col("vote_type"))
    return vote_batch(typed(fields).select(post_id=post, kind=kind, at="created"))


def _author_settings(shape: Shape) -> Iterator[str]:
    table = shape.fields.table
    for field in ("answerer", "author"):
        if shape.layout != "questions" and field in shape.read:
            if field not in table.columns.given:
                yield f'source.columns.{field}="{table.header[shape.read[field][0]]}"'
            return


def _reading(shape: Shape) -> TableReading:
    table = shape.fields.table
    more = f" and {len(table.files) - 1:,} more" if len(table.files) > 1 else ""
    return TableReading(
        table.short_name + more,
        shape.layout,
        {field: [table.header[k] for k in keys] for field, keys in shape.read.items()},
        [name for k, name in table.header.items() if k and k not in shape.keys_read],
    )
