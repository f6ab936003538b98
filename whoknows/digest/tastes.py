"""The topics that people want or do not. A topic is a tag, or words in an untagged title."""

import re

import polars as pl

from whoknows.digest.roster import Roster


class Tastes:
    def __init__(self, roster: Roster) -> None:
        self._choosy = {row for row, entry in roster.entries.items() if entry.topics}
        self._fans: dict[str, set[int]] = {}
        self._foes: dict[str, set[int]] = {}
        for row, entry in roster.entries.items():
            for topics, people in ((entry.topics, self._fans), (entry.not_topics, self._foes)):
                for topic in topics:
                    people.setdefault(_words(topic), set()).add(row)

    def unwilling(self, title: str | None, tags: list[str]) -> list[int]:
        """The people who would not want this question."""
        if tags:
            topics = set(map(_words, tags))
        else:
            text = _words(title or "")
            topics = {topic for topic in (*self._fans, *self._foes) if topic in text}
        fans = set().union(*(self._fans.get(topic, ()) for topic in topics))
        foes = set().union(*(self._foes.get(topic, ()) for topic in topics))
        return list((self._choosy - fans) | foes)

    def notes(self, questions: pl.DataFrame) -> list[str]:
        """A warning for each topic that no question has ever had."""
        topics = {*self._fans, *self._foes}
        if not topics:
            return []
        tags = questions["tags"].explode().drop_nulls().unique()
        titles = _words(
            " ".join(questions.filter(pl.col("tags").list.len() == 0)["title"].drop_nulls())
        )
        return [
            f"The preferences name the topic {topic.strip()!r}, but no question has it."
            for topic in sorted(topics - set(map(_words, tags)))
            if topic not in titles
        ]


def _words(text: str) -> str:
    """Words between spaces: `Fluid dynamics` equals `fluid-dynamics`, and `c` is not in `c++`."""
    words = re.findall(r"\w+[+#]*", text.casefold()) or [text]
    return f" {' '.join(words)} "
