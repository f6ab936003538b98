"""From a topic's posts to a thread."""

import re
from dataclasses import replace
from urllib.parse import quote

from whoknows.sources.services.discourse import schema
from whoknows.sources.services.messages import OWN_POST, is_own_post
from whoknows.sources.services.threads import HIDDEN, Post, Thread, assemble, left_out, person

# Posts that were imported from another forum keep their quotes as BBCode.
_QUOTE_TAG = re.compile(r"</?aside\b[^<>]*>|\[/?quote\b[^\[\]]*\]")
_SYSTEM = -1  # it also owns what imports and deleted accounts leave; lower ids are bots


def as_thread(
    topic: schema.Topic, posts: list[schema.Post], category: str | None, site_url: str
) -> Thread:
    if not posts or posts[0].post_number != 1 or posts[0].excluded:
        return left_out(str(topic.id), HIDDEN)
    first, *replies = posts
    if _is_own_topic(first, replies):
        return left_out(str(topic.id), OWN_POST)
    named = [s.post_number for s in topic.accepted_answers or [topic.accepted_answer] if s]
    solutions = [post for post in replies if post.post_number in named]
    solutions += [post for post in replies if post.accepted_answer]
    return assemble(
        _post(str(topic.id), first, site_url),
        [_reply(post, site_url) for post in replies],
        title=topic.title,
        tags=topic.tag_names,
        category=category,
        pinned=topic.is_pinned or topic.archetype == "banner",
        closed=topic.closed or topic.archived,
        url=f"{site_url}/t/{topic.id}",
        accepted_id=next((f"p{post.id}" for post in solutions if not post.excluded), None),
        conversation=True,
    )


def _is_signed(post: schema.Post) -> bool:
    return is_own_post(post.cooked) and not post.wiki  # anyone can edit a wiki


def _is_own_topic(first: schema.Post, replies: list[schema.Post]) -> bool:
    """A message that staff made public. A mere asker cannot hide the answers this way."""
    was_message = any(post.action_code == "public_topic" for post in replies)
    return _is_signed(first) and (was_message or first.staff or (first.user_id or 0) < 0)


def _reply(post: schema.Post, site_url: str) -> Post:
    reply = _post(f"p{post.id}", post, site_url)
    return replace(reply, excluded=OWN_POST) if _is_signed(post) else reply


def _post(post_id: str, post: schema.Post, site_url: str) -> Post:
    user_id = post.user_id or 0
    url = post.username and f"{site_url}/u/{quote(post.username)}"
    return Post(
        post_id,
        person(user_id, post.username, url) if user_id > 0 else None,
        post.created_at,
        post.updated_at,
        post.cooked and _without_quotes(post.cooked),
        post.likes,
        post.excluded,
        by_bot=user_id < _SYSTEM,
    )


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
