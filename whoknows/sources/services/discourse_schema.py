"""The shapes of a Discourse forum's replies."""

from pydantic import AwareDatetime

from whoknows.sources.services.service import Shape

_LIKE = 2
_REGULAR = 1


class _Tag(Shape):
    name: str


class _Summary(Shape):
    id: int
    title: str
    tags: tuple[str | _Tag, ...] | None = None
    category_id: int | None = None
    closed: bool = False
    archived: bool = False
    visible: bool = True

    @property
    def tag_names(self) -> list[str]:
        """Sorted, as the forum's own order shifts with each tag's popularity."""
        return sorted(tag if isinstance(tag, str) else tag.name for tag in self.tags or ())


class _Listed(_Summary):
    bumped_at: AwareDatetime
    pinned: bool = False
    pinned_globally: bool = False
    posts_count: int | None = None
    highest_post_number: int | None = None
    like_count: int | None = None
    has_accepted_answer: bool | None = None

    @property
    def signs(self) -> list[object]:
        shown = self.model_dump(exclude={"pinned", "pinned_globally", "bumped_at", "tags"})
        return [*shown.values(), self.tag_names]


class _TopicList(Shape):
    topics: list[_Listed]
    more_topics_url: str | None = None


class Listing(Shape):
    topic_list: _TopicList


class _Action(Shape):
    id: int
    count: int = 0


class Post(Shape):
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
    hidden: bool = False
    user_deleted: bool = False
    deleted_at: str | None = None

    @property
    def likes(self) -> int:
        return sum(action.count for action in self.actions_summary if action.id == _LIKE)

    @property
    def unfit(self) -> str | None:
        if self.post_type != _REGULAR:
            return "staff note or moderation notice"
        gone = self.hidden or self.user_deleted or self.deleted_at
        return "deleted or hidden reply" if gone else None


class _Stream(Shape):
    posts: list[Post]
    stream: tuple[int, ...] = ()


class Posts(Shape):
    post_stream: _Stream


class _Solution(Shape):
    post_number: int


class Topic(_Summary, Posts):
    archetype: str = "regular"
    deleted_at: str | None = None
    accepted_answer: _Solution | None = None
    accepted_answers: tuple[_Solution, ...] | None = None


class _Category(Shape):
    id: int
    read_restricted: bool = False


class Site(Shape):
    categories: list[_Category]
