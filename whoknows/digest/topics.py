"""The topics that people want or do not. A topic is a tag, or else words in a title."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from whoknows.serving.catalogue import Catalogue


class TopicRule(NamedTuple):
    person: int
    only: Sequence[str]  # none means any
    never: Sequence[str]


class TopicFilter:
    def __init__(self, catalogue: Catalogue, rules: Iterable[TopicRule] = ()) -> None:
        self._catalogue = catalogue
        self._rules = [
            (person, {*map(_words, only)}, {*map(_words, never)})
            for person, only, never in rules
            if only or never
        ]
        self._topics = {topic for _, only, never in self._rules for topic in only | never}

    def unwilling(self, title: str, tags: list[str]) -> list[int]:
        """The people who would not want this question. Where it has tags, they decide on tags."""
        if not self._rules:
            return []
        text = _words(title)
        in_title = self._topics - self._tags if tags else self._topics
        topics = {*map(_words, tags), *(topic for topic in in_title if topic in text)}
        return [
            person
            for person, only, never in self._rules
            if (only and not only & topics) or never & topics
        ]

    def unknown(self, topics: Iterable[str]) -> list[str]:
        """Those that no question has ever had."""
        return [t for t in topics if _words(t) not in self._tags and _words(t) not in self._titles]

    @cached_property
    def _tags(self) -> set[str]:
        return {*map(_words, self._catalogue.tags)}

    @cached_property
    def _titles(self) -> str:
        return _words(" ".join(self._catalogue.texts["title"].to_list()))


def _words(text: str) -> str:
    """Words between spaces: `Fluid dynamics` equals `fluid-dynamics`, and `c` is not in `c++`."""
    words = re.findall(r"\w+[+#]*", text.casefold()) or [text]
    return f" {' '.join(words)} "
