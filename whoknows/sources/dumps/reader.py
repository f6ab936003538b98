"""The posts, users and votes of a Stack Exchange dump."""

from collections import Counter
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources import values
from whoknows.sources.batch import Batch
from whoknows.sources.dates import read_times
from whoknows.sources.dumps.xml_rows import xml_rows
from whoknows.sources.members import Member
from whoknows.sources.posts import POST_TYPES, UNFIT, people_batch, post_batch, sift, vote_batch
from whoknows.work import Item

ATTRIBUTES = {
    "posts": {
        "Id": "id",
        "PostTypeId": "kind",
        "ParentId": "question_id",
        "OwnerUserId": "author",
        "CreationDate": "created",
        "LastEditDate": "updated",
        "Title": "title",
        "Body": "body",
        "Tags": "tags",
        "Score": "score",
        "AcceptedAnswerId": "accepted_answer_id",
        "ClosedDate": "closed",
        "DeletionDate": "hidden",
    },
    "users": {"Id": "id", "DisplayName": "name"},
    "votes": {"PostId": "post_id", "VoteTypeId": "kind", "CreationDate": "at"},
}


class Dump:
    """Reads the XML files of one dump, in any order."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}  # the file that each table came from

    def read(self, member: Member) -> Iterator[Batch]:
        with closing(_one_ahead(xml_rows(member, ATTRIBUTES))) as batches:
            for table, rows in batches:
                if self.files.setdefault(table, member.name) != member.name:
                    raise WhoknowsError(
                        f"{self.files[table]} and {member.name} belong to two dumps, whose ids "
                        "would be mixed up. Give one of them."
                    )
                yield _batch(table, rows.rename(ATTRIBUTES[table]), member)


def _batch(table: str, rows: pl.DataFrame, member: Member) -> Batch:
    if table == "posts":
        return _posts(_with_times(rows, member, "created", "updated"))
    if table == "votes":
        return vote_batch(_with_times(rows, member, "at"))
    return people_batch(rows)


def _one_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Another thread parses the next batch while this one is made into columns and stored."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def _with_times(rows: pl.DataFrame, member: Member, *columns: str) -> pl.DataFrame:
    in_utc = SourceSettings()  # whatever the settings say of tables
    return rows.with_columns(read_times(rows.select(columns), in_utc, member.name))


def _posts(rows: pl.DataFrame) -> Batch:
    skipped: Counter[str] = Counter()
    posts = rows.with_columns(
        pl.col("kind").replace_strict(POST_TYPES, default="other"),
        pl.col("closed", "hidden").is_not_null(),
        pl.col("score").cast(pl.Int64, strict=False),
        author=pl.when(pl.col("author").cast(pl.Int64, strict=False) >= 0).then("author"),
        title=values.prose(pl.col("title")),
        body=values.prose(pl.col("body")),
        tags=pl.col("tags").fill_null("").str.extract_all("[^<>|]+"),
        empty=pl.all_horizontal(pl.all().is_null()),
    )
    posts = sift(posts, {"empty row": pl.col("empty"), **UNFIT}, skipped)
    return replace(post_batch(posts), skipped=skipped)
