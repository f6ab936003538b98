"""How open questions are shared out."""

from pydantic import Field

from whoknows.settings.section import Section

CENTURY = 36_500  # days


class DigestSettings(Section):
    """How open questions are shared out."""

    open_days: float = Field(
        14,
        gt=0,
        le=CENTURY,
        description="Unanswered questions are offered if asked within this many days of the "
        "newest post.",
    )
    per_person: int = Field(
        5, ge=1, le=1000, description="The most questions that one person is sent in a period."
    )
    period_days: float = Field(
        1,
        ge=0,
        le=CENTURY,
        description="What a person was sent within this many days counts against their cap, "
        "however often digests go out.",
    )
    per_question: int = Field(
        3, ge=1, le=20, description="The most people asked about one question at a time."
    )
    escalate_days: float = Field(
        3,
        ge=0,
        le=CENTURY,
        description="A question still open this many days after someone was asked goes to "
        "someone new. A retagged one does so at once.",
    )
    active_days: float = Field(
        90,
        gt=0,
        le=CENTURY,
        description="People with no answer within this many days of the newest post are skipped.",
    )
