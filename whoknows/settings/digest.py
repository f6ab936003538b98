"""How open questions are shared out."""

from typing import Literal

from pydantic import Field

from whoknows.settings.live import Address
from whoknows.settings.section import Section

CENTURY = 36_500  # days
MOST_REQUESTS = 1000  # that any cap allows


class DigestSettings(Section):
    """How open questions are shared out."""

    open_days: float = Field(
        14, gt=0, le=CENTURY, description="A question is offered until it is this many days old."
    )
    ask_first: Literal["auto", "others", "best"] = Field(
        "auto",
        description="`others` turns to the regulars last. `best` goes to the best person at once. "
        "`auto` is `others` on a forum, and `best` on a tracker or a help desk.",
    )
    grace_hours: float | None = Field(
        None,
        ge=0,
        le=CENTURY,
        description="A question is left alone for this long. By default it follows how fast the "
        "community answers, and is 0 where the best person is asked first.",
    )
    widen_hours: float = Field(
        0.5,
        ge=0,
        le=CENTURY,
        description="One person is asked first, and one more each time this many hours pass.",
    )
    per_question: int = Field(
        3, ge=1, le=20, description="The most people asked about one question at a time."
    )
    escalate_days: float = Field(
        3,
        ge=0,
        le=CENTURY,
        description="A question still open this many days after someone was asked, or took it, "
        "goes to someone new. A retagged one does so at once.",
    )
    per_person: int = Field(
        5,
        ge=1,
        le=MOST_REQUESTS,
        description="The most questions that one person is sent in a period.",
    )
    period_days: float = Field(
        1, ge=0, le=CENTURY, description="The length of the period of `per_person`."
    )
    per_week: int = Field(
        20,
        ge=1,
        le=MOST_REQUESTS,
        description="The most questions that one person is sent in a week. Someone who seldom "
        "answers is sent fewer, and so are the regulars where others are asked first.",
    )
    gap_hours: float = Field(
        1, ge=0, le=CENTURY, description="The least time between two digests to one person."
    )
    active_days: float = Field(
        90, gt=0, le=CENTURY, description="People with no answer in this many days are skipped."
    )
    fresh_hours: float = Field(
        25,
        gt=0,
        le=CENTURY,
        description="Nothing is sent unless the source was read within this many hours.",
    )
    discourse_messages: bool = Field(
        False, description="On a Discourse forum, send digests as private messages."
    )
    github_mentions: bool = Field(
        False, description="On GitHub, ask by a mention in a comment on the question."
    )
    page_url: Address | None = Field(
        None,
        description="The address at which volunteers reach `whoknows serve`. With it, each "
        "private message links to that person's own page.",
    )
    link_days: float = Field(
        30, gt=0, le=CENTURY, description="A link to someone's own page works for this many days."
    )
    contact: str = Field(
        "the people who run this community",
        min_length=1,
        max_length=200,
        description="Whom people should tell to stop their messages, where they get no link. A "
        "mail address also serves for unsubscribing.",
    )
    holdout: float = Field(
        0,
        ge=0,
        lt=1,
        description="The share of questions, drawn at random, that is routed only after a delay, "
        "so that `whoknows impact` can measure what digests change.",
    )
    holdout_days: float = Field(3, gt=0, le=CENTURY, description="The length of that delay.")
