"""The posts, comments, users and votes of a Stack Exchange dump."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import polars as pl

from whoknows.community import COMMENTS, conform
from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources import values
from whoknows.sources.ahead import one_ahead
from whoknows.sources.batch import Batch
from whoknows.sources.dates import read_times
from whoknows.sources.dumps.xml_rows import xml_rows
from whoknows.sources.members import Member
from whoknows.sources.posts import DELETED, POST_TYPES, UNFIT, people_batch, post_batch, vote_batch
from whoknows.sources.skipped import Skipped
from whoknows.sources.spill import Spill
from whoknows.sources.tags import tag_list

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
        "DeletionDate": "deleted",
    },
    "comments": {
        "Id": "id",
        "PostId": "post_id",
        "UserId": "author_id",
        "CreationDate": "created",
        "Text": "body",
    },
    "users": {"Id": "id", "DisplayName": "name"},
    "votes": {"PostId": "post_id", "VoteTypeId": "kind", "CreationDate": "at"},
}

_THREADS = pl.Schema({"post_id": pl.String(), "question_id": pl.String()})
_UNPLACED = pl.Schema({**COMMENTS, "post_id": pl.String()})


class Dump:
    """Reads the XML files of one dump, in any order. Close it to clear the disk."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}  # the file that each table came from
        self._scratch = tempfile.TemporaryDirectory(prefix="whoknows-")
        # A comment names its post and not its question, and archives hold the comments first.
        self._comments = Spill(Path(self._scratch.name, "comments"), _UNPLACED)
        self._threads = Spill(Path(self._scratch.name, "threads"), _THREADS)

    def close(self) -> None:
        self._scratch.cleanup()

    def read(self, member: Member) -> Iterator[Batch]:
        # Another thread parses the next batch while this one is made into columns and stored.
        with closing(one_ahead(xml_rows(member, ATTRIBUTES))) as batches:
            for table, rows in batches:
                if self.files.setdefault(table, member.name) != member.name:
                    raise WhoknowsError(
                        f"{self.files[table]} and {member.name} belong to two dumps, whose ids "
                        "would be mixed up. Give one of them."
                    )
                yield from self._batches(table, rows.rename(ATTRIBUTES[table]), member)

    def comments(self) -> Iterator[Batch]:
        """Once every file is read: the comments on the posts that stay."""
        if "comments" in self.files:
            comments = self._comments.scan().drop("question_id")
            placed = comments.join(self._threads.scan(), on="post_id", maintain_order="left")
            for rows in placed.collect_batches():
                yield Batch(comments=conform(rows, COMMENTS))

    def _batches(self, table: str, rows: pl.DataFrame, member: Member) -> Iterator[Batch]:
        if table == "posts":
            batch = _posts(_with_times(rows, member, "created", "updated"))
            questions = batch.questions.select(post_id="id", question_id="id")
            answers = batch.answers.select(post_id="id", question_id="question_id")
            self._threads.append(pl.concat([questions, answers]))
            yield batch
        elif table == "comments":
            rows = _with_times(rows, member, "created").with_columns(_person("author_id"))
            self._comments.append(conform(rows, _UNPLACED).drop_nulls(["id", "created"]))
        elif table == "votes":
            yield vote_batch(_with_times(rows, member, "at"))
        else:
            # A mention there is the name without its spaces.
            yield people_batch(rows.with_columns(handle=pl.col("name").str.replace_all(" ", "")))


def _person(column: str) -> pl.Expr:
    """Negative ids are the site's own accounts."""
    return pl.when(pl.col(column).cast(pl.Int64, strict=False) >= 0).then(column)


def _with_times(rows: pl.DataFrame, member: Member, *columns: str) -> pl.DataFrame:
    in_utc = SourceSettings()  # whatever the settings say of tables
    return rows.with_columns(read_times(rows.select(columns), in_utc, member.name))


def _posts(rows: pl.DataFrame) -> Batch:
    skipped = Skipped()
    posts = rows.with_columns(
        pl.col("kind").replace_strict(POST_TYPES, default="other"),
        pl.col("closed").is_not_null(),
        pl.col("score").cast(pl.Int64, strict=False),
        _person("author"),
        title=values.prose(pl.col("title")),
        body=values.prose(pl.col("body")),
        tags=tag_list(pl.col("tags")),
        left_out=pl.when(pl.col("deleted").is_not_null()).then(pl.lit(DELETED)),
        empty=pl.all_horizontal(pl.all().is_null()),
    ).with_columns(title=values.one_line(pl.col("title")))
    posts = skipped.sift(posts, {"empty row": pl.col("empty"), "no id": pl.col("id").is_null()})
    posts = skipped.sift_by(posts, UNFIT)
    return replace(post_batch(posts), skipped=skipped.counts, examples=skipped.examples)
