"""The Stack Exchange API, version 2.3, which Teams shares."""

import gzip
import json
import re

from tests.servers.base import Answer, Server


def refusal(error_id, name, message=""):
    return Answer({"error_id": error_id, "error_name": name, "error_message": message}, 400)


class StackExchange(Server):
    def __init__(self, questions=(), answers=(), port=0):
        super().__init__(port)
        self.questions = {item["question_id"]: item for item in questions}
        self.answers = {item["answer_id"]: item for item in answers}
        self.quota = 10_000
        self.backoff = None
        self.has_filters = True
        self.needs = {}  # headers that a private site demands

    def ask(self, number, at, user):
        self.questions[number] = {
            **self._item(number, at, user),
            "title": f"Why isn&#39;t {number} prime?",
            "tags": ["primes"],
        }

    def reply(self, number, answer_id, at, user):
        self.answers[answer_id] = {**self._item(number, at, user), "answer_id": answer_id}
        self.questions[number]["last_activity_date"] = at

    def comment(self, post_id, comment_id, at, user):
        """It does not count as activity."""
        post = self.answers.get(post_id) or self.questions[post_id]
        comment = {**self._item(post["question_id"], at, user), "comment_id": comment_id}
        post.setdefault("comments", []).append(comment)

    def retag(self, number, tag, at):
        self.questions[number].update(tags=[tag], last_activity_date=at)

    def edit(self, number, answer_id, body, at):
        self.answers[answer_id].update(body=body, last_activity_date=at)
        self.questions[number]["last_activity_date"] = at

    def accept(self, number, answer_id, at):
        self.questions[number]["accepted_answer_id"] = answer_id

    def delete(self, number, answer_id=None):
        self.answers.pop(answer_id) if answer_id else self.questions.pop(number)

    def answer(self, call):
        if any(call.headers[name] != value for name, value in self.needs.items()):
            return refusal(402, "invalid_access_token")
        is_filter = call.path.endswith("/filters/create")
        if not (is_filter or call.get("site") or call.get("team") or call.path.startswith("/api/")):
            return refusal(400, "bad_parameter", "site is required")
        if self.quota <= 0:
            wait = "too many requests from this IP, more requests available in 80000 seconds"
            return refusal(502, "throttle_violation", wait)
        if is_filter and self.has_filters:
            return self._wrapped([{"filter": f"!{call.get('include')}"}], has_more=False)
        page, size = int(call.get("page", 1)), int(call.get("pagesize", 30))
        if page > 25 and not call.get("key") and not self.needs:
            return refusal(403, "access_denied", "page above 25 requires access token or app key")
        method = re.search(r"/2\.3/questions(?:/([\d;]+))?(/answers)?$", call.path)
        ids = {int(i) for i in method[1].split(";")} if method and method[1] else None
        if not method or size > 100 or len(ids or ()) > 100:
            return refusal(404, "no_method")
        items = self._select(call, ids, bool(method[2]))
        shown = [self._shown(call, item) for item in items[(page - 1) * size : page * size]]
        return self._wrapped(shown, has_more=len(items) > page * size)

    def _wrapped(self, items, has_more):
        self.quota -= 1
        wrapper = {
            "items": items,
            "has_more": has_more,
            "quota_max": 10_000,
            "quota_remaining": self.quota,
            **({"backoff": self.backoff} if self.backoff else {}),
        }
        packed = gzip.compress(json.dumps(wrapper).encode(), 1)
        return Answer(packed, headers={"Content-Encoding": "gzip"})

    def _select(self, call, ids, answers):
        by = {"activity": "last_activity_date", "creation": "creation_date"}
        order = by[call.get("sort", "activity")]
        tags = set(filter(None, call.get("tagged", "").split(";")))
        items = [
            item
            for item in (self.answers if answers else self.questions).values()
            if item["question_id"] in self.questions
            and (ids is None or item["question_id"] in ids)
            and item[order] >= int(call.get("min", 0))
            and item[order] <= int(call.get("max", item[order]))
            and tags <= set(item.get("tags", ()))
        ]
        return sorted(items, key=lambda item: item[order], reverse=call.get("order") != "asc")

    def _shown(self, call, item, kind=None):
        """Bodies, answers and comments come only where the filter names them."""
        kind = kind or ("answer" if "answer_id" in item else "question")
        named = call.get("filter", "").replace("withbody", f"{kind}.body")
        shown = dict(item)
        if kind == "question":
            own = [a for a in self.answers.values() if a["question_id"] == item["question_id"]]
            shown.update(answer_count=len(own), answers=[self._shown(call, a) for a in own])
        shown["comments"] = [self._shown(call, c, "comment") for c in item.get("comments", ())]
        extra = ("body", "answers", "comments")
        return {k: v for k, v in shown.items() if k not in extra or (v and f"{kind}.{k}" in named)}

    @staticmethod
    def _item(number, at, user):
        owner = {"user_id": user, "user_type": "registered", "display_name": f"Ren&#233;{user}"}
        return {
            "question_id": number,
            "creation_date": at,
            "last_activity_date": at,
            "score": 0,
            "body": f"<p>About {number}</p>",
            "owner": owner if user else {"user_type": "does_not_exist"},
        }
