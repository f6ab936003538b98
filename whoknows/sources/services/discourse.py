"""A Discourse forum: each topic is a question, and its replies are answers."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import SplitResult, quote, urlsplit

from whoknows.errors import WhoknowsError
from whoknows.sources.services import discourse_schema as schema
from whoknows.sources.services.service import (
    Access,
    Caller,
    Entry,
    Page,
    Parsed,
    Reply,
    Service,
    folder_name,
    is_loopback,
)
from whoknows.sources.services.threads import HIDDEN, Post, Row, Thread, assemble, left_out

log = logging.getLogger(__name__)

SECRET = "DISCOURSE_API_KEY"
_KEY_HOST = "DISCOURSE_HOST"
# A page of a forum, after the folder that the forum may be installed in.
PAGE = re.compile(r"/(latest|top|hot|new|unread|categories|tags?|about|login|[tcu])(\.json|/.*)?$")
_CATEGORY = re.compile(r"/c/((?:[^/]+/)*?\d+)(?:\.json|/l/.*|/all|/none)?$")
# Posts that were imported from another forum keep their quotes as BBCode.
_QUOTE_TAG = re.compile(r"</?aside\b[^<>]*>|\[/?quote\b[^\[\]]*\]")
_POSTS_PER_CALL = 20
_SYSTEM = -1  # it also owns what imports and deleted accounts leave; lower ids are bots


def recognise(url: SplitResult) -> bool:
    return True  # forums live on any host


def describe(url: SplitResult) -> Service:
    base = PAGE.sub("", url.path)
    category = _CATEGORY.search(url.path)
    if not category and re.match(r"/(c|tags?)/", url.path[len(base) :]):
        raise WhoknowsError(
            "Give the URL of the whole forum, or of one category with its number, as in "
            "https://forum.example.org/c/support/6."
        )
    site_url = f"{url.scheme}://{url.netloc}{base}"
    scope = {"category": category[1]} if category else {}
    name = folder_name(url.netloc + base, scope.get("category"))
    return Service("discourse", name, site_url, site_url, scope)


def access(service: Service) -> Access:
    """Any unknown URL is taken for a forum, so a key goes only to the host it is meant for."""
    key = _key(service)
    if not key and os.environ.get(SECRET):
        log.warning("%s is not sent, because %s does not name this forum.", SECRET, _KEY_HOST)
    user = os.environ.get("DISCOURSE_API_USERNAME", "system")
    pace = 1.05 if key else 0.32  # 60 calls a minute for admin keys, 200 for an address
    headers = {"Api-Key": key, "Api-Username": user} if key else {}
    return Access(key, headers, pace=0 if is_loopback(service.api_url) else pace)


def _key(service: Service) -> str:
    forum = urlsplit(service.site_url)
    named = os.environ.get(_KEY_HOST, "").lower().rpartition("://")[2].partition("/")[0]
    return os.environ.get(SECRET, "").strip() if named in (forum.hostname, forum.netloc) else ""


class Reader:
    page_size = 30
    pages_shift = True

    def __init__(self, service: Service, client: Caller) -> None:
        self._service = service
        self._client = client
        category = service.scope.get("category")
        self._listing = f"c/{category}.json" if category else "latest.json"
        self._category = int(category.rpartition("/")[2]) if category else None
        self._listed_categories = {self._category}

    def page(self, floor: float, position: Any) -> Page:
        """Newest activity first, but for pinned topics, which lead however old they are."""
        number = position or 0
        wanted = {"order": "activity", "page": number}  # a category may have an order of its own
        listing = self._get(self._listing, schema.Listing, wanted)
        if listing is None:
            raise self._refusal()
        topics = listing.topic_list.topics
        self._listed_categories |= {topic.category_id for topic in topics}
        in_order = [topic for topic in topics if not (topic.pinned or topic.pinned_globally)]
        past_floor = in_order and in_order[-1].bumped_at.timestamp() < floor
        goes_on = topics and listing.topic_list.more_topics_url and not past_floor
        entries = [
            Entry(str(t.id), t.bumped_at.timestamp(), [*t.signs, t.category_id in self._restricted])
            for t in topics
        ]
        return Page(entries, number + 1 if goes_on else None)

    def threads(self, entries: Sequence[Entry]) -> Iterator[Thread]:
        return self.look_up([entry.id for entry in entries])

    def look_up(self, ids: Sequence[str]) -> Iterator[Thread]:
        for topic_id in ids:
            topic = self._get(f"t/{topic_id}.json", schema.Topic)
            if topic is None or str(topic.id) != topic_id:  # a deleted one may redirect to another
                self.page(0, None)  # stops the run if it is the forum that shut us out
                yield left_out(topic_id)
            elif not topic.visible or topic.deleted_at or topic.archetype == "private_message":
                yield left_out(topic_id, HIDDEN)
            elif topic.category_id in self._restricted:
                yield left_out(topic_id, "topic in a restricted category")
            elif self._category and topic.category_id not in self._listed_categories:
                yield left_out(topic_id, "topic moved to another category")
            else:
                yield self._thread(topic, self._all_posts(topic))

    @cached_property
    def _restricted(self) -> set[int]:
        """The categories that only a key shows, but for the one that the URL asks for."""
        if not _key(self._service):
            return set()
        site = self._get("site.json", schema.Site)
        if site is None:
            raise WhoknowsError(
                f"The key in {SECRET} may not read site.json, so staff-only categories cannot be "
                "told from public ones. Use a key with the scope Read-only."
            )
        return {c.id for c in site.categories if c.read_restricted and c.id != self._category}

    def _all_posts(self, topic: schema.Topic) -> list[schema.Post]:
        posts = list(topic.post_stream.posts)
        missing = sorted(set(topic.post_stream.stream) - {post.id for post in posts})
        for start in range(0, len(missing), _POSTS_PER_CALL):
            wanted = {"post_ids[]": missing[start : start + _POSTS_PER_CALL]}
            more = self._get(f"t/{topic.id}/posts.json", schema.Posts, wanted)
            if more is None:
                raise WhoknowsError(f"Topic {topic.id} vanished while it was read. Run again.")
            posts += more.post_stream.posts
        return sorted(posts, key=lambda post: post.post_number)

    def _get(
        self, path: str, shape: type[Parsed], params: dict[str, Any] | None = None
    ) -> Parsed | None:
        """None for what is missing or forbidden."""

        def read(reply: Reply) -> Parsed | None:
            if reply.status in (403, 404, 410):
                return None
            if reply.status != 200:
                raise self._refusal()
            return reply.parse(shape)

        return self._client.call(f"{self._service.api_url}/{path}", read, params)

    def _refusal(self) -> WhoknowsError:
        return WhoknowsError(
            f"{self._service.site_url} is not a Discourse forum that is open to read. Check the "
            f"URL. For a private forum set {SECRET}, DISCOURSE_API_USERNAME and {_KEY_HOST}; "
            "for another kind of service set live.service; for a file, download it first."
        )

    def _thread(self, topic: schema.Topic, posts: list[schema.Post]) -> Thread:
        if not posts or posts[0].post_number != 1 or posts[0].unfit:
            return left_out(str(topic.id), HIDDEN)
        named = [s.post_number for s in topic.accepted_answers or [topic.accepted_answer] if s]
        solutions = [post for post in posts[1:] if post.post_number in named]
        solutions += [post for post in posts[1:] if post.accepted_answer]
        return assemble(
            self._post(str(topic.id), posts[0]),
            [self._post(f"p{post.id}", post) for post in posts[1:]],
            title=topic.title,
            tags=topic.tag_names,
            closed=topic.closed or topic.archived,
            url=f"{self._service.site_url}/t/{topic.id}",
            accepted_id=next((f"p{post.id}" for post in solutions if not post.unfit), None),
            conversation=True,
        )

    def _post(self, post_id: str, post: schema.Post) -> Post:
        return Post(
            post_id,
            self._person(post),
            post.created_at,
            post.updated_at,
            post.cooked and _without_quotes(post.cooked),
            post.likes,
            post.unfit,
            by_bot=(post.user_id or 0) < _SYSTEM,
        )

    def _person(self, post: schema.Post) -> Row | None:
        if post.user_id is None or post.user_id < 1:
            return None
        url = post.username and f"{self._service.site_url}/u/{quote(post.username)}"
        return {"id": str(post.user_id), "name": post.username, "url": url}


def _without_quotes(cooked: str) -> str:
    """Quoted words are someone else's, and show nothing of what the author knows."""
    kept, start, depth = [], 0, 0
    for tag in _QUOTE_TAG.finditer(cooked):
        if depth:
            depth += -1 if tag[0][1] == "/" else 1
            start = tag.end()
        elif re.search(r"""^\[quote|class=["']quote\b""", tag[0]):
            kept.append(cooked[start : tag.start()])
            start, depth = tag.end(), 1
    return "".join([*kept, cooked[start:]])
