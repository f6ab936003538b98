"""What a person is sent."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from whoknows.serving.reasons import Expert
from whoknows.sources.services.messages import Link

LONGEST_TITLE = 200

Paragraph = list[str | Link]


@dataclass(frozen=True)
class Item:
    """One question in a digest."""

    id: str
    title: str
    url: str | None
    created: datetime
    tags: list[str]
    excerpt: str
    chance: float
    why: str


@dataclass(frozen=True)
class Digest:
    community: str
    user_id: str
    name: str
    items: Sequence[Item]
    is_first: bool  # that this person has been sent
    contact: str  # whom to tell, for lack of a link
    link: str | None = None  # to their own page
    via: str | None = None  # the name of its channel, once it has one

    def title(self) -> str:
        count = f"{len(self.items)} open question{'s' * (len(self.items) != 1)}"
        return f"{count} in {self.community} for {_short(self.name, 60)}"

    def paragraphs(self) -> Iterator[list[Paragraph]]:
        """In groups: an opening, each question, and an ending."""
        yield from self._opening()
        for place, item in enumerate(self.items, 1):
            title = f"({place}) {_short(item.title, LONGEST_TITLE)}"
            group: list[Paragraph] = [[Link(title, item.url) if item.url else title]]
            if not item.url:
                group.append([f"Question {_short(item.id, 60)}"])
            if item.excerpt and item.excerpt != item.title:
                group.append([f"“{item.excerpt}”"])
            yield [*group, [f"Asked {item.created:%Y-%m-%d}. {item.why}"]]
        yield self._ending()

    def paragraphs_in_thread(self) -> Iterator[list[Paragraph]]:
        """For a comment on its one question."""
        (item,) = self.items
        yield [[f"Could you help with this question? {item.why}"]]
        yield from self._opening()
        yield self._ending()

    def text(self) -> str:
        """A community's own words never start a line, and a link has one to itself."""
        return "\n\n".join(
            "\n".join(_plain(part) for paragraph in group for part in paragraph)
            for group in self.paragraphs()
        )

    def parts(self, fits: Callable[["Digest"], bool]) -> Iterator["Digest"]:
        """Whole questions to a message, so that each is known to have gone or not."""
        part = replace(self, items=self.items[:1])
        for item in self.items[1:]:
            longer = replace(part, items=[*part.items, item])
            if not fits(longer):
                yield part
                longer = replace(self, items=[item], is_first=False)
            part = longer
        yield part

    def _opening(self) -> Iterator[list[Paragraph]]:
        if self.is_first:
            words = (
                f"This is whoknows, a program that {self.community} uses to bring questions that "
                "still need help to a few people who may know. It goes by what you have answered "
                "there. You are free to ignore it."
            )
            yield [[words]]

    def _ending(self) -> list[Paragraph]:
        if self.link:
            return [
                [Link("Take or pass on a question, get fewer of these, or stop them", self.link)]
            ]
        return [[f"To get fewer of these messages or none, tell {_short(self.contact, 200)}."]]


def why(expert: Expert) -> str:
    """Why a person is asked, in words to them."""
    reason = expert.why[0]
    if reason.title:
        return f"You answered “{_short(reason.title, 100)}”."
    if expert.basis == "knowledge":
        return f"You {reason.text[0].lower()}{reason.text[1:]}."
    return "You are asked only because you have been answering here lately."


def _plain(part: str | Link) -> str:
    return f"{part.text}\n{part.url}" if isinstance(part, Link) else _short(part, 1000)


def _short(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
