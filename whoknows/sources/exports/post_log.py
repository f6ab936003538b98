"""The posts that a known format reads, gathered into rows."""

from collections.abc import Iterable
from dataclasses import replace
from html import escape
from operator import attrgetter
from pathlib import PurePath
from typing import Any

import polars as pl

from whoknows.community import PEOPLE
from whoknows.sources import values
from whoknows.sources.dates import read_times, refuse_unread_times
from whoknows.sources.exports import rows
from whoknows.sources.exports.bodies import Bodies, in_place_of
from whoknows.sources.exports.format import Format, Person, Post
from whoknows.sources.exports.rows import BY_BOT, COMMENT, POSTS, RESOLVER, Gathered
from whoknows.sources.frames import with_constants, with_per_value
from whoknows.sources.posts import IS_QUESTION

_AS_GIVEN = (
    *("thread", "id", "created", "updated", "title", "body", "category", "pinned", "score", "url"),
    *("accepted", "closed", "status", "resolution", "left_out"),
)
_SCHEMA = {
    name: pl.String() if name in ("created", "updated", "body") else POSTS[name]
    for name in ("place", "kind", "trust", "author", "tags", *_AS_GIVEN)
}
_given = attrgetter(*_AS_GIVEN)


class PostLog:
    def __init__(self, reader: Format, bodies: Bodies) -> None:
        self.reader = reader
        self.files: list[str] = []
        self.size = 0
        self._bodies = bodies
        self._people: dict[str, Person] = {}
        self._frames: list[pl.DataFrame] = []
        self._rows: list[tuple[Any, ...]] = []
        self._characters = 0

    def read(self, file: PurePath, records: Iterable[tuple[str, Any]]) -> None:
        self.files.append(str(file))
        for place, record in records:
            for item in self.reader.read(file, record):
                if isinstance(item, Person):
                    self._meet(item)
                    continue
                self._add(place, item, COMMENT)
                for resolver in item.resolvers:
                    self._add(place, _resolving(item, resolver), RESOLVER)

    def gathered(self) -> Gathered:
        reader, people = self.reader, list(map(attrgetter(*PEOPLE), self._people.values()))
        posts = with_per_value(self._posts(), self._tidy(pl.col("author")).alias("author"))
        known = pl.DataFrame(people, PEOPLE, orient="row").with_columns(
            self._tidy(pl.col("id")).alias("id"),
            *(values.one_line(pl.col(c)).alias(c) for c in ("name", "handle")),
        )
        return Gathered(
            reader.name,
            posts,
            known,
            reader.links,
            reader.is_tracker,
            reader.has_resolvers,
            len(self.files),
            reader.tables[:1],
            list(reader.notes),
            with_words=self._with_words,
        )

    def _tidy(self, person: pl.Expr) -> pl.Expr:
        """A table may have been through a spreadsheet, and any file through an editor."""
        is_table = self.reader.filetype == "table"
        return values.person(values.cell(person)) if is_table else values.one_line(person)

    def _with_words(self, posts: pl.DataFrame) -> pl.DataFrame:
        """Products write a mention with the person's id, and the tables with their handle."""
        renamed = (p for p in self._people.values() if p.handle not in (None, p.id))
        handles = {
            f">@{person.id}</a>": f">@{escape(person.handle or '')}</a>" for person in renamed
        }
        body = pl.col("body")
        for step in (values.prose(body), self.reader.words(body, ~IS_QUESTION), values.prose(body)):
            posts = posts.with_columns(body=step)
        return posts.with_columns(body.str.replace_many(handles)) if handles else posts

    def _posts(self) -> pl.DataFrame:
        self._flush()
        texts, self._frames = pl.concat(self._frames), []
        times = read_times(texts.select("created", "updated"), self.reader.settings, self.files[0])
        is_post = pl.col("thread").is_not_null() & pl.col("left_out").is_null()
        refuse_unread_times(texts, times["created"], is_post)
        bots = [person.id for person in self._people.values() if person.is_bot]
        kind, by_bot = pl.col("kind"), pl.col("author").is_in(bots).fill_null(False)
        is_question = kind == "question"
        posts = texts.with_columns(
            *times,
            id=pl.when(is_question).then("thread").otherwise("id"),
            kind=kind.replace({"reply": "answer", "message": None}),
            author=pl.when(~by_bot).then("author"),
            left_out=pl.coalesce("left_out", pl.when(by_bot & ~is_question).then(pl.lit(BY_BOT))),
            version=pl.col("place").hash(),
            place=pl.when(pl.col("thread").is_null()).then("place"),  # ids name the others better
        )
        return self.reader.finish(rows.as_posts(posts))

    def _meet(self, person: Person) -> None:
        """Records say more or less of a person. What one leaves out, an earlier one may say."""
        known = self._people.setdefault(person.id, person)
        if known != person:
            self._people[person.id] = Person(
                person.id,
                person.name or known.name,
                person.handle or known.handle,
                person.url or known.url,
                person.is_bot or known.is_bot,
            )

    def _add(self, place: str, post: Post, trust: int) -> None:
        if post.author:
            self._meet(post.author)
        author, tags = post.author and post.author.id, list(dict.fromkeys(post.tags)) or None
        self._rows.append((place, post.kind, trust, author, tags, *_given(post)))
        self.size += 1
        self._characters += len(post.body or "") + 500  # the rest of a row weighs about that
        if self._characters > rows.BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        frame = pl.DataFrame(self._rows, _SCHEMA, orient="row")
        frame = frame.with_columns(
            pl.col("tags").fill_null([]), title=values.prose(pl.col("title"))
        )
        slots = in_place_of(frame["body"], self._bodies.put(frame["body"]), frame, "body")
        self._frames.append(with_constants(frame.drop("body").hstack(slots)))
        self._rows, self._characters = [], 0


def _resolving(ticket: Post, resolver: Person) -> Post:
    when = ticket.resolved or ticket.updated or ticket.created
    return replace(ticket, kind="reply", author=resolver, created=when, updated=None, body=None)
