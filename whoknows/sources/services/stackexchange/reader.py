"""Reads a site or a team through version 2.3 of the Stack Exchange API."""

import html
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.sources.failures import RateLimited, RetryCall, WrongAddress
from whoknows.sources.http import Parsed, Reply
from whoknows.sources.services.reader import (
    DAY,
    READ_INTERVAL,
    Entry,
    LoopGuard,
    Page,
    Reader,
    fingerprint,
)
from whoknows.sources.services.stackexchange import SECRET, schema, teams
from whoknows.sources.services.threads import Post, Row, Thread, assemble, person

_READS_A_DAY = DAY // READ_INTERVAL  # each takes one call, for which the quota is kept first
_NO_METHOD = 404
_THROTTLED = 502
_PAUSE_WHEN_THROTTLED = 60


class NoSuchMethod(WhoknowsError):
    pass


class StackExchangeReader(Reader):
    first_person_id = 1  # ids below it belong to the system
    advice = f"Check the site's name and {SECRET}."
    quota_advice = f"A key in {SECRET} raises the quota from 300 calls a day to 10,000."
    _quota_spent = False

    def page(self, position: Any, since: float = 0) -> Page:
        until, number = position or (None, 1)
        wanted = {**self.service.scope, "sort": "activity", "min": int(since), "page": number}
        wrapper = self._posts("questions", schema.Question, {**wanted, "max": until})
        entries = [_entry(question) for question in wrapper.items]
        oldest = min((entry.active for entry in entries), default=math.inf)
        return Page(entries, oldest, _next(until, number, oldest) if wrapper.has_more else None)

    def find(self, ids: Sequence[str]) -> Sequence[Entry]:
        tags = set(filter(None, self.service.scope.get("tagged", "").split(";")))
        wrapper = self._posts(f"questions/{';'.join(ids)}", schema.Question, {})
        return [_entry(question) for question in wrapper.items if tags <= set(question.tags)]

    def threads(self, entries: Sequence[Entry]) -> Iterator[Thread]:
        questions: list[schema.Question] = [entry.item for entry in entries]
        answers = defaultdict(list)
        if partial := [str(q.question_id) for q in questions if len(q.answers) < q.answer_count]:
            for answer in self._answers(partial):
                answers[answer.question_id].append(answer)
        for question in questions:
            yield self._thread(question, answers[question.question_id] or question.answers)

    def _answers(self, ids: Sequence[str]) -> Iterator[schema.Answer]:
        until, number, guard = None, 1, LoopGuard()
        while True:
            wanted = {"sort": "creation", "page": number, "max": until}
            wrapper = self._posts(f"questions/{';'.join(ids)}/answers", schema.Answer, wanted)
            guard.saw(answer.answer_id for answer in wrapper.items)
            yield from wrapper.items
            if not wrapper.has_more:
                return
            oldest = min(answer.creation_date for answer in wrapper.items)
            until, number = _next(until, number, oldest.timestamp())

    def _posts(
        self, method: str, item: type[Parsed], params: dict[str, Any]
    ) -> schema.Wrapper[Parsed]:
        if "filter" not in self.memo:  # a filter never expires
            self.memo["filter"] = self._create_filter()
        usual = {"pagesize": self.page_size, "order": "desc", "filter": self.memo["filter"]}
        return self._get(method, item, usual | {k: v for k, v in params.items() if v is not None})

    def _create_filter(self) -> str:
        wanted = {"include": ";".join(schema.EXTRA_FIELDS), "base": "default", "unsafe": "false"}
        try:
            return self._get("filters/create", schema.Filter, wanted).items[0].filter
        except NoSuchMethod:
            return "withbody"  # answers then take a call of their own, and comments stay out

    def _get(
        self, method: str, item: type[Parsed], params: dict[str, Any]
    ) -> schema.Wrapper[Parsed]:
        if self._quota_spent:
            raise RateLimited(
                "Today's quota of API calls is spent. What was fetched is kept: run again "
                f"tomorrow to resume. {self.quota_advice}".strip()
            )
        place = {name: value for name, value in self.service.scope.items() if name != "tagged"}
        if item is schema.Filter:
            place.pop("site", None)  # filters belong to the network, not to a site
        url = f"{self.service.api_url}/{method}"
        wrapper = self.client.call(url, lambda reply: self._read(reply, item), place | params)
        if wrapper.quota_remaining is not None:
            self._quota_spent = wrapper.quota_remaining == 0
            self.spare_calls = wrapper.quota_remaining - _READS_A_DAY
        if wrapper.backoff:
            self.client.wait(wrapper.backoff, "it asks for a pause")
        return wrapper

    def _read(self, reply: Reply, item: type[Parsed]) -> schema.Wrapper[Parsed]:
        if reply.status == 200:
            wrapper = reply.parse(schema.Wrapper[item])  # type: ignore[valid-type]
            if wrapper.has_more and not wrapper.items:
                raise RetryCall("it promises more posts and sends none")
            return wrapper
        try:
            failure = reply.parse(schema.Failure)
        except WrongAddress:
            failure = schema.Failure()
        if failure.error_id is None:
            raise WhoknowsError(f"The API answered HTTP {reply.status}. {self.advice}")
        cause = f"{failure.error_name}: {html.unescape(failure.error_message)[:200]!r}"
        if failure.error_id == _THROTTLED:
            named = re.search(r"(\d+) second", failure.error_message)  # no field holds the wait
            wait = float(named[1]) if named else failure.backoff or _PAUSE_WHEN_THROTTLED
            raise RetryCall(cause, wait)
        if failure.error_id >= 500:
            raise RetryCall(cause, failure.backoff)
        error = NoSuchMethod if failure.error_id == _NO_METHOD else WhoknowsError
        raise error(f"The API refused the call with {cause}. {self.advice}")

    def _thread(self, question: schema.Question, answers: Sequence[schema.Answer]) -> Thread:
        flagged = next((answer.answer_id for answer in answers if answer.is_accepted), None)
        accepted = question.accepted_answer_id or flagged
        comments = {f"c{c.comment_id}": c for p in (question, *answers) for c in p.comments}
        return assemble(
            self._post(str(question.question_id), question),
            [self._post(str(answer.answer_id), answer) for answer in answers],
            [self._post(comment_id, comments[comment_id]) for comment_id in sorted(comments)],
            title=html.unescape(question.title),
            tags=[html.unescape(tag) for tag in question.tags],
            closed=question.closed_date is not None,
            url=question.link or f"{self.service.site_url}/questions/{question.question_id}",
            accepted_id=str(accepted) if accepted else None,
        )

    def _post(self, post_id: str, post: schema.Written) -> Post:
        score = None if isinstance(post, schema.Comment) else post.score
        author = self._person(post.owner)
        return Post(post_id, author, post.creation_date, post.last_edit_date, post.body, score)

    def _person(self, owner: schema.Owner | None) -> Row | None:
        if owner is None or owner.user_id is None or owner.user_id < self.first_person_id:
            return None
        url = owner.link or f"{self.service.site_url}/users/{owner.user_id}"
        return person(owner.user_id, html.unescape(owner.display_name or ""), url)


class TeamsReader(StackExchangeReader):
    first_person_id = teams.FIRST_PERSON_ID
    advice = f"Check the URL and {teams.SECRET}. The Free plan has no API."
    quota_advice = ""


def _entry(question: schema.Question) -> Entry:
    active = (question.last_activity_date or question.creation_date).timestamp()
    shown = fingerprint(question.model_dump_json())
    return Entry(str(question.question_id), active, shown, item=question)


def _next(until: int | None, number: int, oldest: float) -> tuple[int, int]:
    """The latest time and the page number to ask for, after a page that reached `oldest`.

    Page numbers shift as people post, and fail past 25 without a key. They serve only to get
    through a second that fills a page.
    """
    return (int(oldest), 1) if until is None or oldest < until else (until, number + 1)
