"""ServiceNow's incidents and other tasks: a list saved as CSV, Excel or JSON, and its Table API."""

from whoknows.sources.exports.format import TableFormat
from whoknows.sources.links import Links


def _shown(*fields: str) -> str:
    """The API gives a reference as its name, its id, or both. The name is the better."""
    return ", ".join(f"{field}.display_value, {field}" for field in fields)


FORMAT = TableFormat(
    "ServiceNow",
    signs=[
        "number, short_description",
        "number, short_description.display_value",
        "number, incident_state",
    ],
    columns={
        "id": "number",
        "thread": "",
        "parent": "",
        "title": "short_description",
        "asker": _shown("caller_id", "Caller", "requested_for", "opened_by"),
        "asker_name": "",
        # Whoever closes a ticket is often not the one who resolved it.
        "answerer": _shown("resolved_by", "assigned_to", "closed_by"),
        "answerer_name": "",
        "created": "opened_at, Opened, sys_created_on, Created",
        "updated": "sys_updated_on, Updated",
        "answered": "resolved_at, Resolved, closed_at, Closed",
        "answer": "close_notes, Resolution notes",
        "status": _shown("state", "incident_state"),
        "resolution": "close_code, Resolution code",
        "category": "category, assignment_group.display_value, assignment_group",
        "url": "",
    },
    first_filled=["answerer", "answered"],
    # 3 is left to the dates: an incident is then on hold, and any other task complete.
    statuses={"1": "New", "2": "In Progress", "6": "Resolved", "7": "Closed", "8": "Canceled"},
    links=Links("/task.do?sysparm_query=number%3D{id}"),
)
