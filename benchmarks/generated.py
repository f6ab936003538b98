"""Large made-up communities, as an export and as a live service."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from tests.servers.stackexchange import StackExchange
from whoknows.sources.synthetic import DAYS, START, Synthetic

QUESTIONS_PER_PERSON = 19  # a few never answer, so a million questions have 50,000 answerers
LAST_DAY = START + timedelta(days=DAYS - 1)


def write_export(questions: int, folder: Path, until: datetime | None = None) -> None:
    """As Spark would write it: a folder of Parquet parts for each table."""
    batches = Synthetic(questions, questions // QUESTIONS_PER_PERSON).batches()
    for number, batch in enumerate(batches):
        for name in ("questions", "answers", "people"):
            rows = getattr(batch, name)
            if until and name != "people":
                rows = rows.filter(pl.col("created") < until)
            if len(rows):
                rows.write_parquet(folder / name / f"part-{number:05}.parquet", mkdir=True)


class Site(StackExchange):
    """An export as the Stack Exchange API. The tests' own server reads all posts at each call."""

    def show(self, export: Path) -> None:
        def posts(name: str) -> pl.DataFrame:
            rows = pl.read_parquet(export / name / "*.parquet")
            return rows.with_columns(
                pl.col("^(question_)?id$").cast(int), pl.col("created").dt.epoch("s")
            )

        self.replies = posts("answers").sort("question_id", "id")
        latest = self.replies.group_by(id="question_id").agg(active=pl.col("created").max())
        self.threads = (
            posts("questions")
            .join(latest, on="id", how="left")
            .with_columns(active=pl.max_horizontal("created", "active"))
            .sort("active", "id")
        )
        self.active, self.replied_to = (
            self.threads["active"].to_numpy(),
            self.replies["question_id"].to_numpy(),
        )
        self.quota = 10**9

    def _select(self, call, ids, answers):
        assert not answers and call.get("sort", "activity") == "activity"
        if ids:
            return self.threads["id"].is_in(list(ids)).arg_true().to_list()
        start = np.searchsorted(self.active, int(call.get("min", 0)))
        rows = range(start, np.searchsorted(self.active, int(call.get("max", 2**40)), "right"))
        return rows if call.get("order") == "asc" else rows[::-1]

    def _shown(self, call, item, kind=None):
        def post(row: dict, owner: str) -> dict:
            made = self._item(question["id"], row["created"], row[owner] and int(row[owner]) + 1)
            return made | {"body": row["body"]}

        question = self.threads.row(item, named=True)
        start, stop = np.searchsorted(self.replied_to, [question["id"], question["id"] + 1])
        replies = (self.replies.row(int(at), named=True) for at in range(start, stop))
        answers = [post(row, "author_id") | {"answer_id": row["id"]} for row in replies]
        return post(question, "asker_id") | {
            "title": question["title"],
            "tags": question["tags"],
            "last_activity_date": question["active"],
            "answer_count": len(answers),
            "answers": answers,
        }
