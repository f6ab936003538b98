"""Reads a private team of an Enterprise site, which version 3 of the API gives."""

import math
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from itertools import count
from typing import Annotated, Any, Generic

from pydantic import AfterValidator

from whoknows.errors import WhoknowsError
from whoknows.sources.http import CamelPayload, Parsed, Reply
from whoknows.sources.services.reader import Category, Entry, LoopGuard, Page, Reader, fingerprint
from whoknows.sources.services.stackexchange import teams
from whoknows.sources.services.threads import MISSING, Post, Thread, assemble, left_out, person

_Time = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC))]


class _Named(CamelPayload):
    name: str | None = None


class _User(_Named):
    id: int | None = None
    web_url: str | None = None


class _Post(CamelPayload):
    id: int
    creation_date: _Time
    last_edit_date: _Time | None = None
    owner: _User | None = None
    body: str | None = None
    score: int | None = None
    is_deleted: bool = False


class _Answer(_Post):
    is_accepted: bool = False


class _Question(_Post):
    title: str
    tags: tuple[_Named, ...] = ()
    last_activity_date: _Time | None = None
    answer_count: int | None = None
    is_answered: bool = False
    is_closed: bool = False
    is_obsolete: bool = False
    web_url: str | None = None

    @property
    def tag_names(self) -> list[str]:
        return [tag.name for tag in self.tags if tag.name]


class _Items(CamelPayload, Generic[Parsed]):
    items: list[Parsed]
    total_pages: int
    total_count: int | None = None


class PrivateTeamReader(Reader):
    pages_shift = True
    _count: int | None = None

    def page(self, position: Any, since: float = 0) -> Page:
        number = position or 1
        found = self._questions(page=number, sort="activity", order="desc")
        if position is None:
            self._count = found.total_count
        entries = [self._entry(question) for question in found.items]
        oldest = min((entry.active for entry in entries), default=math.inf)
        return Page(entries, oldest, number + 1 if number < found.total_pages else None)

    def find(self, ids: Sequence[str]) -> Sequence[Entry]:
        return [self._entry(q) for q in self._questions(questionId=ids).items if str(q.id) in ids]

    def threads(self, entries: Sequence[Entry]) -> Iterator[Thread]:
        for entry in entries:
            question: _Question = entry.item
            answers = self._answers(entry.id) if question.answer_count != 0 else []
            if answers is None:
                yield left_out(entry.id)  # since it was listed
                continue
            yield assemble(
                _post(question),
                map(_post, answers),
                title=question.title,
                tags=question.tag_names,
                closed=question.is_closed or question.is_obsolete,
                url=question.web_url,
                accepted_id=next((str(a.id) for a in answers if a.is_accepted), None),
            )

    def categories(self, ids: Collection[str]) -> dict[str, Category]:
        """The whole team counts as one."""
        return dict.fromkeys(ids, Category(count=self._count))

    def _entry(self, question: _Question) -> Entry:
        tags = set(filter(None, self.service.scope.get("tagged", "").split(";")))
        excluded = None if tags <= set(question.tag_names) else "question without the URL's tags"
        return Entry(
            str(question.id),
            (question.last_activity_date or question.creation_date).timestamp(),
            fingerprint(question.model_dump_json()),
            excluded=MISSING if question.is_deleted else excluded,
            item=question,
        )

    def _questions(self, **params: Any) -> _Items[_Question]:
        if (found := self._get("questions", _Items[_Question], params)) is None:
            raise self._refusal(404)
        return found

    def _answers(self, question_id: str) -> list[_Answer] | None:
        answers, guard = [], LoopGuard()
        for number in count(1):
            found = self._get(f"questions/{question_id}/answers", _Items[_Answer], {"page": number})
            if found is None:
                self._questions()  # stops the read if it is the whole team that is not found
                return None
            guard.saw(answer.id for answer in found.items)
            answers += [answer for answer in found.items if not answer.is_deleted]
            if number >= found.total_pages:
                break
        return answers

    def _get(self, path: str, payload: type[Parsed], params: dict[str, Any]) -> Parsed | None:
        def read(reply: Reply) -> Parsed | None:
            if reply.status not in (200, 404):
                raise self._refusal(reply.status)
            return reply.parse(payload) if reply.status == 200 else None

        url = f"{self.service.api_url}/teams/{self.service.scope[teams.PRIVATE_TEAM]}/{path}"
        return self.client.call(url, read, {"pageSize": self.page_size, **params})

    def _refusal(self, status: int) -> WhoknowsError:
        return WhoknowsError(
            f"The API answered HTTP {status}. Check the URL, and that {teams.ENTERPRISE_TOKEN} "
            "may read this team."
        )


def _post(post: _Post) -> Post:
    owner, author = post.owner, None
    if owner and (owner.id or 0) >= teams.FIRST_PERSON_ID:
        author = person(owner.id, owner.name, owner.web_url)
    return Post(
        str(post.id), author, post.creation_date, post.last_edit_date, post.body, post.score
    )
