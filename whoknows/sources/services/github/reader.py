"""Lists a repository's discussions or issues, and fetches them."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from whoknows.settings.live import LiveSettings
from whoknows.sources.exports.format import is_named_as_bot
from whoknows.sources.exports.rows import BY_BOT
from whoknows.sources.http import Client
from whoknows.sources.services.github import ISSUES, queries, schema
from whoknows.sources.services.github.api import Api
from whoknows.sources.services.messages import OWN_POST, is_own_post
from whoknows.sources.services.reader import (
    Category,
    Entry,
    LoopGuard,
    Page,
    Reader,
    chunks,
    fingerprint,
)
from whoknows.sources.services.service import Service
from whoknows.sources.services.threads import (
    HIDDEN_REPLY,
    Post,
    Row,
    Thread,
    assemble,
    left_out,
    person,
)
from whoknows.sources.services.tickets import as_ticket

_THREADS_PER_CALL = 10
_PEOPLE = ("User", "EnterpriseUserAccount")


class GitHubReader(Reader):
    def __init__(self, service: Service, client: Client, settings: LiveSettings) -> None:
        super().__init__(service, client, settings)
        self._api = Api(service, client)
        self._queries = queries.for_service(service)
        self._is_tracker = service.scope == ISSUES
        self._pinned: set[int] = set()
        self._count: int | None = None

    def page(self, position: Any, since: float = 0) -> Page:
        variables = {**self._api.repository, "after": position}
        found = self._api.query(self._queries.listing, schema.Listing, variables, self.page_size)
        pinned, threads = found.repository.pinned, found.repository.threads
        self._pinned = {pin.thread.number for pin in pinned.nodes} if pinned else set()
        if position is None:
            self._count = threads.total_count
        entries = [self._entry(summary) for summary in threads.nodes]
        return Page(entries, min((e.active for e in entries), default=math.inf), threads.next)

    def find(self, ids: Sequence[str]) -> Sequence[Entry]:
        query = self._queries.summaries(ids)
        found = self._api.query(query, schema.ByNumber[schema.Summary], self._api.repository)
        return [
            self._entry(summary)
            for alias, summary in found.repository.items()
            if summary and alias == f"t{summary.number}"  # or else it has been transferred
        ]

    def threads(self, entries: Sequence[Entry]) -> Iterator[Thread]:
        for ids in chunks([entry.id for entry in entries], _THREADS_PER_CALL):
            query = self._queries.whole(ids)
            found = self._api.query(query, schema.ByNumber[schema.Whole], self._api.repository)
            for number in ids:
                whole = found.repository.get(f"t{number}")
                if whole and str(whole.number) == number and not self._excluded(whole):
                    yield self._thread(whole)
                else:
                    yield left_out(number)  # since it was listed

    def categories(self, ids: Collection[str]) -> dict[str, Category]:
        """The whole repository counts as one."""
        return dict.fromkeys(ids, Category(count=self._count))

    def _entry(self, summary: schema.Summary) -> Entry:
        shown = fingerprint(summary.model_dump_json(), summary.number in self._pinned)
        active = summary.updated_at.timestamp()
        return Entry(str(summary.number), active, shown, excluded=self._excluded(summary))

    def _excluded(self, summary: schema.Summary) -> str | None:
        if summary.category is None:
            return BY_BOT if _is_bot(summary.author) else None
        if slug := self.service.scope.get("category"):
            return None if summary.category.slug == slug else "discussion in another category"
        return None if summary.category.is_answerable else "discussion outside Q&A categories"

    def _thread(self, whole: schema.Whole) -> Thread:
        comments = self._all(self._queries.more_comments, whole.id, whole.comments)
        replies: list[schema.Reply] = [*comments]
        for comment in comments:
            if comment.replies:
                replies += self._all(queries.MORE_REPLIES, comment.id, comment.replies)
        category = whole.category or whole.issue_type
        thread = assemble(
            self._post(str(whole.number), whole),
            [self._post(r.id, r, self._why_excluded(r)) for r in replies],
            title=whole.title,
            tags=[label.name for label in whole.labels.nodes] if whole.labels else [],
            category=category.name if category else None,
            pinned=whole.number in self._pinned,
            closed=whole.closed,
            url=whole.url,
            accepted_id=whole.answer.id if whole.answer else None,
            accepted_at=whole.answer_chosen_at,
            conversation=True,
        )
        if not self._is_tracker:
            return thread
        assignees = map(self._person, whole.assignees.nodes if whole.assignees else ())
        return as_ticket(thread, whole.resolved_at, filter(None, assignees))

    def _why_excluded(self, reply: schema.Reply) -> str | None:
        if is_own_post(reply.body_html):
            return OWN_POST
        if reply.is_minimized or reply.deleted_at:
            return HIDDEN_REPLY
        # A bot's reply in a discussion can be chosen as its answer.
        return BY_BOT if self._is_tracker and _is_bot(reply.author) else None

    def _all(self, query: str, parent_id: str, page: schema.Page[Any]) -> list[Any]:
        """The comments of a page and of all that follow it."""
        comments, guard = list(page.nodes), LoopGuard()
        while page.next:
            variables = {"id": parent_id, "after": page.next}
            page = self._api.query(query, schema.More, variables).node.page
            guard.saw(comment.id for comment in page.nodes)
            comments += page.nodes
        return comments

    def _post(self, post_id: str, post: schema.Written, excluded: str | None = None) -> Post:
        return Post(
            post_id,
            self._person(post.author),
            post.created_at,
            post.last_edited_at,
            post.body_html,
            post.upvote_count,
            excluded,
            by_bot=_is_bot(post.author),
        )

    def _person(self, actor: schema.Actor | None) -> Row | None:
        if not actor or actor.kind not in _PEOPLE or actor.login == "ghost" or _is_bot(actor):
            return None
        person_id = actor.database_id or actor.login  # a login can change hands
        return person(person_id, actor.login, f"{self._api.origin}/{actor.login}")


def _is_bot(actor: schema.Actor | None) -> bool:
    return actor is not None and (actor.kind == "Bot" or is_named_as_bot(actor.login))
