"""Freshdesk's tickets: its CSV or Excel export, and the replies of its API."""

from whoknows.sources.exports.format import TableFormat
from whoknows.sources.links import Links

FORMAT = TableFormat(
    "Freshdesk",
    signs=[
        "Ticket ID, Subject, Agent, Created time",
        "Ticket ID, Agent, Group, Created time, Resolved time",
        "subject, requester_id, responder_id",
    ],
    columns={
        "title": "Subject",  # `Title` is the contact's job
        "body": "description_text, Description",
        "asker": "requester_id, Contact ID, Requester Email, Email, Requester Name, Full name",
        "asker_name": "Requester Name, Full name",
        "answerer": "responder_id, Agent",
        "answerer_name": "Agent, responder_name",
        "updated": "updated_at, Last update time",
        "answered": "Resolved time, stats.resolved_at, Closed time, stats.closed_at",
        "category": "Group, group_name",
    },
    first_filled=["answered"],
    statuses={"2": "Open", "3": "Pending", "4": "Resolved", "5": "Closed"},
    links=Links("/a/tickets/{id}"),
)
