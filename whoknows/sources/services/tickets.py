"""A tracker's threads are stored with both their replies and their resolvers.

Which of the two answered depends on the whole history and on a setting, so it is settled only
when they are read.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from whoknows.sources.services.threads import Post, Row, Thread


def as_ticket(thread: Thread, resolved: datetime | None, assignees: Iterable[Row]) -> Thread:
    """The assignees of a ticket that is not resolved have not answered it."""
    if resolved is None:
        return replace(thread, ticket={"resolved": False, "resolvers": [], "people": []})
    people = sorted(assignees, key=lambda person: person["id"])
    posts = [Post(f"{thread.id}.{p['id']}", p, resolved, None, None, None) for p in people]
    resolvers = [p.row(question_id=thread.id, author_id=p.author_id, by_bot=False) for p in posts]
    return replace(thread, ticket={"resolved": True, "resolvers": resolvers, "people": people})


def ticket_counts(thread: Thread) -> dict[str, int]:
    """Its share in each field of `answering.TicketCounts`."""
    if not thread.ticket:
        return {}
    return {
        "tickets": 1,
        "resolved": int(thread.ticket["resolved"]),
        "named": int(bool(thread.ticket["resolvers"])),
        "replied": int(bool(thread.answers)),
    }


def answered_by_resolvers(thread: Thread) -> Thread:
    if not thread.ticket:
        return thread
    return replace(
        thread,
        answers=thread.ticket["resolvers"],
        comments=thread.comments + thread.answers,
        people=thread.people + thread.ticket["people"],
    )
