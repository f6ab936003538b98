"""A small forum that a test writes post by post."""

from datetime import UTC, datetime, timedelta

import polars as pl

from tests.communities import encode
from whoknows.community import SCHEMAS, Community, conform
from whoknows.serving.cataloguing import build_catalogue
from whoknows.settings import Settings

START = datetime(2024, 1, 1, tzinfo=UTC)
SETTINGS = Settings(lda={"topics": 3, "passes": 2})
SUBJECTS = {"kiln": "cone firing", "glaze": "crackle dipping", "wheel": "pedal bearing"}


def day(number):
    return START + timedelta(days=number)


class Forum:
    """It starts with 30 answered questions, in its first three days."""

    def __init__(self, marks_solutions=False):
        self.rows = {name: [] for name in SCHEMAS}
        for number in range(30):
            tag, words = list(SUBJECTS.items())[number % 3]
            id_ = self.ask(f"old{number}", number / 10, f"Why does {tag} {words} fail?", tags=[tag])
            self.answer(id_, number / 10, f"{tag}-expert", accepted=marks_solutions)

    def ask(self, id_, at, title="Why does my kiln cone fail?", **more):
        row = {"id": id_, "created": day(at), "title": title, "asker_id": "ann", "tags": []}
        self.rows["questions"].append(row | more)
        return id_

    def answer(self, question, at, author, body="Turn it off and on.", accepted=False, **more):
        id_ = self._reply("answers", question, at, author, body, more)
        if accepted:
            next(q for q in self.rows["questions"] if q["id"] == question)["accepted_answer_id"] = (
                id_
            )

    def comment(self, question, at, author, body):
        self._reply("comments", question, at, author, body, {})

    def community(self):
        tables = {
            name: conform(pl.DataFrame(rows, infer_schema_length=None), SCHEMAS[name])
            for name, rows in self.rows.items()
            if rows
        }
        ordered = {n: t.sort("created", "id") for n, t in tables.items() if "created" in t.columns}
        return Community(**tables | ordered)

    def catalogue(self, kind="forum"):
        community = self.community()
        return build_catalogue(community, *encode(community, SETTINGS), kind)

    def _reply(self, table, question, at, author, body, more):
        id_ = f"{table}{len(self.rows[table])}"
        row = {"id": id_, "question_id": question, "created": day(at), "author_id": author}
        self.rows[table].append(row | {"body": body} | more)
        return id_
