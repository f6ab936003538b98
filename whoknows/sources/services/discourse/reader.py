"""Lists a forum's topics, and fetches them."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.settings.live import LiveSettings
from whoknows.sources import http
from whoknows.sources.failures import Unavailable
from whoknows.sources.services.discourse import schema
from whoknows.sources.services.discourse.api import Api, BadRequest
from whoknows.sources.services.discourse.categories import Categories
from whoknows.sources.services.discourse.topics import as_thread
from whoknows.sources.services.reader import (
    DAY,
    RECENT,
    Category,
    Entry,
    Page,
    Reader,
    chunks,
    fingerprint,
    in_turn,
)
from whoknows.sources.services.service import Service
from whoknows.sources.services.threads import HIDDEN, MOVED, RESTRICTED, Thread, left_out

_POSTS_PER_CALL = 20
_REFETCHES_PER_READ = 2  # no listing shows an edit or a hidden reply, and each topic costs a call


class DiscourseReader(Reader):
    pages_shift = True

    def __init__(self, service: Service, client: http.Client, settings: LiveSettings) -> None:
        super().__init__(service, client, settings)
        self._api = Api(service, client)
        self._categories = Categories(self._api, settings.restricted_categories)
        category = service.scope.get("category")
        # Without l/latest, a category gives its default view, which may be Top.
        self._listing = f"c/{category}/l/latest.json" if category else "latest.json"
        self._scope = int(category.rpartition("/")[2]) if category else None

    def page(self, position: Any, since: float = 0) -> Page:
        """Pinned topics lead, however old they are."""
        days, number, reached = position or (0, 0, None)
        try:
            listing = self._list(page=number, **({"bumped_before": days} if days else {}))
        except BadRequest:
            # Past the last page that the forum allows, start anew among the older topics.
            older = reached and int((http.clock.time() - reached) // DAY) - 1
            if not older or older <= days:
                raise
            return self.page((older, 0, reached))
        if listing is None:
            raise self._api.refusal()
        entries = [self._entry(topic, topic.bumped_at.timestamp()) for topic in listing.topics]
        in_order = (topic for topic in listing.topics if not topic.is_pinned)
        oldest = min((topic.bumped_at.timestamp() for topic in in_order), default=math.inf)
        reached = oldest if oldest < math.inf else reached
        goes_on = listing.topics and listing.more_topics_url
        if position is None:
            entries = _with_refetches(entries)
        return Page(entries, oldest, [days, number + 1, reached] if goes_on else None)

    def find(self, ids: Sequence[str]) -> Sequence[Entry]:
        found: dict[str, Entry] = {}
        wanted = list(ids)
        # A forum that does not know `per_page` gives 30 at a time.
        while wanted and (listing := self._list(topic_ids=",".join(wanted))):
            topics = [topic for topic in listing.topics if str(topic.id) in wanted]
            found |= {str(t.id): self._entry(t, t.bumped_at.timestamp()) for t in topics}
            wanted = [topic_id for topic_id in wanted if topic_id not in found]
            if not topics or not listing.more_topics_url:
                break
        # No listing shows a muted topic, so only its own reply can say that it is gone.
        for topic in filter(None, map(self._topic, wanted)):
            dates = [topic.last_posted_at, *(post.created_at for post in topic.post_stream.posts)]
            active = max((date.timestamp() for date in dates if date), default=0)
            found[str(topic.id)] = self._entry(topic, active)
        return list(found.values())

    def threads(self, entries: Sequence[Entry]) -> Iterator[Thread]:
        for entry in entries:
            topic = entry.item if isinstance(entry.item, schema.Topic) else self._topic(entry.id)
            has_moved = topic and topic.category_id != entry.item.category_id
            if topic is None or topic.is_hidden or (has_moved and self._excluded(topic)):
                yield left_out(entry.id)  # since it was listed
            elif topic.post_stream.is_mega_topic:
                # It is a chat, not a question, and each new reply would cost 500 calls.
                yield left_out(entry.id, "topic of 10,000 posts or more")
            else:
                category = self._categories.name(topic.category_id or 0)
                yield as_thread(topic, self._all_posts(topic), category, self.service.site_url)

    def categories(self, ids: Collection[str]) -> dict[str, Category]:
        # The parents are remembered only to be asked for in the same call.
        self._categories.load([*map(int, ids), *self.memo.get("parent_categories", ())])
        self.memo["parent_categories"] = self._categories.parents()
        return {i: category for i in ids if (category := self._categories.describe(int(i)))}

    def _list(self, **params: Any) -> schema.TopicList | None:
        # A category may have an order of its own.
        wanted = {"order": "activity", "per_page": self.page_size, **params}
        if (listing := self._api.get(self._listing, schema.Listing, wanted)) is None:
            return None
        ids = [topic.category_id for topic in listing.topic_list.topics] + [self._scope]
        self._categories.load(filter(None, ids))
        self._categories.learn(listing.topic_list.categories)
        if self._scope and self._categories.is_public(self._scope) is False:
            raise WhoknowsError(
                f"Category {self._scope} of {self.service.site_url} is restricted. To read it, "
                "and have its titles shown and sent, put its number in live.restricted_categories."
            )
        return listing.topic_list

    def _entry(self, topic: schema.Summary, active: float) -> Entry:
        excluded = self._excluded(topic)
        shown = fingerprint(active, topic.shown, excluded)
        return Entry(
            str(topic.id), active, shown, str(topic.category_id or 0), excluded, item=topic
        )

    def _excluded(self, topic: schema.Summary) -> str | None:
        if topic.is_hidden:
            return HIDDEN
        category_id = topic.category_id or 0
        # What a forum shows to anyone is public, whatever else it says.
        if self._api.has_key and not self._categories.is_public(category_id):
            return RESTRICTED
        is_listed = isinstance(topic, schema.Listed)
        if not is_listed and self._scope not in (None, *self._categories.lineage(category_id)):
            return MOVED
        return None

    def _topic(self, topic_id: str) -> schema.Topic | None:
        topic = self._api.get(f"t/{topic_id}.json", schema.Topic)
        if topic and str(topic.id) == topic_id:  # a deleted one may redirect to another
            self._categories.load(filter(None, [topic.category_id]))
            return topic
        if self._api.get("latest.json", schema.Listing, {"per_page": 1}) is None:
            raise self._api.refusal()  # it is the whole forum that shuts us out
        return None

    def _all_posts(self, topic: schema.Topic) -> list[schema.Post]:
        posts = list(topic.post_stream.posts)
        missing = sorted(set(topic.post_stream.stream) - {post.id for post in posts})
        for ids in chunks(missing, _POSTS_PER_CALL):
            more = self._api.get(f"t/{topic.id}/posts.json", schema.Posts, {"post_ids[]": ids})
            if more is None:
                raise Unavailable(f"Topic {topic.id} vanished while it was read. Run again.")
            posts += more.post_stream.posts
        return sorted(posts, key=lambda post: post.post_number)


def _with_refetches(entries: Sequence[Entry]) -> list[Entry]:
    """Recent topics that take one call each are fetched again in turn."""
    now = http.clock.time()
    recent = [e for e in entries if e.active > now - RECENT and not e.excluded]
    short = sorted(e.id for e in recent if e.item.posts_count <= _POSTS_PER_CALL)
    chosen = in_turn(short, _REFETCHES_PER_READ, now)
    return [replace(entry, refetch=entry.id in chosen) for entry in entries]
