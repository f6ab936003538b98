"""The Stack Exchange API, version 2.3."""

import html
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar
from urllib.parse import SplitResult, parse_qsl, unquote

from pydantic import AwareDatetime

from whoknows.errors import WhoknowsError
from whoknows.sources import sites
from whoknows.sources.failures import RateLimited, RetryCall
from whoknows.sources.services.service import (
    Access,
    Caller,
    Entry,
    Page,
    Paging,
    Reply,
    Service,
    Shape,
    folder_name,
)
from whoknows.sources.services.threads import Post, Row, Thread, assemble, left_out

SECRET = "STACK_EXCHANGE_KEY"
PACE = 0.05  # an address is banned above 30 calls a second
_API_ROOT = re.compile(r".*?/2\.\d(?=/|$)")
_TAGGED = re.compile(r"(?:/questions/tagged/|/tags/|[?&]tagged=)([^/?&]+)")


def recognise(url: SplitResult) -> bool:
    names_a_site = _API_ROOT.match(url.path) and "site" in dict(parse_qsl(url.query))
    return bool(names_a_site) or sites.is_site_host(url.hostname or "")


def describe(url: SplitResult) -> Service:
    query = dict(parse_qsl(url.query))
    host = sites.site_host(query["site"]) if "site" in query else url.hostname
    if not host or not sites.is_site_host(host) or host == "api.stackexchange.com":
        raise WhoknowsError(
            "The URL names no Stack Exchange site. Give the site's own URL, or add one to the "
            "API's, as in https://api.stackexchange.com/2.3/questions?site=devops."
        )
    host = host.removeprefix("www.")
    api_url = "https://api.stackexchange.com/2.3"
    if url.hostname == "api.stackexchange.com" or not sites.is_site_host(url.hostname or ""):
        root = _API_ROOT.match(url.path)
        api_url = f"{url.scheme}://{url.netloc}{root[0] if root else '/2.3'}"
    scope = {"site": sites.short_name(host) if host.endswith(".com") else host, **tag_scope(url)}
    name = folder_name(sites.short_name(host), scope.get("tagged"))
    return Service("stackexchange", name, f"https://{host}", api_url, scope)


def tag_scope(url: SplitResult) -> dict[str, str]:
    """The tags that a URL names. A lone + stands between two, and those of c++ do not."""
    named = _TAGGED.search(f"{url.path}?{url.query}")
    words = unquote(re.sub(r"(?<!\+)\+(?=[^+])", " ", named[1])) if named else ""
    tags = sorted(words.lower().replace(";", " ").split())
    if any(tag == "or" or tag.startswith("-") or "*" in tag for tag in tags):
        raise WhoknowsError(
            "The API lists only questions that have all the given tags. Take `or`, wildcards and "
            "excluded tags out of the URL."
        )
    return {"tagged": ";".join(tags)} if tags else {}


def access(service: Service) -> Access:
    key = os.environ.get(SECRET, "").strip()
    return Access(key, params={"key": key} if key else {}, pace=PACE)


class _Owner(Shape):
    user_id: int | None = None
    display_name: str | None = None
    link: str | None = None


class _Item(Shape):
    question_id: int
    creation_date: AwareDatetime
    last_activity_date: AwareDatetime | None = None
    last_edit_date: AwareDatetime | None = None
    owner: _Owner | None = None
    body: str | None = None
    score: int | None = None


class _Answer(_Item):
    answer_id: int
    is_accepted: bool = False


class _Question(_Item):
    title: str
    tags: tuple[str, ...] = ()
    link: str | None = None
    answer_count: int | None = None
    accepted_answer_id: int | None = None
    closed_date: int | None = None

    def entry(self) -> Entry:
        active = (self.last_activity_date or self.creation_date).timestamp()
        state = [self.answer_count, self.accepted_answer_id, self.closed_date, self.score]
        words = [self.title, self.tags, self.body, self.owner and self.owner.user_id]
        return Entry(str(self.question_id), active, state + words, self)


Item = TypeVar("Item", bound=_Item)


class _Wrapper(Shape, Generic[Item]):
    items: list[Item]
    has_more: bool
    quota_remaining: int | None = None
    backoff: float | None = None


class _Failure(Shape):
    error_id: int | None = None
    error_name: str = ""
    error_message: str = ""
    backoff: float | None = None


def _next_page(start: int, number: int, last: float) -> tuple[int, int]:
    """The time and page number to ask for, after a page that reached the time `last`.

    Page numbers shift as people post, and fail past 25 without a key. They serve only to get
    through a second that fills a page.
    """
    return (int(last), 1) if last > start else (start, number + 1)


