"""What `whoknows inspect` says of a source."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from textwrap import shorten, wrap
from typing import Any

import polars as pl

from whoknows.sources.batch import Batch
from whoknows.sources.reading import DoubtfulReading, Reading, TableReading
from whoknows.storage.tables import Summary, Tables
from whoknows.text.markup import plain_text

WIDTH = 100
TABLES_SHOWN = 6
NAMES_SHOWN = 25  # of unread columns, and of states
REPLIES_SHOWN = 6
_RULES = {
    "resolver": "Whoever resolved a ticket answered it, and replies are comments.",
    "replies": "Those who replied to a ticket answered it, and not its assignee.",
}


@dataclass
class Inspection:
    """Watches a source's batches go by."""

    reading: Reading | None = None
    doubt: DoubtfulReading | None = None

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        try:
            for batch in batches:
                self.reading = batch.reading or self.reading
                yield batch
        except DoubtfulReading as doubt:
            self.doubt = doubt

    def as_json(self, summary: Summary, thread: dict[str, Any]) -> dict[str, Any]:
        reading, doubt = self.reading and asdict(self.reading), self.doubt and str(self.doubt)
        return {**vars(summary), "reading": reading, "thread": thread, "doubt": doubt}

    def lines(self, summary: Summary, thread: dict[str, Any]) -> Iterator[str]:
        for count in ("questions", "answers", "answerers", "comments"):
            yield f"{getattr(summary, count):>11,} {count}"
        for reason, number in summary.skipped.items():
            examples = summary.examples.get(reason, [])
            places = "; ".join([*examples, *["..."] * (number > len(examples))])
            yield f"{number:>11,} skipped: {reason}" + (f" ({places})" if examples else "")
        if self.reading:
            yield from _reading(self.reading, summary)
        yield from _thread(thread)
        for note in summary.notes:
            yield from ("", note)


def one_thread(tables: Tables) -> dict[str, Any]:
    """The latest question that has an answer, with its replies. If none has one, the latest."""
    answered = pl.col("id").is_in(
        tables.scan("answers").select("question_id").collect()[:, 0].implode()
    )
    questions = tables.scan("questions").select("id", "created", answered=answered).collect()
    chosen = questions.sort("answered", "created", "id")["id"][-1]
    question = tables.scan("questions").filter(id=chosen).collect()
    replies = [
        tables.scan(f"{kind}s")
        .filter(question_id=chosen)
        .select("author_id", "created", "body", kind=pl.lit(kind))
        for kind in ("answer", "comment")
    ]
    opening = question.select("created", "body", author_id="asker_id", kind=pl.lit("question"))
    posts = pl.concat([opening, pl.concat(replies).collect().sort("created")], how="diagonal")
    authors = tables.scan("people").filter(pl.col("id").is_in(posts["author_id"].implode()))
    names = dict(authors.select("id", "name").collect().rows())
    return {
        **question.select("id", "title", "tags", "url").row(0, named=True),
        "posts": [
            {
                "kind": post["kind"],
                "author": names.get(post["author_id"]) or post["author_id"],
                "created": post["created"].isoformat(timespec="seconds"),
                "text": shorten(text[: 10 * WIDTH], 2 * WIDTH, placeholder=" ..."),
            }
            for post, text in zip(posts.to_dicts(), plain_text(posts["body"]), strict=True)
        ],
    }


def _reading(reading: Reading, summary: Summary) -> Iterator[str]:
    files = f"{reading.files:,} file{'s' * (reading.files != 1)}"
    yield from ("", f"Format: {reading.format}, in {files}. It is taken for a {summary.kind}.")
    for table in reading.tables[:TABLES_SHOWN]:
        yield from _table(table)
    if len(reading.tables) > TABLES_SHOWN:
        yield f"There are {len(reading.tables) - TABLES_SHOWN:,} more tables, which --json shows."
    if reading.answered_by:
        yield ""
        yield from wrap(f"Who answered: {_RULES[reading.answered_by]} {reading.why}", WIDTH)
        for outcome, counts in reading.states.items():
            yield from _listed(
                outcome, [f"{state} ({count:,})" for state, count in counts.items()], 26
            )
        yield "To count other states as resolved, list them all in the setting source.resolved."
        if reading.answered_by == "resolver" and summary.comments:
            yield "To count replies as the answers, set source.answered_by=replies."
        elif reading.answered_by == "replies" and "resolved" in reading.states:
            yield "To count resolvers as those who answered, set source.answered_by=resolver."


def _table(table: TableReading) -> Iterator[str]:
    yield from ("", f"{table.name}: {table.layout}")
    for field, columns in table.columns.items():
        yield from _listed(field, columns)
    yield from _listed("(not read)", table.unread)


def _listed(label: str, names: list[str], indent: int = 20) -> list[str]:
    more = [f"and {len(names) - NAMES_SHOWN:,} more"] * (len(names) > NAMES_SHOWN)
    start, rest = f"  {label:<{indent}}", " " * (indent + 2)
    listed = ", ".join(names[:NAMES_SHOWN] + more)
    return wrap(listed, WIDTH, initial_indent=start, subsequent_indent=rest)


def _thread(thread: dict[str, Any]) -> Iterator[str]:
    tags = f" [{', '.join(thread['tags'])}]" if thread["tags"] else ""
    yield from (
        "",
        f"One thread, with the id {thread['id']}:",
        f"  {thread['title'] or '(no title)'}{tags}",
    )
    if thread["url"]:
        yield f"  {thread['url']}"
    posts = thread["posts"]
    answer = next((post for post in posts if post["kind"] == "answer"), None)
    shown = [post for number, post in enumerate(posts) if number <= REPLIES_SHOWN or post is answer]
    for post in shown:
        when, who = post["created"][:16].replace("T", " "), post["author"] or "nobody"
        line = f"{when} {post['kind']} by {who}" + (f": {post['text']}" if post["text"] else "")
        yield "  " + shorten(line, WIDTH - 2, placeholder=" ...")
    if len(posts) > len(shown):
        yield f"  ({len(posts) - len(shown):,} more replies)"
