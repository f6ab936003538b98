"""What the advisor replies."""

from dataclasses import dataclass, field
from datetime import datetime

from whoknows.serving.reasons import Expert


@dataclass(frozen=True)
class Named:
    user_id: str
    name: str


@dataclass(frozen=True)
class Routing:
    """Who should answer one question, best first.

    `note` says why nobody is named, or that none of those named has shown that they know the
    subject. `quiet_specialist` is then someone who has, but is no longer around. `left_out` holds
    whoever was taken for the asker: it is empty if nobody matched, and null if none was given.
    """

    id: str | None
    experts: list[Expert]
    note: str | None = None
    quiet_specialist: Expert | None = None
    left_out: list[Named] | None = None
    unknown_tags: list[str] = field(default_factory=list)

    @property
    def remarks(self) -> list[str]:
        """What became of the asker and the tags, in sentences."""
        remarks = []
        if self.left_out:
            remarks.append(f"Left out as the asker: {', '.join(p.name for p in self.left_out)}.")
        elif self.left_out is not None:
            remarks.append("The asker matches nobody who could be named, so nobody was left out.")
        if self.unknown_tags:
            tags = "tags" if self.unknown_tags[1:] else "tag"
            remarks.append(f"No question here has the {tags} {', '.join(self.unknown_tags)}.")
        return remarks


@dataclass(frozen=True)
class Suggestion:
    """An open question for one person. `expert` has their chance of answering it, and why."""

    id: str
    title: str
    url: str | None
    created: datetime
    tags: list[str]
    excerpt: str
    expert: Expert
