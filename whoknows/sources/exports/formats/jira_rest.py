"""Issues as Jira's REST API gives them: pages of a search, one a line, or one a file."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from whoknows.sources.exports.filetypes.json_values import (
    Record,
    names,
    objects,
    part,
    text,
    unwrapped,
)
from whoknows.sources.exports.format import Person, Post
from whoknows.sources.exports.formats import jira_common
from whoknows.sources.exports.rows import PRIVATE

_SITE = re.compile(r"(https?://(?!api\.atlassian\.com/)\S+?)/rest/")
_DOCUMENT_BLOCKS = {"blockquote": "{quote}", "text": "", "mention": ""}


class JiraRest(jira_common.Jira):
    name = "Jira (REST JSON)"
    filetype = "json"

    def recognises(self, file: PurePath, record: Any) -> bool:
        issues = unwrapped(record, "issues")[:1]
        needed = ("key", "fields.summary", "fields.created")
        return any(all(text(issue, path) for path in needed) for issue in issues)

    def read(self, file: PurePath, record: Any) -> Iterator[Post]:
        for issue in unwrapped(record, "issues"):
            yield from self._posts(issue)

    def _posts(self, issue: Record) -> Iterator[Post]:
        key, fields = text(issue, "key"), part(issue, "fields")
        own_site = _SITE.match(text(issue, "self") or "")
        site = self.site or (own_site and own_site[1])
        assignee = self._person(part(fields, "assignee"), site)
        stage = text(fields, "status.statusCategory.key")
        yield Post(
            "question",
            key,
            self._person(part(fields, "reporter") or part(fields, "creator"), site),
            text(fields, "created"),
            _markup(part(fields, "description")),
            updated=text(fields, "updated"),
            title=text(fields, "summary"),
            tags=names(fields, "components", "labels"),
            category=text(fields, "project.name", "project.key"),
            url=site and key and f"{site}/browse/{quote(key)}",
            closed=stage == "done" or (stage != "new" and bool(part(fields, "resolution"))),
            status=text(fields, "status.name"),
            resolution=text(fields, "resolution.name"),
            resolvers=[assignee] if assignee else [],
            resolved=text(fields, "resolutiondate", "statuscategorychangedate"),
            left_out=PRIVATE if part(fields, "security") else None,
        )
        is_service = text(fields, "project.projectTypeKey") == "service_desk"
        for comment in objects(fields, "comment.comments"):
            is_unmarked = is_service and not comment.keys() & {"jsdPublic", "properties"}
            if is_unmarked:
                self.notes[jira_common.UNMARKED_NOTES] = None
            yield Post(
                "reply",
                key,
                self._person(part(comment, "author"), site),
                text(comment, "created"),
                None if is_unmarked else _markup(part(comment, "body")),
                id=text(comment, "id"),
                updated=text(comment, "updated"),
                left_out=PRIVATE if _is_restricted(comment) else None,
            )

    def _person(self, user: Any, site: str | None) -> Person | None:
        account, login = text(user, "accountId"), text(user, "name", "key")
        name = text(user, "displayName")
        if not (id_ := account or login or name) or account == "unknown":
            return None
        is_bot = text(user, "accountType") == "app" or jira_common.is_bot(name, login)
        return Person(id_, name or login, login, jira_common.profile(site, id_), is_bot)


def _is_restricted(comment: Record) -> bool:
    """To a role or a group, or as a service project's internal note."""
    marks = [p for p in objects(comment, "properties") if p.get("key") == "sd.public.comment"]
    is_note = any(part(mark, "value.internal") in (True, "true") for mark in marks)
    return bool(comment.get("visibility")) or comment.get("jsdPublic") is False or is_note


def _markup(body: Any) -> str | None:
    """Version 2 of the API gives wiki markup. Version 3 gives a tree, which is turned into it."""
    if not isinstance(body, dict):
        return text({"body": body}, "body")
    pieces: list[str] = []
    todo: list[Record | str] = [body]
    while todo:
        node = todo.pop()
        if isinstance(node, str):
            pieces.append(node)
            continue
        kind = text(node, "type") or ""
        own = f"[~{text(node, 'attrs.id')}]" if kind == "mention" else text(node, "text") or ""
        edge = _DOCUMENT_BLOCKS.get(kind, "\n")
        todo += [edge, *reversed(objects(node, "content")), own, edge.strip()]
    return "".join(pieces)


FORMAT = JiraRest
