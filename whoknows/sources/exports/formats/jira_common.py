"""What Jira's two kinds of export share."""

import re
from urllib.parse import quote

import polars as pl

from whoknows.sources.exports.format import MENTION, Format, is_named_as_bot, replaced
from whoknows.sources.links import Links

KEY = r"[A-Z][A-Z0-9_]*-\d+"
UNMARKED_NOTES = (
    "This export does not say which of a service project's comments are internal notes, so only "
    "their authors and times were read, and not their text."
)

_ACCOUNT_ID = re.compile(r"[0-9a-f]{24}|(\d+|qm|ug):[0-9a-f:-]+")
_QUOTES = r"(?s)\{quote\}.*?\{quote\}|(?m:^bq\. [^\n]*)"
_WIKI_MARKUP = {
    r"\{(code|noformat|color|panel|quote|anchor|html)(:[^}\n]*)?\}": " ",
    r"(?i)![^!\n|]+\.(png|jpe?g|gif|bmp|svg|webp|mp4|mov)(\|[^!\n]*)?!|\[\^[^\]\n]+\]": " ",
    r"\[~(?:accountid:)?([^\]\s<>]+)\]": MENTION,
    r"\[([^\[\]|\n]*)\|((?:https?|mailto):[^\]|\s]*)(?:\|[^\]\n]*)?\]": "${1} ${2}",
    r"\{\{([^\n]+?)\}\}": "`${1}`",
    r"(?m)^[ \t]*(h[1-6]|bq)\. ": "",
}


class Jira(Format):
    is_tracker = has_resolvers = True
    links = Links("/browse/{id}")

    def words(self, body: pl.Expr, is_reply: pl.Expr) -> pl.Expr:
        own = pl.when(is_reply).then(body.str.replace_all(_QUOTES, " ")).otherwise(body)
        return replaced(own, _WIKI_MARKUP)


def is_bot(*names: str | None) -> bool:
    return any(is_named_as_bot(name) or name == "Automation for Jira" for name in names)


def profile(site: str | None, person: str) -> str | None:
    """Jira Cloud knows people by an account id, and Jira Server by a login."""
    page = "jira/people/" if is_account_id(person) else "secure/ViewProfile.jspa?name="
    return f"{site}/{page}{quote(person, safe=':')}" if site and " " not in person else None


def is_account_id(person: str) -> bool:
    return bool(_ACCOUNT_ID.fullmatch(person))
