"""The posts, users and votes of a Stack Exchange dump."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources import values
from whoknows.sources.archives import Member
from whoknows.sources.batch import Batch
from whoknows.sources.dates import read_times
from whoknows.sources.posts import POST_TYPES, UNFIT, people_batch, post_batch, sift, vote_batch
from whoknows.sources.xml_rows import not_a_dump, xml_rows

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
        for table, rows in xml_rows(member):
            self._claim(table, member.name)
            names = ATTRIBUTES[table]
            frame = pl.from_dicts(rows, dict.fromkeys(names, pl.String)).rename(names)  # type: ignore[arg-type]
            frame = frame.select(values.prose(pl.col(name)) for name in frame.columns)
            if table == "posts":
                yield _posts(_with_times(frame, member, "created", "updated"))
            elif table == "votes":
                yield vote_batch(_with_times(frame, member, "at"))
            else:
                yield people_batch(frame)

    def _claim(self, table: str, name: str) -> None:
        if table not in ATTRIBUTES:
            raise not_a_dump(name, f"its root is <{table[:40]}>, not <posts>")
        if self.files.setdefault(table, name) != name:
            raise WhoknowsError(
                f"{self.files[table]} and {name} belong to two dumps, whose ids would be mixed "
                "up. Give one of them."
            )


def _with_times(rows: pl.DataFrame, member: Member, *columns: str) -> pl.DataFrame:
    in_utc = SourceSettings()  # whatever the settings say of tables
    return rows.with_columns(read_times(rows.select(columns), in_utc, member.name))


def _posts(rows: pl.DataFrame) -> Batch:
    skipped: Counter[str] = Counter()
    rows = sift(rows, {"empty row": pl.all_horizontal(pl.all().is_null())}, skipped)
    posts = rows.with_columns(
        pl.col("kind").replace_strict(POST_TYPES, default="other"),
        pl.col("closed", "hidden").is_not_null(),
        pl.col("score").cast(pl.Int64, strict=False),
        author=values.owner(pl.col("author")),
        tags=values.tag_list(pl.col("tags")),
    )
    return replace(post_batch(sift(posts, UNFIT, skipped)), skipped=skipped)
