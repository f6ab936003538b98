"""Which column holds what, by its name."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import product

from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.format import TableFormat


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
_ASSIGNEE = "resolvedby solvedby fixedby resolver assignee assignedto agent technician"
_ASSIGNEE += " caseowner ticketowner"
_PLACE = "category forum channel board"
_OF_WHAT = f"{_POST} {_ANSWER} {_PLACE}"
_BY_ID = "userid id accountid key"
_BY_NAME = "username login handle _ name displayname fullname"
_HANDLE = "username login handle"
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
    "author_handle": _joined(f"{_AUTHOR} _", _HANDLE),
    "asker_handle": _joined(_ASKER, _HANDLE),
    "answerer_handle": _joined(f"{_WRITER} {_ASSIGNEE}", _HANDLE),
    "asker": _people(_ASKER, _IDENTITY),
    "asker_name": _joined(_ASKER, _NAME),
    "answerer": _people(_WRITER, _IDENTITY) + _people(_ASSIGNEE, _IDENTITY),
    "answerer_name": _joined(f"{_WRITER} {_ASSIGNEE}", _NAME),
    "created": _joined(_POST, "created creation create posted asked opened submitted sent", _WHEN)
    + _joined("date time datetime", "created posted opened")
    + _joined(_POST, "timestamp datetime date time dateline")
    + _joined("published publishedat insertedat addedat"),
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
    "body": [*_joined(_POST, _TEXT), "bodymarkdown", "details", "post", "question"],
    "answer": [*_joined(_ANSWER, f"{_TEXT} _"), "solution", "closenotes", "resolution"],
    "tags": _joined(_POST, "tags labels tagnames tag keywords"),
    "category": _joined("category forum component channel board queue", "name _"),
    "category_id": _joined(_PLACE, "id"),
    "channel_kind": ["archetype", *_joined("channel conversation", "type kind")],
    "pinned": _joined("is _", "pinned sticky stickied", "_ at globally"),
    "score": _joined("likecount score votes votecount upvotes upvotecount likes answerscore"),
    "accepted_answer_id": _joined("acceptedanswer bestanswer solution accepted", "id postid"),
    "accepted": _joined("is _", "accepted acceptedanswer solution bestanswer"),
    "closed": _joined("is _", "closed", _WHEN),
    "status": _joined(_POST, "status state", "_ name"),
    "resolution": ["resolution", "resolutionname", "statereason"],
    "deleted": _joined(_OF_WHAT, "is _", "deleted")
    + _joined("is _", "deleted deletion removed", _WHEN)
    + _joined("is _", "spam draft minimized"),
    "hidden": _joined(_OF_WHAT, "is _", "hidden private internal confidential restricted")
    + _joined("is _", "secret sensitive staffonly internalonly readrestricted")
    + _joined("isprivate isinternal", f"note {_ANSWER}")
    + _joined("privacy confidentiality sensitivity securitylevel visibilitytype postpassword"),
    "public": [*_joined(_OF_WHAT, "is _", "public visible visibility"), "ispublished"],
    "url": _joined("html _ web question ticket topic", "url link permalink"),
    "vote_type": ["votetypeid"],
}

REPLY_WORDS = tuple(_ANSWER.split())
PRIVACY_FIELDS = ("deleted", "hidden", "public")
PROSE = r"[^\W\d]{2,}[,.!?]? +[^\W\d]{2,}|[\u3040-\u9fff]{6}"  # two words, or a run of CJK

_WRITER_KEYS = frozenset(_people(_WRITER, _IDENTITY))
_REPLY_LIKE = re.compile(r"[ck]omm?ent|repl(y|ies)|answer|response|(?<!re)solution|transcript")
_NOT_A_TEXT = re.compile(
    r"(id|count|at|date|time|by|author|user|owner|name|email|url|title|subject|type|status|reason"
    r"|code|sla|to|answerer|commenter)\d*$"
    r"|internal|private|satisfaction|survey|feedback|edit|revision"
)


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A column's name without case, spaces and marks: `Created at (UTC)` is `createdat`."""
    return re.sub(r"[\W_]|(utc|gmt)\W*$", "", name.casefold().replace("#", "number"))


