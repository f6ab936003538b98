"""The router and its replay."""

from pydantic import Field

from whoknows.settings.section import Section


class RouterSettings(Section):
    shortlist: int = Field(
        100, ge=10, le=1000, description="People that the ranker weighs for each question."
    )
    questions: int = Field(
        20_000, ge=100, description="The ranker learns from this many questions, the latest."
    )


class ReplaySettings(Section):
    share: float = Field(
        0.2, gt=0, lt=1, description="Share of the questions, the latest, that are replayed."
    )
    max_questions: int = Field(
        40_000, ge=100, description="Above this many, a seeded sample of up to 10,000 is replayed."
    )
