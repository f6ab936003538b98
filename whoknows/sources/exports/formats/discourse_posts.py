"""The table of posts in Discourse's database, as its Data Explorer saves it."""

from whoknows.sources.exports.format import TableFormat
from whoknows.sources.links import Links

FORMAT = TableFormat(
    "Discourse (tables)",
    signs=["topic_id, post_number"],
    columns={"score": "like_count", "status": "post_type", "deleted": "user_deleted"},
    # The types are a post, a moderator's notice, a small action and a whisper.
    statuses={"1": "Posted", "2": "Hidden", "3": "Hidden", "4": "Private"},
    links=Links("/t/{id}"),
)
