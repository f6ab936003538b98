"""The fields of the replies to `queries`. What only discussions or issues have is optional."""

from datetime import datetime
from typing import Any, Generic

from pydantic import AwareDatetime, Field, field_validator

from whoknows.sources.http import CamelPayload, Parsed


class Nodes(CamelPayload, Generic[Parsed]):
    nodes: list[Parsed]
    total_count: int | None = None

    @field_validator("nodes", mode="before")
    @classmethod
    def _without_nulls(cls, nodes: Any) -> Any:
        """GitHub may put null in place of what it will not show."""
        return [node for node in nodes if node] if isinstance(nodes, list) else nodes


class _PageInfo(CamelPayload):
    has_next_page: bool
    end_cursor: str | None


class Page(Nodes[Parsed], Generic[Parsed]):
    page_info: _PageInfo

    @property
    def next(self) -> str | None:
        return self.page_info.end_cursor if self.page_info.has_next_page else None


class Actor(CamelPayload):
    kind: str = Field(alias="__typename")
    login: str
    database_id: int | None = None


class Written(CamelPayload):
    id: str
    author: Actor | None
    body_html: str = Field(alias="bodyHTML")
    created_at: AwareDatetime
    last_edited_at: AwareDatetime | None
    upvote_count: int | None = None


class Reply(Written):
    is_minimized: bool
    deleted_at: str | None = None


class Comment(Reply):
    replies: Page[Reply] | None = None


class _Glimpse(CamelPayload):
    is_minimized: bool
    last_edited_at: str | None


class _Named(CamelPayload):
    name: str


class _Category(_Named):
    slug: str
    is_answerable: bool


class Reference(CamelPayload):
    id: str


class Summary(CamelPayload):
    number: int
    title: str
    updated_at: AwareDatetime
    last_edited_at: AwareDatetime | None
    closed: bool
    labels: Nodes[_Named] | None
    latest: Nodes[_Glimpse]
    upvote_count: int | None = None
    answer: Reference | None = None
    answer_chosen_at: AwareDatetime | None = None
    category: _Category | None = None
    author: Actor | None = None
    assignees: Nodes[Actor] | None = None
    issue_type: _Named | None = None
    closed_at: AwareDatetime | None = None
    state_reason: str | None = None

    @property
    def resolved_at(self) -> datetime | None:
        """Issues that were closed before GitHub asked for a reason have none."""
        is_resolved = self.closed and self.state_reason in (None, "COMPLETED")
        return self.closed_at if is_resolved else None


class Whole(Summary, Written):
    url: str
    comments: Page[Comment]


class _Numbered(CamelPayload):
    number: int


class _Pin(CamelPayload):
    thread: _Numbered


class _Repository(CamelPayload):
    pinned: Nodes[_Pin] | None
    threads: Page[Summary]


class Listing(CamelPayload):
    repository: _Repository


class ByNumber(CamelPayload, Generic[Parsed]):
    repository: dict[str, Parsed | None]


class _Parent(CamelPayload):
    page: Page[Comment]


class More(CamelPayload):
    node: _Parent


class _Error(CamelPayload):
    type: str = ""
    message: str = ""
    path: tuple[str | int, ...] = ()


class Outcome(CamelPayload):
    errors: tuple[_Error, ...] = ()


class Data(CamelPayload, Generic[Parsed]):
    data: Parsed
