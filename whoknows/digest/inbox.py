"""The questions that one person was sent, as their own page lists them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from whoknows.digest.messages import why
from whoknows.history import rows_of
from whoknows.serving.advisor import Advisor
from whoknows.storage.asked import Record, Reply

SHOWN_FOR = timedelta(days=14)
MOST_SHOWN = 50
SETTLED_SHOWN = 5  # of those that need no more help


@dataclass(frozen=True)
class Request:
    id: str
    title: str
    url: str | None
    created: datetime
    excerpt: str
    why: str
    reply: Reply | None
    is_open: bool
    taken_by_another: bool


def requests_to(advisor: Advisor, user_id: str, now: datetime) -> list[Request]:
    """Those that still need help come first, and then the newest. A withdrawn one is left out."""
    catalogue, asks = advisor.catalogue, Record(advisor.home).asks()
    people = catalogue.people["id"]
    own = asks.filter(pl.col("at") > now - SHOWN_FOR, user_id=user_id).reverse().head(MOST_SHOWN)
    rows = rows_of(own["question_id"], catalogue.texts["id"])
    own, rows = own.filter(rows >= 0), rows[rows >= 0]
    if (person := people.index_of(user_id)) is None or not len(rows):
        return []
    texts = catalogue.texts.select("id", "title", "url", "created", "excerpt")[rows]
    experts = advisor.explain(rows, np.full(len(rows), person), own["chance"].to_numpy())
    taken = set(asks.filter(pl.col("user_id") != user_id, reply="taken")["question_id"])
    days = (now - min(texts["created"])).days + 1
    is_open = np.isin(rows, advisor.open_rows(days, now=now))
    requests = [
        Request(
            **facts,
            why=why(expert),
            reply=reply,
            is_open=bool(still_open),
            taken_by_another=facts["id"] in taken,
        )
        for facts, expert, reply, still_open in zip(
            texts.to_dicts(), experts, own["reply"], is_open, strict=True
        )
    ]
    settled = [request for request in requests if not request.is_open]
    return [request for request in requests if request.is_open] + settled[:SETTLED_SHOWN]
