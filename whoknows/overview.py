"""What a manager needs to know, in plain words. Quality, `run` and `status` all begin with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from whoknows.digest.freshness import why_stale
from whoknows.digest.impact import NOTHING_SENT, impact_of
from whoknows.errors import WhoknowsError
from whoknows.report.formats import counted, day, span
from whoknows.report.glossary import MEANINGS
from whoknows.report.headlines import FEW_CASES, Contest, contest, figure
from whoknows.serving.advisor import Advisor
from whoknows.settings.loading import load_settings
from whoknows.storage.asked import Record
from whoknows.storage.attempts import latest_reading
from whoknows.storage.latest_read import latest_read
from whoknows.storage.releases import Release, Releases, read_releases
from whoknows.storage.workspace import Home

Tone = Literal["good", "wary", "bad", "plain"]
_Answer = tuple[Tone, str, list[str]]

IMPACT = "Did it help?"
WAITS = {"waiting 1 day": "a day", "waiting 1 hour": "an hour"}  # the first with enough cases
TRUE_CHANCES = 1.25  # chances this many times too high or too low are still about right
_VERDICTS: dict[str | None, tuple[Tone, str]] = {
    "ahead": ("good", "Yes, clearly better than the best simple rule."),
    "level": ("plain", "About as well as the best simple rule."),
    "behind": ("bad", "Less well than a simple rule."),
    None: ("plain", "It has not been compared with a simple rule."),
}


@dataclass(frozen=True)
class Finding:
    question: str
    tone: Tone
    answer: str
    details: list[str]


def overview(
    home: Home, assignments: Sequence[str] = (), advisor: Advisor | None = None
) -> list[Finding]:
    """It is empty until a model is published. An `advisor` saves loading the catalogue."""
    releases = read_releases(home)
    if not (release := releases.current):
        return []
    return [
        _finding("Is the data fresh?", lambda: _freshness(home, release, assignments)),
        _finding("Does it find people for questions that wait?", lambda: _waiting(releases)),
        _finding(IMPACT, lambda: _impact(advisor or Advisor(home))),
    ]


def _finding(question: str, answer: Callable[[], _Answer]) -> Finding:
    """One damaged file leaves the other questions answered."""
    try:
        return Finding(question, *answer())
    except WhoknowsError as error:
        return Finding(question, "bad", "There is no telling.", [str(error)])


def _freshness(home: Home, release: Release, assignments: Sequence[str]) -> _Answer:
    """Fresh means fresh enough for digests to be sent."""
    settings, now = load_settings(home.workspace.root, assignments).digest, datetime.now(UTC)
    newest = datetime.fromisoformat((latest_read(home) or release).data["last"])
    details = [f"The newest question or answer is from {day(newest)}, {span(now - newest)} ago."]
    reading, stale = latest_reading(home), why_stale(home, settings, now)
    if reading and not reading.read:
        return "bad", "No, the source could not be read.", details
    if stale:
        return "wary", "No.", [*details, stale]
    assert reading and reading.read
    details.append(f"The source was read {span(now - datetime.fromisoformat(reading.read))} ago.")
    if now - newest > timedelta(days=settings.open_days):
        details.append("Waits and activity are counted up to the newest post.")
        return "wary", "No, the source has no recent post.", details
    return "good", "Yes.", details


def _waiting(releases: Releases) -> _Answer:
    if not (release := releases.evaluated):
        return "plain", "Not measured yet.", ["`whoknows run` measures it, as the schedule does."]
    for variant, wait in WAITS.items():
        found = contest(release.results, "mrr", variant)
        if found and found.ours["cases"] >= FEW_CASES:
            measured = day(release.evaluated or release.trained)
            cases = counted(found.ours["cases"], "past question")
            details = [
                f"It was tested on {measured}, on {cases} answered after more than {wait}.",
                *_scores(found),
                *_chances(release, variant),
            ]
            return *_VERDICTS[found.verdict], details
    if not any(row["variant"] in WAITS for row in release.results):
        return "plain", "Not measured.", ["A test needs a longer history, or a new `whoknows run`."]
    too_few = f"Fewer than {FEW_CASES} of the questions tested were answered after a wait."
    return "plain", "It is too soon to tell.", [too_few]


def _scores(found: Contest) -> list[str]:
    score = f"It scored {100 * found.ours['value']:.0f} out of 100"
    if rival := found.rival:
        rule = MEANINGS.get(rival["model"], rival["model"])
        score += f", against {100 * rival['value']:.0f} for asking {rule}"
    return [f"{score}.", "Naming a real answerer first scores 100, second 50, third 33 and so on."]


def _chances(release: Release, variant: str) -> list[str]:
    if not (row := figure(release.results, "router", "calibration", variant)):
        return []
    ratio, subject = row["value"], "The chance shown for the first person named"
    if 1 / TRUE_CHANCES <= ratio <= TRUE_CHANCES:
        return [f"{subject} is about right."]
    if row["low"] <= 1 <= row["high"]:
        return []
    error = f"{ratio:.1f} times too high" if ratio > 1 else f"only {ratio:.0%} of the true one"
    return [f"{subject} is {error}."]


def _impact(advisor: Advisor) -> _Answer:
    record = Record(advisor.home)
    asks = record.asks()
    if asks.is_empty() and record.draws().is_empty():
        return "plain", NOTHING_SENT[0], ["`whoknows digest` shows whom it would ask."]
    impact = impact_of(advisor, weeks=1)
    low, high = (impact.holdout.low, impact.holdout.high) if impact.holdout else (None, None)
    tone: Tone = "good" if (low or 0) > 0 else "bad" if (high or 0) < 0 else "plain"
    people = counted(asks["user_id"].n_unique(), "person", "people")
    sent = f"In all, {counted(asks.height, 'request')} went to {people}."
    return tone, impact.verdict[0], [*impact.verdict[1:], sent]
