"""Version 3 of an Enterprise site's API, for the private team `acme`."""

import html
import math
import re

from tests.servers.base import Answer
from tests.servers.discourse import moment
from tests.servers.stackexchange import StackExchange

TOKEN = "made-up"


class PrivateTeam(StackExchange):
    def answer(self, call):
        if call.headers["Authorization"] != f"Bearer {TOKEN}":
            return Answer({"title": "Unauthorized"}, 401)
        method = re.fullmatch(r"/api/v3/teams/acme/questions(?:/(\d+)/answers)?", call.path)
        if not method or (method[1] and int(method[1]) not in self.questions):
            return Answer({"title": "Not found"}, 404)
        if method[1]:
            items = [self._answer(answer) for answer in self._answers_to(int(method[1]))]
        else:
            ids = set(map(int, call.query.get("questionId", self.questions)))
            items = [self._question(self.questions[i]) for i in ids & self.questions.keys()]
            order = "lastActivityDate" if call.get("sort") == "activity" else "creationDate"
            items.sort(key=lambda item: item[order], reverse=call.get("order") == "desc")
        page, size = int(call.get("page", 1)), int(call.get("pageSize", 30))
        totals = {"totalCount": len(items), "totalPages": math.ceil(len(items) / size)}
        return Answer({"items": items[(page - 1) * size : page * size], **totals})

    def _answers_to(self, number):
        return [answer for answer in self.answers.values() if answer["question_id"] == number]

    def _question(self, item):
        return {
            **_post(item, item["question_id"]),
            "title": html.unescape(item["title"]),
            "tags": [{"name": tag} for tag in item["tags"]],
            "answerCount": len(self._answers_to(item["question_id"])),
            "isAnswered": "accepted_answer_id" in item,
        }

    def _answer(self, item):
        accepted = self.questions[item["question_id"]].get("accepted_answer_id")
        return {**_post(item, item["answer_id"]), "isAccepted": item["answer_id"] == accepted}


def _post(item, post_id):
    owner = item["owner"]
    name = html.unescape(owner.get("display_name", ""))
    return {
        "id": post_id,
        "body": item["body"],
        "creationDate": moment(item["creation_date"]),
        "lastActivityDate": moment(item["last_activity_date"]),
        "owner": {"id": owner["user_id"], "name": name} if name else None,
    }
