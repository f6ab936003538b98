"""GitHub's issues, from its REST API or from `gh issue list --json`."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

import polars as pl

from whoknows.sources.exports.filetypes.json_values import (
    Record,
    names,
    objects,
    part,
    text,
    unwrapped,
)
from whoknows.sources.exports.format import Format, Person, Post, is_named_as_bot, replaced
from whoknows.sources.exports.rows import BY_BOT, COMMENT, PRIVATE
from whoknows.sources.links import Links
from whoknows.sources.services.messages import OWN_POST, is_own_post

_ADDRESS = re.compile(r"(https?://[^/]+)/(?:.*/)?([^/]+/[^/]+)/(issues|pull)/(\d+)")
_OF_DISCUSSIONS = {"answer", "answers", "replies", "isAnswered", "category"}
# `gh` gives a comment's author no type, and drops the `[bot]` from its login.
_APPS = {
    "github-actions",
    "dependabot",
    "renovate",
    "stale",
    "lock",
    "codecov",
    "netlify",
    "vercel",
}
_QUOTES = r"(?m)^ {0,3}>.*$"
_MARKUP = {
    r"(?m)^[ \t]*(```|~~~)[\w+#-]*[ \t]*\r?$": "",  # a fence names the language to highlight
    r"!\[[^\]\n]*\]\([^)\n]*\)": " ",
    r"(^|[\s(])@([A-Za-z0-9][A-Za-z0-9-]*)([\s,.:;!?)]|$)": '${1}<a class="mention">@${2}</a>${3}',
}
_NO_COMMENTS = (
    "GitHub's list of issues counts their comments but does not hold them. To have them read, "
    "save /repos/OWNER/REPO/issues/comments into the same folder."
)


class GitHubIssues(Format):
    name = "GitHub Issues"
    filetype = "json"
    has_resolvers = True
    links = Links("/issues/{id}")
    _counts_comments = False

    def recognises(self, file: PurePath, record: Any) -> bool:
        return any(_is_comment(item) or _is_issue(item) for item in unwrapped(record, "items")[:1])

    def read(self, file: PurePath, record: Any) -> Iterator[Post]:
        for item in unwrapped(record, "items"):
            address = _ADDRESS.match(text(item, "html_url", "issue_url", "url") or "")
            site = address and address[1].replace("//api.", "//")
            number = text(item, "number") or (address and address[4])
            thread = number and f"{address[2] if address else ''}#{number}"
            if _is_comment(item):
                yield _comment(item, thread, site)
                continue
            yield _issue(item, thread, site, is_pull=bool(address and address[3] == "pull"))
            self._counts_comments |= text(item, "comments") not in (None, "0")
            for comment in objects(
                item, "comments", "comments.nodes", "comment_data", "comments_data"
            ):
                yield _comment(comment, thread, site)

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        """An issue's id is its number, unless there are several repositories."""
        if self._counts_comments and posts.filter(kind="answer", trust=COMMENT).is_empty():
            self.notes[_NO_COMMENTS] = None
        repository = pl.col("thread").str.extract("^(.+)#")
        posts = posts.with_columns(category=repository)
        if posts["category"].drop_nulls().n_unique() > 1:
            return posts
        return posts.with_columns(pl.col("id", "thread").str.replace("^.*#", ""))

    def words(self, body: pl.Expr, is_reply: pl.Expr) -> pl.Expr:
        own = pl.when(is_reply).then(body.str.replace_all(_QUOTES, "")).otherwise(body)
        return replaced(own, _MARKUP)


def _is_comment(item: Any) -> bool:
    return bool(text(item, "issue_url")) and "title" not in item


def _is_issue(item: Any) -> bool:
    if not (text(item, "number") and text(item, "title")) or _OF_DISCUSSIONS & item.keys():
        return False
    is_from_gh = "createdAt" in item and bool(item.keys() & {"author", "assignees", "closedAt"})
    is_from_rest = bool(item.keys() & {"html_url", "node_id", "assignees", "author_association"})
    return is_from_gh or (is_from_rest and "created_at" in item)


def _issue(item: Record, thread: str | None, site: str | None, is_pull: bool) -> Post:
    author = _person(item.get("user") or item.get("author"), site)
    assigned = objects(item, "assignees", "assignees.nodes") or [item.get("assignee", {})]
    reasons = {
        "pull request": is_pull or bool(item.get("pull_request")) or "headRefName" in item,
        BY_BOT: author and author.is_bot,
    }
    url = text(item, "html_url", "url")
    return Post(
        "question",
        thread,
        author,
        text(item, "created_at", "createdAt"),
        text(item, "body"),
        updated=text(item, "updated_at", "updatedAt"),
        title=text(item, "title"),
        tags=names(item, "labels", "labels.nodes"),
        pinned=item["isPinned"] is True if "isPinned" in item else None,
        url=url if url and re.match(r"https?://(?!api\.)\S+$", url) else None,
        closed=bool(text(item, "closed_at", "closedAt")),
        status=text(item, "state"),
        resolution=text(item, "state_reason", "stateReason"),
        resolvers=[person for user in assigned if (person := _person(user, site))],
        resolved=text(item, "closed_at", "closedAt"),
        left_out=next((reason for reason, holds in reasons.items() if holds), None),
    )


def _comment(item: Record, thread: str | None, site: str | None) -> Post:
    body, is_hidden = text(item, "body"), item.get("isMinimized") or item.get("minimized")
    return Post(
        "reply",
        thread,
        _person(item.get("user") or item.get("author"), site),
        text(item, "created_at", "createdAt"),
        body,
        id=text(item, "id"),
        updated=text(item, "updated_at", "updatedAt"),
        left_out=PRIVATE if is_hidden else OWN_POST if is_own_post(body) else None,
    )


def _person(user: Any, site: str | None) -> Person | None:
    """By their login, which is all that `gh` says of a comment's author."""
    login = text(user, "login")
    if not login or login == "ghost":
        return None
    is_marked = text(user, "type", "__typename") == "Bot" or part(user, "is_bot") is True
    is_bot = is_marked or login in _APPS or login.startswith("app/") or is_named_as_bot(login)
    return Person(login, text(user, "name"), login, site and f"{site}/{quote(login)}", is_bot)


FORMAT = GitHubIssues
