"""A Discourse forum.

`python -m tests.servers.discourse ARCHIVE [PORT]` serves a tar of saved topics until stopped.
"""

import json
import re
import sys
import tarfile
import threading
from datetime import UTC, datetime
from itertools import islice

from tests.servers.base import Answer, Server

NOT_FOUND = Answer({"errors": ["Not found"], "error_type": "not_found"}, 404)
FORBIDDEN = Answer({"errors": ["Not permitted"], "error_type": "invalid_access"}, 403)
_LISTED = ("id", "title", "tags", "category_id", "closed", "pinned", "visible", "like_count")


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def saved_topics(archive, limit=None):
    with tarfile.open(archive, "r|*") as tar:
        for member in islice((m for m in tar if m.name.endswith(".json")), limit):
            topic = json.load(tar.extractfile(member))
            topic["posts"] = topic.pop("post_stream")["posts"]
            topic["bumped_at"] = max(post["created_at"] for post in topic["posts"])
            yield topic


class Discourse(Server):
    def __init__(self, topics=(), port=0):
        super().__init__(port)
        self.topics = {topic["id"]: topic for topic in topics}
        self.key = None  # shows the restricted categories
        self.restricted = set()
        self.folder = ""  # that it is installed in
        self.category_order = "activity"  # or "created", oldest first

    def ask(self, number, at, user, **fields):
        topic = {"id": number, "title": f"Why isn't {number} prime?", "tags": ["primes"]}
        self.topics[number] = {**topic, "category_id": 1, "posts": [], **fields}
        self.reply(number, -number, at, user)

    def reply(self, number, post_id, at, user, **fields):
        topic = self.topics[number]
        topic["bumped_at"] = moment(at)
        post = {
            "id": post_id,
            "post_number": max((post["post_number"] for post in topic["posts"]), default=0) + 1,
            "post_type": 1,
            "created_at": moment(at),
            "updated_at": moment(at),
            "user_id": user,
            "username": user and f"René {user}",
            "cooked": f"<p>About {number}</p>",
        }
        topic["posts"].append({**post, **fields})

    def retag(self, number, tag, at):
        self.topics[number]["tags"] = [{"id": 9, "name": tag, "slug": tag}]

    def edit(self, number, post_id, body, at):
        self.post(number, post_id).update(cooked=body, updated_at=moment(at))
        self.topics[number]["bumped_at"] = moment(at)

    def accept(self, number, post_id, at):
        solution = {"post_number": self.post(number, post_id)["post_number"], "username": "x"}
        self.topics[number]["accepted_answers"] = [solution]

    def delete(self, number, post_id=None):
        if post_id:
            self.topics[number]["posts"].remove(self.post(number, post_id))
        else:
            del self.topics[number]

    def post(self, number, post_id):
        return next(post for post in self.topics[number]["posts"] if post["id"] == post_id)

    def answer(self, call):
        if call.headers["Api-Key"] not in (None, self.key):
            return FORBIDDEN
        if not call.path.startswith(self.folder):
            return NOT_FOUND
        path = call.path.removeprefix(self.folder)
        barred = set() if call.headers["Api-Key"] else self.restricted
        if path == "/site.json":
            shown = self.restricted - barred
            return Answer({"categories": [{"id": i, "read_restricted": True} for i in shown]})
        if listing := re.fullmatch(r"/(?:latest|c/.+/(\d+))\.json", path):
            topics = [t for t in self.topics.values() if t["category_id"] not in barred]
            topics = [t for t in topics if listing[1] in (None, str(t["category_id"]))]
            order = call.get("order", self.category_order if listing[1] else "activity")
            return self._list(topics, order, int(call.get("page", 0)))
        wanted = re.fullmatch(r"/t/(\d+)(/posts)?\.json", path)
        if not wanted or not (topic := self.topics.get(int(wanted[1]))):
            return NOT_FOUND
        if topic["category_id"] in barred:
            return FORBIDDEN
        if wanted[2]:
            posts = [post for post in topic["posts"] if str(post["id"]) in call.query["post_ids[]"]]
            return Answer({"post_stream": {"posts": posts[:20]}})
        stream = {"posts": topic["posts"][:20], "stream": [post["id"] for post in topic["posts"]]}
        fields = {k: v for k, v in topic.items() if k not in ("posts", "bumped_at")}
        return Answer({**fields, "post_stream": stream})

    def _list(self, topics, order, page):
        topics.sort(key=lambda t: (t.get("pinned", False), t["bumped_at"], t["id"]), reverse=True)
        if order == "created":
            topics.sort(key=lambda t: t["posts"][0]["created_at"])
        shown = [
            {
                **{name: topic[name] for name in _LISTED if name in topic},
                "bumped_at": topic["bumped_at"],
                "posts_count": len(topic["posts"]),
                "has_accepted_answer": any(map(topic.get, ("accepted_answer", "accepted_answers"))),
            }
            for topic in topics[page * 30 : page * 30 + 30]
        ]
        more = {"more_topics_url": f"/latest?page={page + 1}"} if len(shown) == 30 else {}
        return Answer({"topic_list": {"topics": shown, **more}})


if __name__ == "__main__":
    with Discourse(saved_topics(sys.argv[1]), *map(int, sys.argv[2:])) as forum:
        print(forum.url, flush=True)
        threading.Event().wait()
