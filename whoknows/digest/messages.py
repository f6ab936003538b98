"""What a person is sent."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

LONGEST_TITLE = 200


@dataclass(frozen=True)
class Item:
    """One question in a digest."""

    id: str
    title: str
    url: str | None
    created: datetime
    tags: list[str]
    chance: float
    like: str | None  # the title of the most similar question that this person has answered


@dataclass(frozen=True)
class Digest:
    user_id: str
    name: str
    items: Sequence[Item]

    def title(self, community: str) -> str:
        count = f"{len(self.items)} open question{'s' * (len(self.items) != 1)}"
        return f"{count} in {community} for {_short(self.name, 60)}"

    def lines(self) -> Iterator[str]:
        """A community's own words never start a line, and a link has one to itself."""
        for place, item in enumerate(self.items, 1):
            if place > 1:
                yield ""
            yield f"({place}) {_short(item.title, LONGEST_TITLE)}"
            yield item.url or f"Question {_short(item.id, 60)}"
            because = f" You answered “{_short(item.like, 100)}”." if item.like else ""
            yield f"Asked {item.created:%Y-%m-%d}.{because}"

    def text(self) -> str:
        return "\n".join(self.lines())

    def parts(self, fits: Callable[["Digest"], bool]) -> Iterator["Digest"]:
        """Whole questions to a message, so that each is known to have gone or not."""
        items: list[Item] = []
        for item in self.items:
            if items and not fits(Digest(self.user_id, self.name, [*items, item])):
                yield Digest(self.user_id, self.name, items)
                items = []
            items.append(item)
        yield Digest(self.user_id, self.name, items)


def _short(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
