"""The GraphQL queries for GitHub Discussions, and the shapes of their replies."""

from collections.abc import Iterable
from typing import Any, Generic

from pydantic import AwareDatetime, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel

from whoknows.sources.services.service import Parsed, Shape

REFUSALS = ("NOT_FOUND", "FORBIDDEN", "INSUFFICIENT_SCOPES")

_PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_WRITTEN = """id bodyHTML createdAt updatedAt upvoteCount
  author { __typename login ... on User { databaseId } }"""
_SUMMARY = """number title updatedAt closed upvoteCount answerChosenAt answer { id }
  category { slug isAnswerable } labels(first: 100) { nodes { name } }"""
_REPLY = f"{_WRITTEN} isMinimized deletedAt"
_REPLIES = f"{{ {_PAGE_INFO} nodes {{ {_REPLY} }} }}"
_COMMENTS = f"{{ {_PAGE_INFO} nodes {{ {_REPLY} replies(first: $size) {_REPLIES} }} }}"

LISTING = f"""query($owner: String!, $name: String!, $size: Int!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    discussions(first: $size, after: $after, orderBy: {{field: UPDATED_AT, direction: DESC}}) {{
      {_PAGE_INFO} nodes {{ {_SUMMARY} comments(first: 1) {{ totalCount }} }}
    }}
  }}
}}"""
MORE_COMMENTS = f"""query($id: ID!, $size: Int!, $after: String) {{
  node(id: $id) {{
    ... on Discussion {{ page: comments(first: $size, after: $after) {_COMMENTS} }}
  }}
}}"""
MORE_REPLIES = f"""query($id: ID!, $size: Int!, $after: String) {{
  node(id: $id) {{
    ... on DiscussionComment {{ page: replies(first: $size, after: $after) {_REPLIES} }}
  }}
}}"""


def discussions(numbers: Iterable[str]) -> str:
    """A query for whole discussions, which come back under `d` and their number."""
    wanted = " ".join(f"d{n}: discussion(number: {n}) {{ ...whole }}" for n in map(int, numbers))
    return f"""query($owner: String!, $name: String!, $size: Int!) {{
      repository(owner: $owner, name: $name) {{ {wanted} }}
    }}
    fragment whole on Discussion {{ {_SUMMARY} {_WRITTEN} url comments(first: $size) {_COMMENTS} }}
    """


class _Object(Shape):
    model_config = ConfigDict(alias_generator=to_camel)

    @field_validator("nodes", mode="before", check_fields=False)
    @classmethod
    def _without_nulls(cls, nodes: Any) -> Any:
        """GitHub may put null in place of what it will not show."""
        return [node for node in nodes if node] if isinstance(nodes, list) else nodes


class _PageInfo(_Object):
    has_next_page: bool
    end_cursor: str | None

    @property
    def next(self) -> str | None:
        return self.end_cursor if self.has_next_page else None


class Author(_Object):
    kind: str = Field(alias="__typename")
    login: str
    database_id: int | None = None


class Written(_Object):
    id: str
    author: Author | None
    body_html: str = Field(alias="bodyHTML")
    created_at: AwareDatetime
    updated_at: AwareDatetime
    upvote_count: int


class Comment(Written):
    is_minimized: bool
    deleted_at: str | None
    replies: "Comments | None" = None

    @property
    def unfit(self) -> str | None:
        return "deleted or hidden reply" if self.is_minimized or self.deleted_at else None


class Comments(_Object):
    page_info: _PageInfo
    nodes: list[Comment]


class _Category(_Object):
    slug: str
    is_answerable: bool


class _Label(_Object):
    name: str


class _Labels(_Object):
    nodes: list[_Label]


class _Reference(_Object):
    id: str


class _Count(_Object):
    total_count: int


class Summary(_Object):
    number: int
    title: str
    updated_at: AwareDatetime
    closed: bool
    upvote_count: int
    answer: _Reference | None
    answer_chosen_at: AwareDatetime | None
    category: _Category
    labels: _Labels | None


class _Listed(Summary):
    comments: _Count


class Discussion(Summary, Written):
    url: str
    comments: Comments


class _Discussions(_Object):
    page_info: _PageInfo
    nodes: list[_Listed]


class _Repository(_Object):
    discussions: _Discussions


class Listing(_Object):
    repository: _Repository


class Found(_Object):
    repository: dict[str, Discussion | None]


class _Parent(_Object):
    page: Comments


class More(_Object):
    node: _Parent


class _Error(_Object):
    type: str = ""
    message: str = ""
    path: tuple[str | int, ...] = ()


class Outcome(_Object):
    errors: tuple[_Error, ...] = ()


class Data(_Object, Generic[Parsed]):
    data: Parsed
