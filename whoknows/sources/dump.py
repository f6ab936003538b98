"""The XML tables of a Stack Exchange dump."""

from collections.abc import Iterator

import polars as pl
from lxml import etree

from whoknows.community import ANSWERS, PEOPLE, QUESTIONS, VOTES, conform
from whoknows.sources.archives import CHUNK, Member
from whoknows.sources.batch import Batch

ATTRS = {
    "posts": dict(
        Id="id",
        PostTypeId="kind",
        ParentId="question_id",
        OwnerUserId="author_id",
        CreationDate="created",
        LastEditDate="updated",
        Title="title",
        Body="body",
        Tags="tags",
        Score="score",
        AcceptedAnswerId="accepted_answer_id",
        ClosedDate="closed",
        DeletionDate="deleted",
    ),
    "users": dict(Id="id", DisplayName="name"),
    "votes": dict(PostId="post_id", VoteTypeId="kind", CreationDate="at"),
}


def read_dump(member: Member) -> Iterator[Batch]:
    rows = []
    root = []

    class Target:
        def start(self, tag, attributes):
            rows.append(attributes or {}) if root else root.append(tag)

        def close(self):
            pass

    def time(name):
        return pl.col(name).str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", time_zone="UTC")

    parser = etree.XMLParser(target=Target())
    while True:
        chunk = member.stream.read(8 * CHUNK)
        parser.feed(chunk) if chunk else parser.close()
        names = ATTRS[root[0]]
        frame = pl.from_dicts(rows, schema=dict.fromkeys(names, pl.String)).rename(names)
        rows.clear()
        if root[0] == "users":
            yield Batch(people=conform(frame, PEOPLE))
        elif root[0] == "votes":
            frame = frame.with_columns(
                pl.col("kind").replace_strict(
                    {"1": "accepted", "2": "up", "3": "down"}, default=None
                ),
                time("at") + pl.duration(days=1),
            )
            yield Batch(votes=conform(frame.drop_nulls(), VOTES))
        else:
            owner = pl.when(~pl.col("author_id").str.starts_with("-")).then("author_id")
            frame = frame.with_columns(
                time("created"),
                time("updated"),
                pl.col("closed").is_not_null(),
                pl.col("tags").str.extract_all(r"[^<>|]+"),
                author_id=owner,
                asker_id=owner,
            )
            yield Batch(
                conform(frame.filter(kind="1"), QUESTIONS), conform(frame.filter(kind="2"), ANSWERS)
            )
        if not chunk:
            return
