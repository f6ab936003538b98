"""Mentions a person in a comment on a discussion or an issue."""

from typing import Any

from whoknows.sources.failures import NotSent
from whoknows.sources.http import CamelPayload, Reply
from whoknows.sources.services import github
from whoknows.sources.services.github import queries, schema
from whoknows.sources.services.github.api import RATE_LIMITS, REFUSALS, Api
from whoknows.sources.services.messages import Message
from whoknows.sources.services.sender import Sender, wrong_recipient
from whoknows.sources.services.service import Access, Service

WRITE_TOKEN = "GITHUB_WRITE_TOKEN"
_NOT_WRITTEN = (*REFUSALS, *RATE_LIMITS, "UNPROCESSABLE")


class _Thread(schema.Reference):
    closed: bool
    locked: bool


class _Repository(CamelPayload):
    thread: _Thread | None


class _User(CamelPayload):
    database_id: int | None


class _Target(CamelPayload):
    repository: _Repository
    user: _User | None


class _Added(schema.Outcome):
    data: dict[str, dict[str, Any] | None] | None = None


def write_access(service: Service) -> Access:
    return github.access(service, WRITE_TOKEN)


class GitHubSender(Sender):
    is_private = False

    def _request(self, message: Message, text: str) -> tuple[str, Any]:
        if not message.question_id.isdecimal():
            raise NotSent("A mention needs the number of a discussion or an issue.")
        api, wanted = Api(self.service, self.client, WRITE_TOKEN), queries.for_service(self.service)
        variables = {**api.repository, "number": int(message.question_id), "login": message.handle}
        target = api.query(wanted.target, _Target, variables)
        thread = target.repository.thread
        if thread is None or thread.closed or thread.locked:
            raise NotSent(f"Question {message.question_id} is closed, locked or gone.")
        if target.user is None or str(target.user.database_id) != message.user_id:
            raise wrong_recipient(message)
        variables = {"id": thread.id, "body": text}
        return self.service.api_url, {"query": wanted.add_comment, "variables": variables}

    def _is_taken(self, reply: Reply) -> bool:
        outcome = reply.parse(_Added)
        if outcome.data and outcome.data.get("added"):
            return True
        # An error deeper than the mutation itself arose after the write.
        errors = outcome.errors
        if errors and all(e.type in _NOT_WRITTEN and len(e.path) <= 1 for e in errors):
            raise NotSent(self._refusal(reply, repr(errors[0].message[:200])))
        return False

    def _refusal(self, reply: Reply, cause: str = "") -> str:
        return (
            f"GitHub refused the comment ({cause or f'HTTP {reply.status}'}). Check that "
            f"{WRITE_TOKEN} may write to {self.service.site_url}, or try later."
        )