class Reader:
    page_size = 100
    pages_shift = False
    first_person_id = 1  # ids below it belong to the system
    advice = f"Check the site's name and {SECRET}."
    quota_advice = f"A key in {SECRET} raises the quota from 300 calls a day to 10,000."

    def __init__(self, service: Service, client: Caller) -> None:
        self._service = service
        self._client = client
        self._quota_spent = False

    def page(self, floor: float, position: Any) -> Page:
        """Oldest activity first."""
        start, number = position or (int(floor), 1)
        wanted = {"sort": "activity", "order": "asc", "min": start, "page": number}
        wrapper = self._get("questions", _Wrapper[_Question], {**self._service.scope, **wanted})
        entries = [question.entry() for question in wrapper.items]
        if not wrapper.has_more:
            return Page(entries, None)
        return Page(entries, _next_page(start, number, max(entry.active for entry in entries)))

    def threads(self, entries: Sequence[Entry]) -> Iterator[Thread]:
        questions: list[_Question] = [entry.item for entry in entries]
        answers = defaultdict(list)
        for answer in self._answers([q.question_id for q in questions if q.answer_count != 0]):
            answers[answer.question_id].append(answer)
        for question in questions:
            yield self._thread(question, answers[question.question_id])

    def look_up(self, ids: Sequence[str]) -> Iterator[Thread]:
        tags = set(filter(None, self._service.scope.get("tagged", "").split(";")))
        wrapper = self._get(f"questions/{';'.join(ids)}", _Wrapper[_Question], {})
        found = [question.entry() for question in wrapper.items if tags <= set(question.tags)]
        yield from self.threads(found)
        yield from map(left_out, sorted(set(ids) - {entry.id for entry in found}))

    def _answers(self, ids: Sequence[int]) -> Iterator[_Answer]:
        if not ids:
            return
        method = f"questions/{';'.join(map(str, ids))}/answers"
        start, number, paging = 0, 1, Paging()
        while True:
            wanted = {"sort": "creation", "order": "asc", "fromdate": start, "page": number}
            wrapper = self._get(method, _Wrapper[_Answer], wanted)
            paging.saw(answer.answer_id for answer in wrapper.items)
            yield from wrapper.items
            if not wrapper.has_more:
                return
            last = max(answer.creation_date for answer in wrapper.items)
            start, number = _next_page(start, number, last.timestamp())

    def _get(
        self, method: str, shape: type[_Wrapper[Item]], params: dict[str, Any]
    ) -> _Wrapper[Item]:
        if self._quota_spent:
            raise RateLimited(
                "Today's quota of API calls is spent. What was fetched is kept: run again "
                f"tomorrow to resume. {self.quota_advice}".strip()
            )
        place = {name: value for name, value in self._service.scope.items() if name != "tagged"}
        params = {**place, "pagesize": self.page_size, "filter": "withbody", **params}
        url = f"{self._service.api_url}/{method}"
        wrapper = self._client.call(url, lambda reply: self._read(reply, shape), params)
        self._quota_spent = wrapper.quota_remaining == 0
        if wrapper.backoff:
            self._client.wait(wrapper.backoff, "it asks for a pause")
        return wrapper

    def _read(self, reply: Reply, shape: type[_Wrapper[Item]]) -> _Wrapper[Item]:
        if reply.status in (401, 403, 404) and b"error_id" not in reply.content:
            raise WhoknowsError(f"The API answered HTTP {reply.status}. {self.advice}")
        failure = reply.parse(_Failure)
        if failure.error_id is None:
            wrapper = reply.parse(shape)
            if wrapper.has_more and not wrapper.items:
                raise RetryCall("it promises more posts and sends none")
            return wrapper
        cause = f"{failure.error_name}: {html.unescape(failure.error_message)[:200]!r}"
        if failure.error_id == 502:
            named = re.search(r"(\d+) second", failure.error_message)
            raise RetryCall(cause, float(named[1]) if named else failure.backoff or 60)
        if failure.error_id >= 500:
            raise RetryCall(cause, failure.backoff)
        raise WhoknowsError(f"The API refused the call with {cause}. {self.advice}")

    def _thread(self, question: _Question, answers: list[_Answer]) -> Thread:
        flagged = next((answer.answer_id for answer in answers if answer.is_accepted), None)
        accepted = question.accepted_answer_id or flagged
        return assemble(
            self._post(question.question_id, question),
            [self._post(answer.answer_id, answer) for answer in answers],
            title=html.unescape(question.title),
            tags=[html.unescape(tag) for tag in question.tags],
            closed=question.closed_date is not None,
            url=question.link or f"{self._service.site_url}/questions/{question.question_id}",
            accepted_id=str(accepted) if accepted else None,
        )

    def _post(self, post_id: int, item: _Item) -> Post:
        author = self._person(item.owner)
        created, updated = item.creation_date, item.last_edit_date
        return Post(str(post_id), author, created, updated, item.body, item.score)

    def _person(self, owner: _Owner | None) -> Row | None:
        if owner is None or owner.user_id is None or owner.user_id < self.first_person_id:
            return None
        name = owner.display_name and html.unescape(owner.display_name)
        url = owner.link or f"{self._service.site_url}/users/{owner.user_id}"
        return {"id": str(owner.user_id), "name": name, "url": url}
