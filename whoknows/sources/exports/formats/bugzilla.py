"""Bugzilla's bugs: a list saved as CSV, with either kind of header, and its REST API."""

from whoknows.sources.exports.format import TableFormat
from whoknows.sources.links import Links

_CHANGED = "changeddate, Changed, Updated, last_change_time, delta_ts"

FORMAT = TableFormat(
    "Bugzilla",
    signs=[
        "bug_id, short_desc",
        "Bug ID, Summary, Resolution",
        "id, summary, assigned_to, product, component",
    ],
    columns={
        "id": "bug_id, id",
        "title": "short_desc, Summary, short_short_desc",
        "asker": "reporter, creator",
        "asker_name": "reporter_realname, creator_detail.real_name",
        "answerer": "assigned_to, Assignee",
        "answerer_name": "assigned_to_realname, Assignee Real Name, assigned_to_detail.real_name",
        # The default list has no time but that of the last change.
        "created": f"opendate, Opened, creation_time, creation_ts, Created, {_CHANGED}",
        "updated": _CHANGED,
        "answered": "cf_last_resolved, Last Resolved, cf_last_closed",
        "answer": "",
        "status": "bug_status, Status",
        "resolution": "resolution",
        "tags": "",
        "category": "component",
        "hidden": "groups, bug_group",  # only their members may see the bug
        "url": "",  # it is the page that has the bug
    },
    statuses={"VERIFIED": "RESOLVED", "UNCONFIRMED": "NEW", "CONFIRMED": "NEW"},
    links=Links("/show_bug.cgi?id={id}"),
)
