"""A table's columns as typed fields."""

from dataclasses import dataclass, replace

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources import values
from whoknows.sources.dates import TOLERATED_SHARE, read_times, refuse_unread_times
from whoknows.sources.exports.tables.columns import PRIVACY_FIELDS, REPLY_WORDS, SPELLINGS
from whoknows.sources.exports.tables.privacy import privacy
from whoknows.sources.exports.tables.table import LONG_FIELDS, PLACE, Table
from whoknows.sources.frames import with_per_value
from whoknows.sources.skipped import place_of
from whoknows.sources.tags import tag_list

_IDS = ("id", "thread", "parent", "accepted_answer_id")
_PEOPLE = ("author", "asker", "answerer")
_TIMES = ("created", "updated", "answered")
_LONG_PARTS = ("body_slot", "body_hash", "answer_slot", "answer_hash")


class MissingColumn(WhoknowsError):
    def __init__(self, table: Table, what: str, field: str) -> None:
        names = ", ".join(
            name[:30] for name in list(table.header.values())[:30] if name.isprintable()
        )
        super().__init__(
            f"{table.name} has no column for {what}. Its columns: {names}. If one of them fits, "
            f'name it with the setting source.columns.{field}="NAME"; if not, give another file.'
            if names
            else f"{table.name} is empty, or starts with no header. Export it again."
        )


@dataclass(frozen=True, eq=False)
class Fields:
    table: Table
    found: dict[str, str]  # the key of the column for each field that has one
    texts: pl.DataFrame  # a column for every field, null where the table has none

    def has(self, *fields: str) -> bool:
        return any(field in self.found for field in fields)

    @property
    def has_assignee(self) -> bool:
        """A column that the user names, beside the text of answers, says who wrote them."""
        columns = self.table.columns
        wrote = "answerer" in columns.given and self.has("answer") and not self.has("status")
        return columns.is_assignee(self.found.get("answerer")) and not wrote

    def is_id(self, person: str) -> bool:
        return self.found.get(person, "").endswith(("id", "key"))

    def keys_of(self, field: str) -> list[str]:
        """The columns that a field is read from, best first."""
        table, product = self.table, self.table.columns.product
        if field in PRIVACY_FIELDS or (product and field in product.first_filled):
            return table.columns.present(field, table.header)
        return table.long.get(field) or ([self.found[field]] if self.has(field) else [])

    def with_texts(self, **columns: pl.Expr) -> "Fields":
        return replace(self, texts=self.texts.with_columns(**columns))

    def require(self, what: str, *fields: str) -> None:
        if not self.has(*fields):
            raise MissingColumn(self.table, what, fields[0])


def fields_of(table: Table) -> Fields:
    rows, columns = table.rows(), table.columns
    found = columns.match(rows.columns, replies=table.role in ("answers", "comments"))
    found = {field: k for field, k in found.items() if field not in LONG_FIELDS}
    fields = Fields(table, found | {field: keys[0] for field, keys in table.long.items()}, rows)
    short = {f: _text(rows, f, fields.keys_of(f)) for f in SPELLINGS if f not in LONG_FIELDS}
    if columns.product and columns.product.statuses:
        short["status"] = values.identifier(short["status"]).replace(columns.product.statuses)
    not_of_replies = [k for k in rows.columns if not k.startswith(REPLY_WORDS)]
    of_questions = privacy(not_of_replies, columns, short["status"])
    texts = rows.select(
        *PLACE,
        *((pl.col(n) if n in rows else pl.lit(None)).cast(pl.Int64).alias(n) for n in _LONG_PARTS),
        **short,
        **privacy(rows.columns, columns, short["status"]),
        **{f"question_{name}": mark for name, mark in of_questions.items()},
    )
    for field in ("title", "tags", "author_name"):
        if values.escaping(texts[field]) == {"entities"}:
            texts = texts.with_columns(values.unescaped(texts[field]))
    return replace(fields, texts=texts)


def typed(fields: Fields, tolerated: float = TOLERATED_SHARE) -> pl.DataFrame:
    texts, column = fields.texts, pl.col
    _refuse_rounded_ids(texts)
    times, tags = _times(fields, tolerated), tag_list(column("tags"))
    for field in _PEOPLE:
        texts = _with_person(texts, field, fields.is_id(field))
    tags = pl.when(tags.list.len() > 0).then(tags).otherwise(tag_list("|" + column("category")))
    texts = with_per_value(texts, tags.alias("tags"))
    return texts.with_columns(
        *times,
        *(values.identifier(column(field)).alias(field) for field in _IDS),
        kind=values.identifier(column("kind")).str.to_lowercase(),
        position=values.whole_number(column("position")),
        score=values.whole_number(column("score")),
        pinned=values.flag(column("pinned")) if fields.has("pinned") else None,
        is_answered=values.flag(column("answered")),
        accepted=values.flag(column("accepted")),
        closed=values.flag(column("closed")),
        url=pl.when(column("url").str.contains(r"^https?://\S+$")).then("url"),
        escaped=fields.table.escaping == {"entities"},
    )


def _text(rows: pl.DataFrame, field: str, keys: list[str]) -> pl.Expr:
    if keys and rows.schema[keys[0]] == pl.Datetime:
        return pl.col(keys[0])
    clean = values.prose if field == "title" else values.cell
    return pl.coalesce(clean(pl.col(k)) for k in keys) if keys else pl.lit(None, pl.String)


def _with_person(rows: pl.DataFrame, field: str, is_id: bool) -> pl.DataFrame:
    """Their id, name and handle. What stands for the id may be a name, and one word a handle."""
    own, name, handle = (pl.col(field + part) for part in ("", "_name", "_handle"))
    is_one_word = ~own.str.contains(" ")
    implied = values.name_in(pl.when(~is_one_word).then(own) if is_id else own)
    return with_per_value(
        rows,
        values.person(own).alias(field),
        values.name_in(name).fill_null(implied).alias(f"{field}_name"),
        handle.fill_null(pl.when(is_one_word).then(implied)),
    ).with_columns(pl.lit(is_id).alias(f"{field}_is_id"))


def _times(fields: Fields, tolerated: float) -> list[pl.Series]:
    created, clock, answered = map(pl.col, ("created", "clock", "answered"))
    texts = fields.texts.with_columns(
        answered=pl.when(values.flag(answered), answered.str.contains(r"\d\d")).then(answered)
    )
    if fields.has("clock") and texts.schema["created"] == pl.String:
        apart = ~created.str.contains(":") & clock.str.contains(r"^\d\d?:\d\d")
        texts = texts.with_columns(pl.when(apart).then(created + " " + clock).otherwise(created))
    times = read_times(texts.select(_TIMES), fields.table.columns.settings, fields.table.name)
    is_post = pl.coalesce("id", "thread", "parent").is_not_null()  # and not a row of totals
    dates_answers = fields.has("answerer") or not fields.has("created")
    for field in ("created", "answered") if dates_answers else ("created",):
        refuse_unread_times(texts, times[field], is_post, tolerated)
    return times.get_columns()


def _refuse_rounded_ids(texts: pl.DataFrame) -> None:
    for field in (*_IDS, *_PEOPLE):
        if len(rounded := texts.filter(pl.col(field).str.contains(r"^\d([.,]\d+)?[eE]\+\d+$"))):
            raise WhoknowsError(
                f"{place_of(rounded)}: the id {rounded[field][0]} was rounded by a spreadsheet, "
                "so it may stand for several. Export the table again with ids as text."
            )
