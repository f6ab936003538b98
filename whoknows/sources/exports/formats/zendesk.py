"""Zendesk's tickets: the CSV of a view or an account, the full JSON export, and its API."""

from whoknows.sources.exports.format import TableFormat
from whoknows.sources.links import Links

FORMAT = TableFormat(
    "Zendesk",
    signs=[
        "Id, Subject, Assignee, Solved at",
        "ID, Subject, Requester, Requested",
        "id, subject, submitter_id, assignee_id",
        "id, raw_subject",
    ],
    columns={
        "title": "Subject",
        "asker": "requester_id, Requester",
        "answerer": "assignee_id, Assignee",
        "created": "created_at, Requested, Request date",
        "answered": "Solved at, dates.solved_at, metric_set.solved_at, Solved, Solved date",
        "status": "Status category, Status, Ticket status",
        "category": "group.name, Group",
        "url": "",  # it leads to the API
    },
    first_filled=["answered"],
    statuses={"hold": "On hold"},
    links=Links("/agent/tickets/{id}"),
)
