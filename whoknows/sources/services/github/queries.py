"""The GraphQL queries. Aliases give discussions and issues replies of one form."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from whoknows.sources.services import github
from whoknows.sources.services.service import Service

_REPOSITORY = "$owner: String!, $name: String!"
_PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_ACTOR = "{ __typename login ... on User { databaseId } }"
_WRITTEN = f"id bodyHTML createdAt lastEditedAt author {_ACTOR}"
# Neither hiding a comment nor editing it is sure to move a thread up the listing.
_SUMMARY = """number title updatedAt lastEditedAt closed labels(first: 100) { nodes { name } }
  latest: comments(last: 20) { totalCount nodes { isMinimized lastEditedAt } }"""


def _page(fields: str) -> str:
    return f"{{ {_PAGE_INFO} nodes {{ {fields} }} }}"


def _more(parent: str, connection: str, fields: str) -> str:
    return f"""query($id: ID!, $size: Int!, $after: String) {{
      node(id: $id) {{
        ... on {parent} {{ page: {connection}(first: $size, after: $after) {_page(fields)} }}
      }}
    }}"""


@dataclass(frozen=True)
class Queries:
    """Those for one type of thread. Threads that are asked for by number come back as `tNUMBER`."""

    type: str
    summary: str  # its own fields in a listing
    comment: str
    pinned: str  # the repository's field that names its pinned threads
    most_pinned: int
    mutation: str  # that adds the comment `$body` to the thread `$id`

    @property
    def listing(self) -> str:
        order = "orderBy: {field: UPDATED_AT, direction: DESC}"
        return f"""query({_REPOSITORY}, $size: Int!, $after: String) {{
          repository(owner: $owner, name: $name) {{
            pinned: {self.pinned}(first: {self.most_pinned}) {{
              nodes {{ thread: {self.type.lower()} {{ number }} }}
            }}
            threads: {self.type.lower()}s(first: $size, after: $after, {order}) {{
              totalCount {_PAGE_INFO} nodes {{ {_SUMMARY} {self.summary} }}
            }}
          }}
        }}"""

    @property
    def more_comments(self) -> str:
        return _more(self.type, "comments", self.comment)

    @property
    def target(self) -> str:
        return f"""query({_REPOSITORY}, $number: Int!, $login: String!) {{
          repository(owner: $owner, name: $name) {{
            thread: {self.type.lower()}(number: $number) {{ id closed locked }}
          }}
          user(login: $login) {{ databaseId }}
        }}"""

    @property
    def add_comment(self) -> str:
        return f"mutation($id: ID!, $body: String!) {{ added: {self.mutation} {{ __typename }} }}"

    def summaries(self, numbers: Iterable[str]) -> str:
        return self._by_number(numbers, _REPOSITORY, "")

    def whole(self, numbers: Iterable[str]) -> str:
        fields = f"{_WRITTEN} url comments(first: $size) {_page(self.comment)}"
        return self._by_number(numbers, f"{_REPOSITORY}, $size: Int!", fields)

    def _by_number(self, numbers: Iterable[str], variables: str, fields: str) -> str:
        field = self.type.lower()
        wanted = " ".join(f"t{n}: {field}(number: {n}) {{ ...fields }}" for n in map(int, numbers))
        return f"""query({variables}) {{ repository(owner: $owner, name: $name) {{ {wanted} }} }}
        fragment fields on {self.type} {{ {_SUMMARY} {self.summary} {fields} }}"""


_REPLY = f"{_WRITTEN} upvoteCount isMinimized deletedAt"
MORE_REPLIES = _more("DiscussionComment", "replies", _REPLY)
_DISCUSSIONS = Queries(
    "Discussion",
    summary="upvoteCount answerChosenAt answer { id } category { name slug isAnswerable }",
    comment=f"{_REPLY} replies(first: $size) {_page(_REPLY)}",
    pinned="pinnedDiscussions",
    most_pinned=10,
    mutation="addDiscussionComment(input: {discussionId: $id, body: $body})",
)
_ISSUES = Queries(
    "Issue",  # which in this API is never a pull request
    summary=f"closedAt stateReason author {_ACTOR} assignees(first: 10) {{ nodes {_ACTOR} }}",
    comment=f"{_WRITTEN} isMinimized",
    pinned="pinnedIssues",
    most_pinned=3,
    mutation="addComment(input: {subjectId: $id, body: $body})",
)


def for_service(service: Service) -> Queries:
    if service.scope != github.ISSUES:
        return _DISCUSSIONS
    if not github.recognise(urlsplit(service.site_url)):
        return _ISSUES  # not every Enterprise Server has issue types
    return replace(_ISSUES, summary=f"{_ISSUES.summary} issueType {{ name }}")
