"""Which column holds what, and which table is which, by their names."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import product
from pathlib import PurePath

from whoknows.settings.files import SourceSettings
from whoknows.sources.names import stem


def _joined(*choices: str) -> list[str]:
    """Every way to take one word of each choice, in order. A `_` is no word."""
    return ["".join(words).replace("_", "") for words in product(*map(str.split, choices))]


_THREAD = "question thread topic ticket conversation discussion issue case request"
_ANSWER = "answer reply response comment"
_POST = "_ post message question ticket topic thread issue case"
_ID = "id key number no uuid"
_WHEN = "at date _ on time datetime timestamp ts"
_DATED = _WHEN.replace("_", "")
_AUTHOR = "owner author user createdby creator poster postedby sender from member"
_ASKER = "asker askedby requester requestor reporter submitter openedby customer caller contact"
_WRITER = " ".join(["answerer answeredby responder", *_joined(_ANSWER, "author user owner by")])
_ASSIGNEE = "resolvedby solvedby assignee assignedto agent technician caseowner ticketowner"
_BY_ID = "userid id accountid key"
_BY_NAME = "username login handle _ name displayname fullname"
_NAME = "displayname login name fullname _"
_IDENTITY = f"{_BY_ID} email emailaddress mail {_BY_NAME}"
_TEXT = "body bodyhtml htmlbody cooked text content description message plainbody bodytext raw"


def _people(roles: str, ways: str) -> list[str]:
    """Any id is better than any mail address, and that than any name."""
    return [role + way for way in _joined(ways) for role in roles.split()]


# The spellings of each field, best first.
SPELLINGS = {
    "id": _joined(f"_ post message {_ANSWER}", _ID),
    "thread": [*_joined(_THREAD, _ID), "thread", "ticket"],
    "parent": _joined("parent postparent replyto inreplyto", "id postid messageid commentid _"),
    "position": ["postnumber"],
    "kind": _joined("post _ message record", "typeid type kind"),
    "author": _people(_AUTHOR, _IDENTITY) + _joined(_POST, "author poster") + _joined("email name"),
    "author_name": _joined(_AUTHOR, "displayname login name fullname")
    + _joined("displayname username fullname name"),
    "asker": _people(_ASKER, _IDENTITY),
    "asker_name": _joined(_ASKER, _NAME),
    "answerer": _people(_WRITER, _IDENTITY) + _people(_ASSIGNEE, _IDENTITY),
    "answerer_name": _joined(f"{_WRITER} {_ASSIGNEE}", _NAME),
    "created": _joined(_POST, "created creation create posted asked opened submitted sent", _WHEN)
    + _joined("date time datetime", "created posted opened")
    + _joined(_POST, "timestamp datetime date time dateline")
    + _joined("published publishedat insertedat"),
    "clock": ["time"],
    "updated": _joined("lastedit edited updated modified lastmodified lastupdated", _WHEN),
    "answered": _joined(_ANSWER, "created creation", _WHEN)
    + _joined("answered answer replied reply comment resolved solved", _DATED)
    + _joined("response resolution", "at date")  # their `time` is how long it took
    + _joined("answered replied resolved solved")  # a date, or just yes or no
    + _joined("closed close", _DATED)
    + _joined("date datetime", "resolved closed"),
    "title": [
        *_joined(_POST, "title subject summary"),
        "shortdescription",
        "ticketname",
        "question",
    ],
    "body": [*_joined(_POST, _TEXT), "bodymarkdown", "details", "post"],
    "answer": [*_joined(_ANSWER, f"{_TEXT} _"), "solution", "closenotes", "resolution"],
    "tags": _joined(_POST, "tags labels tagnames tag keywords"),
    "category": _joined("category forum component", "name _"),
    "score": _joined("likecount score votes votecount upvotes upvotecount likes answerscore"),
    "accepted_answer_id": _joined("acceptedanswer bestanswer solution accepted", "id postid"),
    "accepted": _joined("is _", "accepted acceptedanswer solution bestanswer"),
    "closed": _joined("is _", "closed", _WHEN),
    "status": _joined(_POST, "status state", "_ name"),
    "deleted": _joined("is _", "deleted deletion", _WHEN),
    "hidden": _joined("is _", "hidden private internal spam"),
    "public": _joined("is _", "public visible visibility"),
    "url": _joined("html _ web question ticket topic", "url link permalink"),
    "vote_type": ["votetypeid"],
}

# What a table holds, by the last word of its name.
_ROLES = {
    "questions": "question ticket topic thread issue discussion case conversation request",
    "answers": "answer reply replie response",
    "comments": "comment",
    "posts": "post message",
    "people": "user people person member author agent",
    "votes": "vote",
}
_ROLE_OF_WORD = {word: role for role, words in _ROLES.items() for word in _joined(words, "_ s")}
_PART = re.compile(r"part[-_.]?\d.*|[\d_-]+|.*=.*")
_NOISE = {"export", "data", "all", "dump", "final", "copy", "new", "old", "table", "list", "v"}


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A column's name without case, spaces and marks: `Created at (UTC)` is `createdat`."""
    return re.sub(r"[\W_]|(utc|gmt)\W*$", "", name.casefold().replace("#", "number"))


