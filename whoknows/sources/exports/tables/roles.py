"""What a table holds, by its name."""

import re
from pathlib import PurePath

from whoknows.sources.names import stem

# By the last word of the name, which may also be a plural.
_ROLES = {
    "questions": "question ticket topic thread issue discussion case conversation request",
    "answers": "answer reply replie response",
    "comments": "comment",
    "posts": "post message",
    "people": "user people person member author agent",
    "votes": "vote",
}
_ROLE_OF_WORD = {word: role for role, words in _ROLES.items() for word in words.split()}
_ROLE_OF_WORD |= {f"{word}s": role for word, role in _ROLE_OF_WORD.items()}
_ROLE_OF_WORD |= dict.fromkeys(["categories", "forums", "channels", "boards"], "categories")
_PART = re.compile(r"part[-_.]?\d.*|[\d_-]+|.*=.*|(?i:sheet) ?\d+")
_NOISE = {"export", "data", "all", "dump", "final", "copy", "new", "old", "table", "list", "v"}


def role_of(name: str) -> str | None:
    """What a file's name says that it holds; for a numbered part or sheet, its folder's."""
    path = PurePath(name)
    labels = [stem(path), *(folder.name for folder in path.parents)]
    label = next((label for label in labels if not _PART.fullmatch(label)), "")
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", stem(label))]
    words = [word for word in words if word not in _NOISE]
    if {"questions", "answers"} <= set(words):
        return "posts"
    return _ROLE_OF_WORD.get(words[-1]) if words else None
