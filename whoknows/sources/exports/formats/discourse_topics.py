"""A Discourse forum's topics, each saved from /t/ID.json. They are read as the live ones are."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import polars as pl
from pydantic import ValidationError

from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.filetypes.json_values import objects, text, valid
from whoknows.sources.exports.format import Format, Person, Post
from whoknows.sources.exports.rows import PRIVATE
from whoknows.sources.links import Links

if TYPE_CHECKING:
    from whoknows.sources.services.discourse.schema import Topic
    from whoknows.sources.services.threads import Row

_CATEGORIES = ("categories", "category_list.categories")  # in site.json and in categories.json
_BOT = Person("bot", is_bot=True)
_CUT_SHORT = (
    "Some topics lack replies, as Discourse gives only the first 20 posts. Save each as "
    "/t/ID.json?print=true, or give the forum's address in place of the files."
)


class DiscourseTopics(Format):
    name = "Discourse (saved topics)"
    filetype = "json"
    links = Links("/t/{id}")

    def __init__(self, settings: SourceSettings, site: str | None) -> None:
        super().__init__(settings, site)
        self._categories: dict[str | None, str | None] = {}  # the names of the public ones, by id
        self._lists_categories = False

    def recognises(self, file: PurePath, record: Any) -> bool:
        is_topic = bool(objects(record, "post_stream.posts") and text(record, "title"))
        return is_topic or any("read_restricted" in c for c in objects(record, *_CATEGORIES)[:1])

    def read(self, file: PurePath, record: Any) -> Iterator[Post]:
        from whoknows.sources.services.discourse.schema import Topic

        if not objects(record, "post_stream.posts"):
            self._list(objects(record, *_CATEGORIES))
            return
        try:
            yield from self._posts(Topic.model_validate(record))
        except ValidationError as error:
            problem = error.errors()[0]
            raise WhoknowsError(
                f"{file} is not a topic as Discourse saves it ({problem['loc'][-1]}: "
                f"{problem['msg']}). Save it again, or remove it."
            ) from None

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        """With a list of the categories, only those that it shows to be public are."""
        category = pl.col("category")
        is_private = self._lists_categories & ~category.is_in(list(self._categories))
        return posts.with_columns(
            pl.col("left_out").fill_null(pl.when(is_private).then(pl.lit(PRIVATE))),
            category.replace_strict(self._categories, default=None, return_dtype=pl.String),
        )

    def _list(self, categories: list[dict[str, Any]]) -> None:
        self._lists_categories = True
        for category in categories:
            if category.get("read_restricted") is False:
                self._categories[text(category, "id")] = text(category, "name")
                self._list(objects(category, "subcategory_list"))

    def _posts(self, topic: "Topic") -> Iterator[Post]:
        from whoknows.sources.services.discourse.topics import as_thread

        posts, topic_id = (
            sorted(topic.post_stream.posts, key=lambda p: p.post_number),
            str(topic.id),
        )
        if len(topic.post_stream.stream) > len(posts):
            self.notes[_CUT_SHORT] = None
        if topic.is_hidden:
            yield Post("question", topic_id, None, None, None, left_out=PRIVATE)
            return
        thread = as_thread(topic, posts, None, self.site or "")
        for number, reason in enumerate(Counter(thread.skipped).elements(), 1):
            unread = Post(
                "reply", topic_id, None, None, None, f"{topic_id}.{number}", left_out=reason
            )
            yield unread if thread.questions else replace(unread, kind="question")
        people = {row["id"]: self._person(row) for row in thread.people}
        for row in thread.questions:
            yield Post(
                "question",
                topic_id,
                people.get(row["asker_id"]),
                **_written(row),
                title=valid(row["title"]),
                tags=row["tags"],
                category=str(topic.category_id) if topic.category_id else None,
                pinned=row["pinned"],
                closed=row["closed"],
            )
            for reply in (*thread.answers, *thread.comments):
                author = _BOT if reply.get("by_bot") else people.get(reply["author_id"])
                is_accepted = reply["id"] == row["accepted_answer_id"]
                yield Post("reply", topic_id, author, **_written(reply), accepted=is_accepted)

    def _person(self, row: "Row") -> Person:
        return Person(row["id"], row["name"], row["handle"], self.site and row["url"])


def _written(row: "Row") -> dict[str, Any]:
    times = {name: row[name] and str(row[name]) for name in ("created", "updated")}
    return {**times, "id": row["id"], "body": text(row, "body"), "score": row["score"]}


FORMAT = DiscourseTopics
