"""A file of questions to route."""

from contextlib import closing
from pathlib import Path

import polars as pl

from whoknows.community import QUESTIONS, conform
from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.export import Export
from whoknows.sources.exports.tables.fields import fields_of, typed
from whoknows.sources.exports.tables.table import Table
from whoknows.sources.members import members
from whoknows.sources.skipped import place_of

_TITLE = pl.col("title").fill_null("")


def read_questions(path: Path, settings: SourceSettings) -> pl.DataFrame:
    """Every row, in the file's order. A row that is not a question is an error, never dropped.

    A known format gives the questions that it would give as a history, oldest first.
    """
    with closing(Export(path, settings)) as export:
        with closing(members(path, settings, export.passed_over)) as files:
            for member in files:
                export.read(member)
        if any(log.size for log in export.logs):
            questions = [batch.questions for batch in export.batches()]
            return pl.concat(questions).sort("created", "id").with_columns(_TITLE)
        if export.archives:
            raise WhoknowsError(f"{export.archives[0]} is an archive inside another. Unpack it.")
        if export.skipped.counts["not a JSON object"]:
            raise WhoknowsError(
                f'{path} holds values that are not questions. Write each as {{"id": "1", '
                '"title": "How do I ...?"}.'
            )
        parts = [_questions(table, export) for table in export.tables if not table.is_nested]
    return pl.concat([QUESTIONS.to_frame(), *parts]).with_columns(_TITLE)


def _questions(table: Table, export: Export) -> pl.DataFrame:
    fields = fields_of(table)
    fields.require("the questions' ids", "id", "thread")
    fields.require("the questions' titles", "title", "body")
    rows = typed(fields, tolerated=0).with_columns(
        id=pl.coalesce("id", "thread"), asker_id=pl.coalesce("asker", "author")
    )
    faults = {
        "an id": pl.col("id").is_null(),
        "a title or a body": pl.col("title").is_null() & pl.col("body_slot").is_null(),
    }
    for what, lacks in faults.items():
        if len(faulty := rows.filter(lacks)):
            raise WhoknowsError(
                f"{place_of(faulty)}: the question needs {what}. Add it, or remove the row."
            )
    parts = list(export.bodies.joined_to(rows.with_row_index("row")))
    return conform(pl.concat(parts).sort("row"), QUESTIONS) if parts else QUESTIONS.to_frame()
