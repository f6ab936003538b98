"""A Discourse forum.

`python -m tests.servers.discourse ARCHIVE [PORT]` serves a tar of saved topics until stopped.
"""

import json
import re
import sys
import tarfile
import threading
import time
from collections import Counter
from datetime import UTC, datetime
from itertools import islice

from tests.servers.base import Answer, Server
from tests.servers.markdown import render

NOT_FOUND = Answer({"errors": ["Not found"], "error_type": "not_found"}, 404)
FORBIDDEN = Answer({"errors": ["Not permitted"], "error_type": "invalid_access"}, 403)
INVALID = Answer({"errors": ["Invalid parameters"], "error_type": "invalid_parameters"}, 400)
_LISTED = (
    "id", "title", "tags", "category_id", "archetype", "closed", "pinned", "visible", "like_count",
    "bumped_at",
)  # fmt: skip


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
    """As in the real one, moving, hiding or deleting moves no topic up the list."""

    def __init__(self, topics=(), port=0):
        super().__init__(port)
        self.topics = {topic["id"]: topic for topic in topics}
        self.key = None  # an admin's: it shows messages, unlisted topics and restricted categories
        self.write_key = None  # with the scopes topics: write and users: show
        self.usernames = {}  # those that are not René1, René2 ..., by user id
        self.messages = []  # the topics that were sent with the write key
        self.restricted = set()
        self.muted = set()
        self.parents = {}  # of subcategories
        self.deleted_categories = set()
        self.lazy_categories = False
        self.is_old = False  # before version 3.2: no `per_page`, no categories/find.json
        self.cached_counts = None  # those that site.json still shows
        self.folder = ""  # that it is installed in
        self.category_order = "activity"  # or "created", oldest first
        self.category_view = "latest"  # or "top"
        self.last_page = 2000
        self.mega_topic_posts = 10_000
        self.clock = time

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
            "username": user and f"René{user}",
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

    def hide(self, number, post_id):
        self.post(number, post_id)["hidden"] = True

    def counts(self):
        return Counter(t["category_id"] for t in self.topics.values() if _is_listed(t))

    def answer(self, call):
        if not call.path.startswith(self.folder):
            return NOT_FOUND
        path = call.path.removeprefix(self.folder)
        if self.write_key and call.headers["Api-Key"] == self.write_key:
            return self._write(call, path)
        if call.headers["Api-Key"] not in (None, self.key) or call.method != "GET":
            return FORBIDDEN
        if path == "/site.json":
            categories = self._categories(call, counts=self.cached_counts)
            lazy = {"lazy_load_categories": True}
            return Answer(lazy if self.lazy_categories else {"categories": categories})
        if path == "/categories/find.json" and not self.is_old:
            found = self._categories(call, set(map(int, call.query["ids[]"])))
            return Answer({"categories": found}) if found else NOT_FOUND
        if listing := re.fullmatch(r"/(?:latest|c/.+/(\d+)(/l/latest)?)\.json", path):
            is_top = listing[1] and not listing[2] and self.category_view == "top"
            return self._list(call, listing[1] and int(listing[1]), is_top)
        wanted = re.fullmatch(r"/t/(\d+)(/posts)?\.json", path)
        topic = wanted and self.topics.get(int(wanted[1]))
        if not topic or not self._may_see(call, topic["category_id"]):
            return NOT_FOUND
        if wanted[2]:
            posts = [post for post in topic["posts"] if str(post["id"]) in call.query["post_ids[]"]]
            return Answer({"post_stream": {"posts": posts[:20]}})
        stream = {"stream": [post["id"] for post in topic["posts"]]}
        if len(topic["posts"]) >= self.mega_topic_posts:
            stream = {"isMegaTopic": True}
        fields = {k: v for k, v in topic.items() if k not in ("posts", "bumped_at")}
        return Answer({**fields, "post_stream": {"posts": topic["posts"][:20], **stream}})

    def _write(self, call, path):
        users = {self.usernames.get(i, f"René{i}").lower(): i for i in range(1, 1000)}
        if profile := re.fullmatch(r"/u/([^/]+)\.json", path):
            user = users.get(profile[1].lower())
            return Answer({"user": {"id": user}}) if user else NOT_FOUND
        if (call.method, path) != ("POST", "/posts.json"):
            return FORBIDDEN
        post = json.loads(call.body)
        assert post["archetype"] == "private_message"
        recipients = [users.get(name) for name in post["target_recipients"].lower().split(",")]
        if None in recipients or not 2 <= len(post["title"]) <= 255 or len(post["raw"]) > 32_000:
            return Answer({"action": "create_post", "errors": ["That is not valid"]}, 422)
        number = 900_000 + len(self.messages)
        fields = {"title": post["title"], "recipients": recipients, "archetype": post["archetype"]}
        self.ask(number, self.clock.time(), 999, category_id=None, **fields)
        self.post(number, -number)["cooked"] = render(post["raw"])
        self.messages.append(self.topics[number])
        return Answer({"id": -number, "topic_id": number})

    def _may_see(self, call, category):
        """A message has no category."""
        return call.headers["Api-Key"] or (category and category not in self.restricted)

    def _categories(self, call, ids=None, counts=None):
        counts = counts or self.counts()
        return [
            {
                "id": i,
                "name": f"Category {i}",
                "read_restricted": i in self.restricted,
                "topic_count": counts[i],
                **({"parent_category_id": self.parents[i]} if i in self.parents else {}),
            }
            for i in range(1, 30)
            if i not in self.deleted_categories and i in (ids or [i]) and self._may_see(call, i)
        ]

    def _list(self, call, category, is_top):
        page = int(call.get("page", 0))
        size = 30 if self.is_old else int(call.get("per_page", 30))
        if page > self.last_page or size > 100:
            return INVALID
        if category and not self._categories(call, {category}):
            return NOT_FOUND
        ids = call.get("topic_ids") and set(map(int, call.get("topic_ids").split(",")))
        days = int(call.get("bumped_before", 0))
        before = moment(self.clock.time() - days * 86_400) if days else "9999"
        barred = self.muted - {category} | (set() if call.headers["Api-Key"] else self.restricted)
        topics = [
            t
            for t in (filter(None, map(self.topics.get, ids)) if ids else self.topics.values())
            if t["category_id"] not in barred
            and category in (None, t["category_id"], self.parents.get(t["category_id"]))
            and (_is_listed(t) or (t["category_id"] and call.headers["Api-Key"]))
            and t["bumped_at"] < before
            and (t.get("like_count") or not is_top)
        ]
        topics.sort(key=lambda t: (t.get("pinned", False), t["bumped_at"], t["id"]), reverse=True)
        if call.get("order", self.category_order if category else "activity") == "created":
            topics.sort(key=lambda t: t["posts"][0]["created_at"])
        shown = [
            {
                **{name: topic[name] for name in _LISTED if name in topic},
                "posts_count": len(topic["posts"]),
                "has_accepted_answer": any(map(topic.get, ("accepted_answer", "accepted_answers"))),
            }
            for topic in topics[page * size : (page + 1) * size]
        ]
        more = {"more_topics_url": f"/latest?page={page + 1}"} if len(shown) == size else {}
        if self.lazy_categories and shown:
            own = {topic["category_id"] for topic in shown}
            more["categories"] = self._categories(call, own | set(map(self.parents.get, own)))
            for badge in more["categories"]:
                del badge["topic_count"]
        return Answer({"topic_list": {"topics": shown, **more}})


def _is_listed(topic):
    return topic["category_id"] and topic.get("visible", True)


if __name__ == "__main__":
    with Discourse(saved_topics(sys.argv[1]), *map(int, sys.argv[2:])) as forum:
        print(forum.url, flush=True)
        threading.Event().wait()
