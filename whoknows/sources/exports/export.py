"""A community from the files of one export."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import Any

import polars as pl

from whoknows.community import PEOPLE, conform
from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.batch import Batch
from whoknows.sources.exports.answering import Rule
from whoknows.sources.exports.bodies import Bodies
from whoknows.sources.exports.filetypes.opening import Document, documents, is_mail
from whoknows.sources.exports.filetypes.parquet import ParquetFile
from whoknows.sources.exports.formats import known_formats
from whoknows.sources.exports.linking import link
from whoknows.sources.exports.post_log import PostLog
from whoknows.sources.exports.rows import Gathered
from whoknows.sources.exports.tables.choosing import count_posts, gathered_from
from whoknows.sources.exports.tables.doubts import nameless_answers
from whoknows.sources.exports.tables.gathering import Tables
from whoknows.sources.frames import where
from whoknows.sources.links import ID
from whoknows.sources.members import Member
from whoknows.sources.names import ARCHIVE, COMPRESSED, PARQUET, file_format
from whoknows.sources.posts import people_batch, post_batch
from whoknows.sources.reading import DoubtfulReading, Reading, some_files
from whoknows.sources.skipped import Skipped

RECORDS_TRIED = 5  # to recognise a file by, as the first may be an odd one


class Export:
    """Gives each file to the format that knows it, or else to the general reader. Close it."""

    def __init__(self, source: Path, settings: SourceSettings, url: str | None = None) -> None:
        self.settings = settings
        self.skipped = Skipped()
        self.passed_over: list[str] = []  # files of a type that holds no posts
        self.archives: list[str] = []  # those inside another, which are not opened
        self._source = source
        self._url = url
        self._scratch = tempfile.TemporaryDirectory(prefix="whoknows-")
        self.bodies = Bodies(Path(self._scratch.name, "bodies"))
        readers, declared = known_formats()
        site = url.rstrip("/") if url and ID not in url else None
        self.logs = [PostLog(reader(settings, site), self.bodies) for reader in readers]
        self.tables = Tables(settings, declared, self.bodies, self.skipped)

    def close(self) -> None:
        self._scratch.cleanup()

    def read(self, member: Member) -> None:
        form = file_format(member.name)
        if ARCHIVE.search(member.name):
            self.archives.append(member.name)
        elif form in PARQUET:
            self.tables.read_parquet(ParquetFile(member, Path(self._scratch.name)))
        elif form == "txt" and member.name != str(self._source) and not is_mail(member):
            self.passed_over.append(member.name)
        else:
            for document in documents(member, self.settings, self.tables.count_known, self.skipped):
                self._read(document)

    def _gathered(self) -> Gathered:
        """What the format with the most posts has read. Ids of two products would be mixed up."""
        best = max(self.logs, key=lambda log: (log.size, len(log.files)))
        if not best.files and not list(self.tables):
            advice = " ".join(self._unread([])) or "It is empty."
            raise WhoknowsError(
                f"{self._source} holds no posts that can be read. {advice} Give a Stack Exchange "
                "dump, a mailbox, or an export as CSV, TSV, JSON, Parquet or a workbook."
            )
        is_known = best.size > count_posts(self.tables) or not list(self.tables)
        gathered = best.gathered() if is_known else gathered_from(self.tables)
        others = [file for log in self.logs if not (is_known and log is best) for file in log.files]
        if is_known and self.settings.columns and not gathered.tables:
            gathered.notes.append(f"source.columns has no effect on {gathered.format}.")
        if is_known:
            others += dict.fromkeys(file for table in self.tables for file in table.files)
        gathered.notes.extend(self._unread(others, gathered.format))
        return gathered

    def batches(self) -> Iterator[Batch]:
        """Only once, as it lets go of the rows that were read."""
        gathered = self._gathered()
        self.tables.clear()
        posts, rule = link(
            gathered.take_posts(), self.settings, gathered.has_resolvers, self.skipped
        )
        answers = where(posts, pl.col("kind") == "answer", "author")
        yield Batch(
            skipped=self.skipped.counts,
            examples=self.skipped.examples,
            kind="tracker" if gathered.is_tracker or rule.answered_by == "resolver" else "forum",
            notes=(*gathered.notes, *([] if len(answers) else [_no_answers(gathered, rule)])),
            reading=Reading(
                gathered.format,
                gathered.files,
                gathered.tables,
                rule.answered_by,
                rule.why,
                rule.states,
            ),
        )
        people = _people(posts, gathered.people)
        for batch in (*gathered.votes, people_batch(people)):
            yield gathered.links.added_to(batch, self._url)
        for rows in self.bodies.joined_to(posts):
            batch = post_batch(gathered.with_words(rows))
            yield gathered.links.added_to(batch, self._url)
        nameless = answers["author"].null_count() + rule.unnamed
        total = len(answers) + rule.unnamed
        if doubts := [
            *gathered.doubts,
            *nameless_answers(nameless, total, gathered.guessed_authors),
        ]:
            raise DoubtfulReading(" ".join(doubts[:3]))

    def _read(self, document: Document) -> None:
        head = list(islice(document.records, RECORDS_TRIED))
        whole = replace(document, records=chain(head, document.records))
        file = PurePath(COMPRESSED.sub("", document.name))
        firsts = [_record(document, item) for _, item in head]
        for log in self.logs:
            fits = log.reader.filetype == document.filetype
            if fits and any(log.reader.recognises(file, record) for record in firsts):
                log.read(file, self._records(whole))
                return
        if document.filetype != "mail":  # or else it is empty
            self.tables.read(whole)

    def _records(self, document: Document) -> Iterator[tuple[str, Any]]:
        for place, item in document.records:
            if document.filetype == "json" and not isinstance(item, dict):
                self.skipped.add("not a JSON object", place)
            else:
                yield place, _record(document, item)

    def _unread(self, others: list[str], format: str = "") -> list[str]:
        notes = {
            f"Left out, as they are no part of the export from {format}: {{}}.": others,
            "Not opened, as their type holds no posts: {}.": self.passed_over,
            "Not opened, as they are archives inside an archive: {}. Unpack them.": self.archives,
        }
        return [note.format(some_files(files)) for note, files in notes.items() if files]


def _record(document: Document, item: Any) -> Any:
    """A row becomes {column: cells}, as a name may repeat."""
    if document.filetype != "table":
        return item
    record: dict[str, list[str]] = {}
    for name, cell in zip(document.header, chain(item, iter(str, None)), strict=False):
        record.setdefault(name, []).append(cell)
    return record


def _people(posts: pl.DataFrame, listed: pl.DataFrame) -> pl.DataFrame:
    """Each person with the last that was said of them. Lists of people have the last word."""

    authors = posts.select(id="author", name="author_name", handle="author_handle")
    both = conform(authors, PEOPLE), listed
    people = pl.concat(rows.select("id") for rows in both).unique(maintain_order=True).drop_nulls()
    for field in ("name", "handle", "url"):
        said = pl.concat(where(rows, pl.col(field).is_not_null(), "id", field) for rows in both)
        people = people.join(said.unique("id", keep="last"), "id", "left", maintain_order="left")
    return people.with_columns(pl.col("name").fill_null(pl.col("handle")))


def _no_answers(gathered: Gathered, rule: Rule) -> str:
    if not gathered.has_resolvers:
        cure = (
            " If the tables hold some, name in source.columns the column that ties an answer to "
            "its question (thread or parent), or the one that says who answered (answerer)."
        )
        return "No answers were found." + cure * bool(gathered.tables)
    if "resolved" in rule.states:
        return (
            f"No answers were found. {rule.why} Export the tickets with their assignees or their "
            "comments, or name the column of those who resolved them in source.columns.answerer."
        )
    states = [state for counts in rule.states.values() for state in counts][:10]
    return (
        f"No answers were found, as no ticket is resolved. Their states are: {', '.join(states)}. "
        'If some of those mean resolved, list them, as in source.resolved=["Shipped"].'
    )
