"""The fields of a Discourse forum's replies."""

from pydantic import AwareDatetime, Field

from whoknows.sources.http import Payload
from whoknows.sources.services.threads import HIDDEN_REPLY

_LIKE = 2
_REGULAR = 1


class Category(Payload):
    id: int
    name: str | None = None
    read_restricted: bool = True  # unless the forum says otherwise
    parent_category_id: int | None = None
    topic_count: int | None = None


class Categories(Payload):
    categories: list[Category]


class Site(Payload):
    categories: list[Category] | None = None
    lazy_load_categories: bool = False


class _Tag(Payload):
    name: str


class Summary(Payload):
    """What a listing and a topic's own reply both hold."""

    id: int
    title: str
    tags: tuple[str | _Tag, ...] | None = None
    category_id: int | None = None
    archetype: str = "regular"
    closed: bool = False
    archived: bool = False
    visible: bool = True
    deleted_at: str | None = None
    pinned: bool = False
    pinned_globally: bool = False
    unpinned: bool | None = None  # pinned, but dismissed by the user whose key this is
    posts_count: int = 0
    highest_post_number: int | None = None
    like_count: int | None = None
    has_accepted_answer: bool | None = None

    @property
    def tag_names(self) -> list[str]:
        """Sorted, as the forum's own order shifts with each tag's popularity."""
        return sorted(tag if isinstance(tag, str) else tag.name for tag in self.tags or ())

    @property
    def is_pinned(self) -> bool:
        return bool(self.pinned or self.pinned_globally or self.unpinned)

    @property
    def is_hidden(self) -> bool:
        is_message = self.archetype not in ("regular", "banner")
        return is_message or not self.visible or self.deleted_at is not None

    @property
    def shown(self) -> list[object]:
        fields = Summary.model_fields.keys() - {"tags"}
        return [self.model_dump(include=fields), self.tag_names]


class Listed(Summary):
    bumped_at: AwareDatetime


class TopicList(Payload):
    topics: list[Listed]
    more_topics_url: str | None = None
    categories: tuple[Category, ...] = ()  # those of the topics, where they are loaded lazily


class Listing(Payload):
    topic_list: TopicList


class _Action(Payload):
    id: int
    count: int = 0


class Post(Payload):
    id: int
    post_number: int
    created_at: AwareDatetime
    updated_at: AwareDatetime | None = None
    post_type: int = _REGULAR
    user_id: int | None = None
    username: str | None = None
    cooked: str | None = None
    actions_summary: tuple[_Action, ...] = ()
    accepted_answer: bool | None = None
    action_code: str | None = None  # of a moderation notice
    staff: bool = False
    wiki: bool = False
    hidden: bool = False
    user_deleted: bool = False
    deleted_at: str | None = None

    @property
    def likes(self) -> int:
        return sum(action.count for action in self.actions_summary if action.id == _LIKE)

    @property
    def excluded(self) -> str | None:
        if self.post_type != _REGULAR:
            return "staff note or moderation notice"
        return HIDDEN_REPLY if self.hidden or self.user_deleted or self.deleted_at else None


class _Stream(Payload):
    posts: list[Post]
    stream: tuple[int, ...] = ()
    is_mega_topic: bool = Field(False, alias="isMegaTopic")


class Posts(Payload):
    post_stream: _Stream


class _Solution(Payload):
    post_number: int


class Topic(Summary, Posts):
    last_posted_at: AwareDatetime | None = None
    accepted_answer: _Solution | None = None
    accepted_answers: tuple[_Solution, ...] | None = None
