"""Links to questions and people, made from the site's address."""

from dataclasses import dataclass, replace

import polars as pl

from whoknows.sources.batch import Batch

ID = "{id}"
_NOT_IN_A_PATH = {character: f"%{ord(character):02X}" for character in '%/\\?#&+"<> '}


@dataclass(frozen=True)
class Links:
    """Where a product keeps a question and a person, below its site's address."""

    question: str | None = None
    person: str | None = None

    def added_to(self, batch: Batch, url: str | None) -> Batch:
        """A row's own link stays, unless the `url` is itself a pattern for questions' links."""
        if url is None:
            return batch
        if ID in url:
            return replace(batch, questions=batch.questions.with_columns(url=filled(url)))

        def linked(rows: pl.DataFrame, path: str | None) -> pl.DataFrame:
            own = pl.col("url")
            return rows.with_columns(own.fill_null(filled(url.rstrip("/") + path)) if path else own)

        questions, people = (
            linked(batch.questions, self.question),
            linked(batch.people, self.person),
        )
        return replace(batch, questions=questions, people=people)


STACK_EXCHANGE = Links("/q/{id}", "/users/{id}")


def filled(pattern: str) -> pl.Expr:
    before, _, after = pattern.partition(ID)
    return before + pl.col("id").str.replace_many(_NOT_IN_A_PATH) + after
