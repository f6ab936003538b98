"""A table's columns as typed fields."""

from dataclasses import dataclass

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources import values
from whoknows.sources.dates import read_times, unreadable_time
from whoknows.sources.exports.columns import SPELLINGS, Columns
from whoknows.sources.exports.table import Table
from whoknows.sources.tags import tag_list

TOLERATED_SHARE = 0.01  # of unreadable times; more than that is a wrong column or spelling

_IDS = ("id", "thread", "parent", "accepted_answer_id")
_PEOPLE = ("author", "asker", "answerer")
_TIMES = ("created", "updated", "answered")
_CLOSED = ["closed", "solved", "resolved", "done", "completed", "fixed"]
_HIDDEN = ["deleted", "trash", "spam", "hidden", "draft", "private", "internal"]
_LONG_PARTS = ("body_slot", "body_hash", "answer_slot", "answer_hash")


class MissingColumn(WhoknowsError):
    def __init__(self, table: Table, what: str, field: str) -> None:
        names = ", ".join(name[:30] for name in list(table.header)[:30] if name.isprintable())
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

    def is_id(self, person: str) -> bool:
        return self.found.get(person, "").endswith(("id", "key"))

    def require(self, what: str, *fields: str) -> None:
        if not self.has(*fields):
            raise MissingColumn(self.table, what, fields[0])


def fields_of(table: Table, columns: Columns) -> Fields:
    rows = table.rows()
    found = columns.match(rows.columns, replies=table.role in ("answers", "comments"))
    short = [field for field in SPELLINGS if field not in ("body", "answer")]
    texts = rows.select(
        "place",
        *(_text(field, found.get(field)) for field in short),
        *((pl.col(n) if n in rows else pl.lit(None)).cast(pl.Int64).alias(n) for n in _LONG_PARTS),
    )
    found |= {field: field for field in ("body", "answer") if f"{field}_slot" in rows}
    for field in ("title", "tags", "author_name"):
        if values.escaping(texts[field]) == {"entities"}:
            texts = texts.with_columns(values.unescaped(texts[field]))
    return Fields(table, found, texts)


def typed(
    fields: Fields, settings: SourceSettings, tolerated: float = TOLERATED_SHARE
) -> pl.DataFrame:
    texts, column = fields.texts, pl.col
    _refuse_rounded_ids(texts)
    status, public = (column(field).str.to_lowercase() for field in ("status", "public"))
    gone = values.flag(column("deleted")) | values.flag(column("hidden")) | status.is_in(_HIDDEN)
    withheld = public.is_not_null() & (public.is_in(_HIDDEN) | ~values.flag(public))
    return texts.with_columns(
        *_times(fields, settings, tolerated),
        *(values.identifier(column(field)).alias(field) for field in _IDS),
        *(values.person(column(field)).alias(field) for field in _PEOPLE),
        *(_name(fields, field) for field in _PEOPLE),
        *(pl.lit(fields.is_id(field)).alias(f"{field}_is_id") for field in _PEOPLE),
        kind=values.identifier(column("kind")).str.to_lowercase(),
        position=values.whole_number(column("position")),
        score=values.whole_number(column("score")),
        tags=tag_list(column("tags") if fields.has("tags") else "|" + column("category")),
        is_answered=values.flag(column("answered")),
        accepted=values.flag(column("accepted")),
        closed=(values.flag(column("closed")) | status.is_in(_CLOSED)).fill_null(False),
        hidden=(gone | withheld).fill_null(False),
        url=pl.when(column("url").str.contains(r"^https?://\S+$")).then("url"),
        escaped=fields.table.escaping == {"entities"},
    )


def _text(field: str, column: str | None) -> pl.Expr:
    clean = values.prose if field == "title" else values.cell
    return (clean(pl.col(column)) if column else pl.lit(None, pl.String)).alias(field)


def _name(fields: Fields, field: str) -> pl.Expr:
    """The name beside a person's id, or else what stands for the id, if that is a name."""
    own = pl.lit(None, pl.String) if fields.is_id(field) else pl.col(field)
    beside = [f"{field}_name"] if fields.has(f"{field}_name") else []
    return values.name_in(pl.coalesce(*beside, own)).alias(f"{field}_name")


def _times(fields: Fields, settings: SourceSettings, tolerated: float) -> list[pl.Series]:
    created, clock, answered = map(pl.col, ("created", "clock", "answered"))
    apart = ~created.str.contains(":") & clock.str.contains(r"^\d\d?:\d\d")
    texts = fields.texts.with_columns(
        created=pl.when(apart).then(created + " " + clock).otherwise(created),
        answered=pl.when(values.flag(answered), answered.str.contains(r"\d\d")).then(answered),
    )
    times = read_times(texts.select(_TIMES), settings, fields.table.name)
    is_post = pl.coalesce("id", "thread", "parent").is_not_null()  # and not a row of totals
    dates_answers = fields.has("answerer") or not fields.has("created")
    for field in ("created", "answered") if dates_answers else ("created",):
        unread = texts.filter(is_post, texts[field].is_not_null(), times[field].is_null())
        if len(unread) > tolerated * len(texts):
            raise unreadable_time(unread["place"][0], unread[field][0])
    return times.get_columns()


def _refuse_rounded_ids(texts: pl.DataFrame) -> None:
    for field in (*_IDS, *_PEOPLE):
        if len(rounded := texts.filter(pl.col(field).str.contains(r"^\d([.,]\d+)?[eE]\+\d+$"))):
            raise WhoknowsError(
                f"{rounded['place'][0]}: the id {rounded[field][0]} was rounded by a spreadsheet, "
                "so it may stand for several. Export the table again with ids as text."
            )