@lru_cache(maxsize=4096)
def is_reply_like(column: str) -> bool:
    """Whether a key is that of a column for the text of replies."""
    return bool(_REPLY_LIKE.search(column) and not _NOT_A_TEXT.search(column))


def _keys(listed: str) -> list[str]:
    return [key(name) for name in listed.split(",") if name]


class Columns:
    """The spellings: the user's own first, then a product's in place of the general ones."""

    def __init__(self, settings: SourceSettings, product: TableFormat | None = None) -> None:
        self.settings = settings
        self.product = product
        self.given = {
            field: [names] if isinstance(names, str) else list(names)
            for field, names in settings.columns.items()
        }
        self._declared = {
            f: _keys(names) for f, names in (product.columns if product else {}).items()
        }
        self._given_keys = {key(name) for names in self.given.values() for name in names}
        ignored = self._given_keys.union(map(key, settings.ignore))
        taken = ignored.union(*self._declared.values())
        self.spellings: dict[str, list[str]] = {}
        for field, keys in SPELLINGS.items():
            is_replaced = field in self._declared and field not in PRIVACY_FIELDS
            declared = [k for k in self._declared.get(field, ()) if k not in ignored]
            general = [] if is_replaced else [k for k in keys if k not in taken]
            own = self.given_keys(field)
            self.spellings[field] = (
                list(dict.fromkeys(own + declared + general)) if all(own) else []
            )
        self._ranks = {f: {k: n for n, k in enumerate(keys)} for f, keys in self.spellings.items()}
        self.known = {spelling for keys in self.spellings.values() for spelling in keys}
        only_times = {"created", "updated"} - {*(product.first_filled if product else ())}
        texts = (keys for field, keys in self.spellings.items() if field not in only_times)
        # The keys of the columns that are never read as text.
        self.times = {k for k in self.known.difference(*texts) if not is_reply_like(k)}

    def given_keys(self, field: str) -> list[str]:
        return [key(name) for name in self.given.get(field, ())]  # type: ignore[call-overload]

    def is_product_of(self, keys: set[str]) -> bool:
        """A table that says who wrote each reply is no list of tickets, whoever made it."""
        signs = self.product.signs if self.product else ()
        has_writers = any(k not in self.known for k in keys & _WRITER_KEYS)
        return not has_writers and any(keys.issuperset(_keys(sign)) for sign in signs)

    def present(self, field: str, keys: Iterable[str]) -> list[str]:
        """Those of the keys that are spellings of the field, best first."""
        ranks = self._ranks[field]
        return sorted((k for k in keys if k in ranks), key=ranks.__getitem__)

    def is_assignee(self, column: str | None) -> bool:
        """Whether an answerer's column says who had the ticket, and not who wrote a reply."""
        is_declared = column in self._declared.get("answerer", ())
        return column is not None and (is_declared or column not in _WRITER_KEYS)

    def long(self, field: str, keys: Collection[str]) -> list[str]:
        """The columns for a long text. Each row has it from the best one that it fills."""
        present, found = self.present(field, keys), self.match(keys)
        if field == "body":  # `question` is the title if nothing else is, and else may be the text
            return [k for k in present if k != "question"] or [
                k for k in present if k != found.get("title", k)
            ]
        if "title" in found and self.is_assignee(found.get("answerer")):  # anyone may comment
            return [k for k in present if not k.startswith("comment") or k in self._given_keys]
        return present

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
        bare = found.get("author", "").removesuffix("id")  # `author` beside `author_id`
        is_free = bare in self.present("author", keys)[1:] and "author_name" not in self.given
        if is_free:
            found.setdefault("author_name", bare)
        for person in ("asker", "answerer"):  # the assignee's name is not that of a reply's author
            for name in (f"{person}_name", f"{person}_handle"):
                is_guessed = name not in self.given and name not in self._declared
                if is_guessed and found.get(name, "")[:5] != found.get(person, "")[:5]:
                    found.pop(name, None)
        if found.get("created") == found.get("clock"):
            found.pop("clock", None)
        return found