def role_of(name: str) -> str | None:
    """What a file's name says that it holds; for a numbered part, what its folder's name says."""
    path = PurePath(name)
    labels = [stem(path), *(folder.name for folder in path.parents)]
    label = next((label for label in labels if not _PART.fullmatch(label)), "")
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", stem(label))]
    words = [word for word in words if word not in _NOISE]
    if {"questions", "answers"} <= set(words):
        return "posts"
    return _ROLE_OF_WORD.get(words[-1]) if words else None


class Columns:
    """The spellings, with the user's own ahead of all others."""

    def __init__(self, settings: SourceSettings) -> None:
        self.given = {
            field: [names] if isinstance(names, str) else list(names)
            for field, names in settings.columns.items()
        }
        self._given_keys = taken = {key(name) for names in self.given.values() for name in names}
        self.spellings = {f: [k for k in keys if k not in taken] for f, keys in SPELLINGS.items()}
        for field, names in self.given.items():
            self.spellings[field] = [*map(key, names), *self.spellings[field]] if all(names) else []
        self.known = {spelling for keys in self.spellings.values() for spelling in keys}

    def present(self, field: str, keys: Collection[str]) -> list[str]:
        return [spelling for spelling in dict.fromkeys(self.spellings[field]) if spelling in keys]

    def count_known(self, names: Iterable[str]) -> int:
        return len(self.known.intersection(map(key, names)))

    def match(self, keys: Collection[str], replies: bool = False) -> dict[str, str]:
        """The column for each field that has one. `replies` says that no row is a question."""
        if "posttypeid" in keys:  # a dump has this name only for an owner who is gone
            keys = set(keys) - {"ownerdisplayname"}
        found = {f: present[0] for f in self.spellings if (present := self.present(f, keys))}
        for field, rival in (("author", "asker"), ("parent", "thread")):
            if found.get(field) in self._given_keys and found.get(rival) not in self._given_keys:
                found.pop(rival, None)
        # Beside another id, or in a table of replies, post_id names the post replied to.
        names_other_post = "postid" in keys and (replies or found.get("id") != "postid")
        if names_other_post and "thread" not in found and "postid" in self.spellings["id"]:
            found["thread"] = "postid"
            found.pop("id")
            found.update(("id", k) for k in self.present("id", set(keys) - {"postid"})[:1])
        for person in ("asker", "answerer"):  # the assignee's name is not that of a reply's author
            name = f"{person}_name"
            if name not in self.given and found.get(name, "")[:5] != found.get(person, "")[:5]:
                found.pop(name, None)
        if found.get("created") == found.get("clock"):
            found.pop("clock", None)
        return found
