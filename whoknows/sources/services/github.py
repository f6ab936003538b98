"""GitHub Discussions, through the GraphQL API."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import SplitResult, unquote

from whoknows.errors import WhoknowsError
from whoknows.sources.failures import RetryCall
from whoknows.sources.services import github_schema as schema
from whoknows.sources.services.service import (
    Access,
    Caller,
    Entry,
    Page,
    Paging,
    Parsed,
    Reply,
    Service,
    folder_name,
    is_loopback,
)
from whoknows.sources.services.threads import Post, Row, Thread, assemble, left_out

SECRET = "GITHUB_TOKEN"
_HOSTS = ("github.com", "www.github.com")
_PATH = re.compile(r"/([\w.-]+)/([\w.-]+?)(?:\.git)?(?:/discussions/categories/([^/]+))?(?:/.*)?")
_DISCUSSIONS_PER_CALL = 10
_POSTS_PER_PAGE = 32


def recognise(url: SplitResult) -> bool:
    return url.hostname in _HOSTS


def describe(url: SplitResult) -> Service:
    path = _PATH.fullmatch(unquote(url.path).lower())
    if not path or path[1] == "orgs":
        raise WhoknowsError(
            "The URL names no repository. Give it as https://github.com/OWNER/REPOSITORY; "
            "for an organisation's discussions, that is the repository which holds them."
        )
    owner, repository, category = path.groups()
    origin, api_url = "https://github.com", "https://api.github.com/graphql"
    if not recognise(url):
        origin = f"{url.scheme}://{url.netloc}"
        api_url = f"{origin}/api/graphql"  # where GitHub Enterprise Server has it
    scope = {"category": category} if category else {}
    name = folder_name(owner, repository, category)
    return Service("github", name, f"{origin}/{owner}/{repository}", api_url, scope)


def access(service: Service) -> Access:
    if not (token := os.environ.get(SECRET, "").strip()):
        raise WhoknowsError(
            f"GitHub needs a token, even for a public repository. Put one in {SECRET}."
        )
    pace = 0 if is_loopback(service.api_url) else 0.5
    return Access(token, {"Authorization": f"Bearer {token}"}, pace=pace)


class Reader:
    page_size = 100
    pages_shift = False

    def __init__(self, service: Service, client: Caller) -> None:
        self._service = service
        self._client = client
        self._origin, owner, name = service.site_url.rsplit("/", 2)
        self._repository = {"owner": owner, "name": name}

    def page(self, floor: float, position: Any) -> Page:
        """Newest activity first."""
        variables = {**self._repository, "after": position}
        found = self._query(schema.LISTING, schema.Listing, variables, self.page_size)
        discussions = found.repository.discussions
        entries = [
            Entry(str(d.number), d.updated_at.timestamp(), [d.model_dump_json()], d)
            for d in discussions.nodes
        ]
        past_floor = entries and entries[-1].active < floor
        return Page(entries, None if past_floor else discussions.page_info.next)

    def threads(self, entries: Sequence[Entry]) -> Iterator[Thread]:
        wanted = []
        for entry in entries:
            if reason := self._unwanted(entry.item):
                yield left_out(entry.id, reason)
            else:
                wanted.append(entry.id)
        yield from self.look_up(wanted)

    def look_up(self, ids: Sequence[str]) -> Iterator[Thread]:
        for start in range(0, len(ids), _DISCUSSIONS_PER_CALL):
            numbers = ids[start : start + _DISCUSSIONS_PER_CALL]
            found = self._query(schema.discussions(numbers), schema.Found, self._repository)
            for number in numbers:
                discussion = found.repository.get(f"d{number}")
                if discussion is None:
                    yield left_out(number)
                elif reason := self._unwanted(discussion):
                    yield left_out(number, reason)
                else:
                    yield self._thread(discussion)

    def _unwanted(self, discussion: schema.Summary) -> str | None:
        if slug := self._service.scope.get("category"):
            return None if discussion.category.slug == slug else "discussion in another category"
        return None if discussion.category.is_answerable else "discussion outside Q&A categories"

    def _thread(self, discussion: schema.Discussion) -> Thread:
        comments = self._rest(schema.MORE_COMMENTS, discussion.id, discussion.comments)
        for comment in list(comments):
            if comment.replies:
                comments += self._rest(schema.MORE_REPLIES, comment.id, comment.replies)
        return assemble(
            self._post(str(discussion.number), discussion),
            [self._post(comment.id, comment, comment.unfit) for comment in comments],
            title=discussion.title,
            tags=[label.name for label in discussion.labels.nodes] if discussion.labels else [],
            closed=discussion.closed,
            url=discussion.url,
            accepted_id=discussion.answer.id if discussion.answer else None,
            accepted_at=discussion.answer_chosen_at,
            conversation=True,
        )

    def _rest(self, query: str, parent_id: str, page: schema.Comments) -> list[schema.Comment]:
        """The comments of a page and of all that follow it."""
        comments, paging = list(page.nodes), Paging()
        while after := page.page_info.next:
            page = self._query(query, schema.More, {"id": parent_id, "after": after}).node.page
            paging.saw(comment.id for comment in page.nodes)
            comments += page.nodes
        return comments

    def _post(self, post_id: str, post: schema.Written, unfit: str | None = None) -> Post:
        return Post(
            post_id,
            self._person(post.author),
            post.created_at,
            post.updated_at,
            post.body_html,
            post.upvote_count,
            unfit,
            by_bot=post.author is not None and post.author.kind == "Bot",
        )

    def _person(self, author: schema.Author | None) -> Row | None:
        is_person = author and author.kind in ("User", "EnterpriseUserAccount")
        if author is None or not is_person or author.login == "ghost":
            return None
        person_id = str(author.database_id or author.login)  # a login can change hands
        return {"id": person_id, "name": author.login, "url": f"{self._origin}/{author.login}"}

    def _query(
        self,
        query: str,
        shape: type[Parsed],
        variables: dict[str, Any],
        size: int = _POSTS_PER_PAGE,
    ) -> Parsed:
        """Each retry asks for pages half as long, as a query that times out will do so again."""
        sizes = (max(1, size >> tries) for tries in range(64))
        return self._client.call(
            self._service.api_url,
            lambda reply: self._read(reply, shape),
            json=lambda: {"query": query, "variables": {**variables, "size": next(sizes)}},
        )

    def _read(self, reply: Reply, shape: type[Parsed]) -> Parsed:
        if reply.status == 403:
            self._obey_rate_limit(reply, reply.content.decode(errors="replace"))
        if reply.status != 200:
            raise self._refusal(f"HTTP {reply.status}")
        for error in reply.parse(schema.Outcome).errors:
            if error.type == "NOT_FOUND" and len(error.path) == 2:
                continue  # one discussion is gone
            self._obey_rate_limit(reply, f"{error.type} {error.message}")
            cause = repr(error.message[:200])
            is_about_a_node = error.path[:1] == ("node",)
            if error.type in schema.REFUSALS and not is_about_a_node:
                raise self._refusal(cause)
            raise RetryCall(cause)  # data beside an error is partial, and must not be stored
        return reply.parse(schema.Data[shape]).data  # type: ignore[valid-type]

    def _obey_rate_limit(self, reply: Reply, said: str) -> None:
        reset = reply.headers.get("x-ratelimit-reset", "")
        if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            raise RetryCall("its hourly limit is spent", self._client.seconds_until(int(reset)) + 1)
        if re.search("rate.limit", said, re.I) or "retry-after" in reply.headers:
            after = reply.headers.get("retry-after", "")
            raise RetryCall("it limits the rate of calls", int(after) if after.isdecimal() else 60)

    def _refusal(self, cause: str) -> WhoknowsError:
        return WhoknowsError(
            f"GitHub does not show the discussions of {self._service.site_url} ({cause}). Check "
            f"the URL, and that {SECRET} is valid and may read them."
        )
