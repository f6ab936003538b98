"""GitHub's GraphQL API, as far as Discussions go. Queries are validated and run for real."""

import json
from functools import cache

from graphql import GraphQLError, build_schema, execute_sync, parse, validate

from tests.servers.base import Answer, Server
from tests.servers.discourse import moment

TOKEN = "ghp_made-up"
_WRITTEN = """id: ID! author: Actor bodyHTML: String! createdAt: String! updatedAt: String!
  upvoteCount: Int!"""
SCHEMA = build_schema(f"""
type Query {{ repository(owner: String!, name: String!): Repository  node(id: ID!): Node }}
interface Node {{ id: ID! }}
interface Actor {{ login: String! }}
type User implements Actor {{ login: String!  databaseId: Int }}
type Bot implements Actor {{ login: String! }}
type Mannequin implements Actor {{ login: String! }}
enum Field {{ UPDATED_AT }}
enum Direction {{ DESC }}
input Order {{ field: Field!  direction: Direction! }}
type Repository {{
  discussions(first: Int!, after: String, orderBy: Order): Discussions!
  discussion(number: Int!): Discussion
}}
type PageInfo {{ hasNextPage: Boolean!  endCursor: String }}
type Discussions {{ pageInfo: PageInfo!  nodes: [Discussion] }}
type Comments {{ pageInfo: PageInfo!  totalCount: Int!  nodes: [DiscussionComment] }}
type Label {{ name: String! }}
type Labels {{ nodes: [Label] }}
type Category {{ slug: String!  isAnswerable: Boolean! }}
type Discussion implements Node {{
  {_WRITTEN} number: Int!  title: String!  url: String!  closed: Boolean!  category: Category!
  answer: DiscussionComment  answerChosenAt: String
  labels(first: Int!): Labels  comments(first: Int!, after: String): Comments!
}}
type DiscussionComment implements Node {{
  {_WRITTEN} isMinimized: Boolean!  deletedAt: String
  replies(first: Int!, after: String): Comments!
}}
""")


class GitHub(Server):
    def __init__(self, port=0):
        super().__init__(port)
        self.discussions = {}
        self.nodes = {}

    def ask(self, number, at, user, **fields):
        self.discussions[number] = self._node(f"D{number}", "Discussion", "comments", at, user)
        self.discussions[number].update(
            {
                "number": number,
                "title": f"Why isn't {number} prime?",
                "url": f"https://github.com/acme/tool/discussions/{number}",
                "closed": False,
                "category": {"slug": "q-a", "isAnswerable": True},
                "labels": {"nodes": [{"name": "primes"}]},
                **fields,
            }
        )

    def reply(self, number, comment_id, at, user, under=None, **fields):
        comment = self._node(f"C{comment_id}", "DiscussionComment", "replies", at, user)
        comment.update({"isMinimized": False, **fields})
        self.nodes[f"C{under}" if under else f"D{number}"]["children"].append(comment)
        self.discussions[number]["updatedAt"] = moment(at)

    def retag(self, number, tag, at):
        self.discussions[number]["labels"] = {"nodes": [{"name": tag}]}

    def edit(self, number, comment_id, body, at):
        self.nodes[f"C{comment_id}"].update(bodyHTML=body, updatedAt=moment(at))
        self.discussions[number]["updatedAt"] = moment(at)

    def accept(self, number, comment_id, at):
        answer = self.nodes[f"C{comment_id}"]
        self.discussions[number].update(answer=answer, answerChosenAt=moment(at))

    def delete(self, number, comment_id=None):
        if comment_id:
            self.discussions[number]["children"].remove(self.nodes[f"C{comment_id}"])
        else:
            del self.discussions[number]

    def answer(self, call):
        if call.headers["Authorization"] != f"Bearer {TOKEN}":
            no_allowance = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 2**32}
            return Answer({"message": "Bad credentials"}, 401, no_allowance)
        request = json.loads(call.body)
        root = {"repository": self._repository, "node": lambda _, id: self.nodes.get(id)}
        query = _validated(request["query"])
        result = execute_sync(SCHEMA, query, root, variable_values=request["variables"])
        errors = [
            {**e.extensions, "message": e.message, "path": e.path} for e in result.errors or ()
        ]
        return Answer({"data": result.data, **({"errors": errors} if errors else {})})

    def _repository(self, _, owner, name):
        if (owner, name) != ("acme", "tool"):
            raise _not_found("Repository")
        return {"discussions": self._list, "discussion": self._discussion}

    def _list(self, _, first, orderBy, after=None):
        keyed = {f"{d['updatedAt']} {d['number']:09}": d for d in self.discussions.values()}
        keys = sorted((key for key in keyed if not after or key < after), reverse=True)
        return _connection([(key, keyed[key]) for key in keys], first)

    def _discussion(self, _, number):
        if number not in self.discussions:
            raise _not_found("Discussion")
        return self.discussions[number]

    def _node(self, node_id, kind, children_field, at, user):
        children = []

        def page(_, first, after=0):
            numbered = [(str(place), child) for place, child in enumerate(children, 1)]
            return _connection(numbered[int(after or 0) :], first)

        author = {"__typename": "User", "login": f"René {user}", "databaseId": user}
        if user and user < 0:
            author = {"__typename": "Mannequin" if user == -1 else "Bot", "login": "helper"}
        self.nodes[node_id] = {
            "__typename": kind,
            "id": node_id,
            "author": user and author,
            "bodyHTML": "<p>About it</p>",
            "createdAt": moment(at),
            "updatedAt": moment(at),
            "upvoteCount": 0,
            "children": children,
            children_field: page,
        }
        return self.nodes[node_id]


@cache
def _validated(text):
    query = parse(text)
    assert not validate(SCHEMA, query)
    return query


def _connection(keyed, first):
    assert 1 <= first <= 100
    shown = keyed[:first]
    info = {"hasNextPage": len(keyed) > first, "endCursor": shown[-1][0] if shown else None}
    return {"nodes": [node for _, node in shown], "pageInfo": info, "totalCount": len(keyed)}


def _not_found(kind):
    return GraphQLError(f"Could not resolve to a {kind}", extensions={"type": "NOT_FOUND"})
