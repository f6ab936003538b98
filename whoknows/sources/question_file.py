"""A file of questions to route."""

from contextlib import closing
from pathlib import Path

import polars as pl

from whoknows.community import QUESTIONS, conform
from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.fields import fields_of, typed
from whoknows.sources.exports.reading import Tables
from whoknows.sources.exports.table import Table, with_bodies
from whoknows.sources.members import members


def read_questions(path: Path, settings: SourceSettings) -> pl.DataFrame:
    """Every row, in the file's order. A row that is not a question is an error, never dropped."""
    with closing(Tables(settings)) as tables, closing(members(path, settings)) as files:
        for member in files:
            tables.read(member)
        if tables.unopened:
            raise WhoknowsError(tables.unopened[0])
        if tables.skipped["not a JSON object"]:
            raise WhoknowsError(
                f'{path} holds values that are not questions. Write each as {{"id": "1", '
                '"title": "How do I ...?"}.'
            )
        parts = [_questions(table, tables) for table in tables if not table.is_nested]
    return pl.concat([QUESTIONS.to_frame(), *parts])


def _questions(table: Table, tables: Tables) -> pl.DataFrame:
    fields = fields_of(table, tables.columns)
    fields.require("the questions' ids", "id", "thread")
    fields.require("the questions' titles", "title", "body")
    rows = typed(fields, tables.settings, tolerated=0).with_columns(
        id=pl.coalesce("id", "thread"), asker_id=pl.coalesce("asker", "author")
    )
    faults = {
        "an id": pl.col("id").is_null(),
        "a title or a body": pl.col("title").is_null() & pl.col("body_slot").is_null(),
    }
    for what, lacks in faults.items():
        if len(faulty := rows.filter(lacks)):
            raise WhoknowsError(
                f"{faulty['place'][0]}: the question needs {what}. Add it, or remove the row."
            )
    texts = tables.bodies.spill.scan().collect()
    return conform(with_bodies(rows, texts).with_columns(pl.col("title").fill_null("")), QUESTIONS)
