"""GitHub's GraphQL API, for discussions and issues. Queries are validated and run for real."""

import json
import time
from functools import cache

from graphql import GraphQLError, build_schema, execute_sync, parse, validate

from tests.servers.base import Answer, Server
from tests.servers.discourse import moment
from tests.servers.markdown import render

TOKEN = "ghp_made-up"
WRITE_TOKEN = "ghp_made-up-to-write"  # of user 999
_PAGE = "first: Int, last: Int, after: String"
_WRITTEN = "id: ID!  author: Actor  bodyHTML: String!  createdAt: String!  lastEditedAt: String"
_THREAD = f"""{_WRITTEN} number: Int!  title: String!  url: String!  updatedAt: String!
  closed: Boolean!  locked: Boolean!  labels(first: Int!): Labels"""
SCHEMA = build_schema(
    f"""
type Query {{
  repository(owner: String!, name: String!): Repository
  node(id: ID!): Node
  user(login: String!): User
}}
type Mutation {{
  addDiscussionComment(input: DiscussionCommentInput!): Added
  addComment(input: CommentInput!): Added
}}
input CommentInput {{ subjectId: ID!  body: String! }}
input DiscussionCommentInput {{ discussionId: ID!  body: String! }}
type Added {{ clientMutationId: String }}
interface Node {{ id: ID! }}
interface Actor {{ login: String! }}
type User implements Actor {{ login: String!  databaseId: Int }}
type Bot implements Actor {{ login: String! }}
type Mannequin implements Actor {{ login: String! }}
enum Field {{ UPDATED_AT }}
enum Direction {{ DESC }}
input Order {{ field: Field!  direction: Direction! }}
type Repository {{
  discussions({_PAGE}, orderBy: Order): Discussions!
  discussion(number: Int!): Discussion
  pinnedDiscussions(first: Int!): Pins!
  issues({_PAGE}, orderBy: Order): Issues!
  issue(number: Int!): Issue
  pinnedIssues(first: Int!): Pins
}}
type PageInfo {{ hasNextPage: Boolean!  endCursor: String }}
type Label {{ name: String! }}
type Pin {{ discussion: Discussion!  issue: Issue! }}
type Category {{ name: String!  slug: String!  isAnswerable: Boolean! }}
type Discussion implements Node {{
  {_THREAD} upvoteCount: Int!  category: Category!  comments({_PAGE}): DiscussionComments!
  answer: DiscussionComment  answerChosenAt: String
}}
type DiscussionComment implements Node {{
  {_WRITTEN} upvoteCount: Int!  isMinimized: Boolean!  deletedAt: String
  replies({_PAGE}): DiscussionComments!
}}
type Issue implements Node {{
  {_THREAD} closedAt: String  stateReason: String  issueType: Label
  assignees(first: Int!): Users!  comments({_PAGE}): IssueComments!
}}
type IssueComment implements Node {{ {_WRITTEN} isMinimized: Boolean! }}
"""
    + "".join(
        f"type {name}s {{ pageInfo: PageInfo!  totalCount: Int!  nodes: [{name}] }}"
        for name in (
            "Label",
            "Pin",
            "User",
            "Discussion",
            "DiscussionComment",
            "Issue",
            "IssueComment",
        )
    )
)


class GitHub(Server):
    """Only a new comment is sure to move a thread up the list."""

    def __init__(self, port=0):
        super().__init__(port)
        self.type = "Discussion"  # or "Issue" or "PullRequest": of the threads that `ask` opens
        self.threads = {}
        self.nodes = {}
        self.pinned = set()
        self.usernames = {}  # those that are not René1, René2 ..., by user id
        self.messages = []  # the comments that were added with the write token
        self.clock = time

    def ask(self, number, at, user, **fields):
        self.threads[number] = self._node(f"D{number}", self.type, "comments", at, user)
        self.threads[number].update(
            {
                "number": number,
                "title": f"Why isn't {number} prime?",
                "url": f"https://github.com/acme/tool/{self.type.lower()}s/{number}",
                "updatedAt": moment(at),
                "closed": False,
                "locked": False,
                "category": {"name": "Q&A", "slug": "q-a", "isAnswerable": True},
                "labels": {"nodes": [{"name": "primes"}]},
                "assignees": {"nodes": []},
                **fields,
            }
        )

    def reply(self, number, comment_id, at, user, under=None, **fields):
        kind = f"{self.threads[number]['__typename']}Comment"
        comment = self._node(f"C{comment_id}", kind, "replies", at, user)
        comment.update({"isMinimized": False, **fields})
        self.nodes[f"C{under}" if under else f"D{number}"]["children"].append(comment)
        self.threads[number]["updatedAt"] = moment(at)

    def retag(self, number, tag, at):
        self.threads[number]["labels"] = {"nodes": [{"name": tag}]}

    def edit(self, number, comment_id, body, at):
        self.nodes[f"C{comment_id}"].update(bodyHTML=body, lastEditedAt=moment(at))

    def assign(self, number, *users):
        self.threads[number]["assignees"] = {"nodes": list(map(_actor, users))}

    def close(self, number, at, reason="COMPLETED"):
        closed = {"closed": True, "closedAt": moment(at), "stateReason": reason}
        self.threads[number].update(closed, updatedAt=moment(at))

    def hide(self, number, comment_id):
        self.nodes[f"C{comment_id}"]["isMinimized"] = True

    def accept(self, number, comment_id, at):
        answer = self.nodes[f"C{comment_id}"]
        self.threads[number].update(answer=answer, answerChosenAt=moment(at))

    def delete(self, number, comment_id=None):
        if comment_id:
            self.threads[number]["children"].remove(self.nodes[f"C{comment_id}"])
        else:
            del self.threads[number]

    def answer(self, call):
        token = call.headers["Authorization"].removeprefix("Bearer ")
        if token not in (TOKEN, WRITE_TOKEN):
            no_allowance = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 2**32}
            return Answer({"message": "Bad credentials"}, 401, no_allowance)
        request = json.loads(call.body)
        root = {
            "repository": self._repository,
            "node": lambda _, id: self.nodes.get(id),
            "user": self._user,
            "addComment": lambda _, input: self._add(token, "Issue", *input.values()),
            "addDiscussionComment": lambda _, input: self._add(
                token, "Discussion", *input.values()
            ),
        }
        query = _validated(request["query"])
        result = execute_sync(SCHEMA, query, root, variable_values=request["variables"])
        errors = [
            {**e.extensions, "message": e.message, "path": e.path} for e in result.errors or ()
        ]
        return Answer({"data": result.data, **({"errors": errors} if errors else {})})

    def _add(self, token, kind, thread_id, body):
        if token != WRITE_TOKEN:
            raise _error("FORBIDDEN", "Resource not accessible by personal access token")
        assert self.nodes[thread_id]["__typename"] == kind
        number, comment_id = self.nodes[thread_id]["number"], 900_000 + len(self.messages)
        rendered = render(body).replace("<p>", '<p dir="auto">')
        self.reply(number, comment_id, self.clock.time(), 999, bodyHTML=rendered)
        self.messages.append(self.nodes[f"C{comment_id}"])
        return {}

    def _user(self, _, login):
        for user in range(1, 1000):
            if self.usernames.get(user, f"René{user}").lower() == login.lower():
                return _actor(user)
        raise _error("NOT_FOUND", "Could not resolve to a User")

    def _repository(self, _, owner, name):
        if (owner, name) != ("acme", "tool"):
            raise _error("NOT_FOUND", "Could not resolve to a Repository")
        return self._fields("Discussion") | self._fields("Issue")

    def _fields(self, kind):
        threads = {n: thread for n, thread in self.threads.items() if thread["__typename"] == kind}

        def listing(_, first, orderBy, after=None):
            keyed = {f"{t['updatedAt']} {t['number']:09}": t for t in threads.values()}
            keys = sorted((key for key in keyed if not after or key < after), reverse=True)
            return _connection([(key, keyed[key]) for key in keys], first, len(threads))

        def one(_, number):
            if number not in threads:
                raise _error("NOT_FOUND", f"Could not resolve to a {kind}")
            return threads[number]

        field = kind.lower()
        pins = {"nodes": [{field: threads[number]} for number in self.pinned & threads.keys()]}
        return {f"{field}s": listing, field: one, f"pinned{kind}s": pins}

    def _node(self, node_id, kind, children_field, at, user):
        children = []

        def page(_, first=None, last=None, after=None):
            numbered = [(str(place), child) for place, child in enumerate(children, 1)]
            shown = numbered[-last:] if last else numbered[int(after or 0) :]
            return _connection(shown, first or last, len(children))

        self.nodes[node_id] = {
            "__typename": kind,
            "id": node_id,
            "author": _actor(user),
            "bodyHTML": '<p dir="auto">About it</p>',
            "createdAt": moment(at),
            "upvoteCount": 0,
            "children": children,
            children_field: page,
        }
        return self.nodes[node_id]


def _actor(user):
    if user and user < 0:
        return {"__typename": "Mannequin" if user == -1 else "Bot", "login": "helper"}
    return user and {"__typename": "User", "login": f"René{user}", "databaseId": user}


@cache
def _validated(text):
    query = parse(text)
    assert not validate(SCHEMA, query)
    return query


def _connection(keyed, first, total):
    assert 1 <= first <= 100
    shown = keyed[:first]
    info = {"hasNextPage": len(keyed) > first, "endCursor": shown[-1][0] if shown else None}
    return {"nodes": [node for _, node in shown], "pageInfo": info, "totalCount": total}


def _error(kind, message):
    return GraphQLError(message, extensions={"type": kind})
