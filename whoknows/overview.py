"""What a manager needs to know, in plain words. Quality, `run` and `status` all begin with it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from whoknows.report.formats import counted, day, minute, span
from whoknows.report.headlines import FEW_CASES, MEANINGS, Contest, contest, figure
from whoknows.storage.asked import Record
from whoknows.storage.attempts import latest_reading
from whoknows.storage.latest_read import latest_read
from whoknows.storage.releases import Release, Releases, read_releases
from whoknows.storage.workspace import Home

Tone = Literal["good", "wary", "bad", "plain"]

READ_LATELY = timedelta(days=2)  # a nightly read may miss one night
POSTED_LATELY = timedelta(days=14)  # past this, no question is recent enough to be sent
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


def overview(home: Home) -> list[Finding]:
    """It is empty until a model is published."""
    releases = read_releases(home)
    if not releases.current:
        return []
    return [
        Finding("Is the data fresh?", *_freshness(home, releases.current)),
        Finding("Does it find people for questions that wait?", *_waiting(releases)),
        Finding("Did it help?", *_impact(home)),
    ]


def _freshness(home: Home, release: Release) -> tuple[Tone, str, list[str]]:
    read, reading = latest_read(home), latest_reading(home)
    newest = (read or release).data["last"]
    details = [f"The newest post is from {day(newest)}, {span(_age(newest))} ago."]
    if reading and not reading.read:
        failed = f"No. The source could not be read on {minute(reading.ended or reading.started)}."
        return "bad", failed, details
    last_read = (reading and reading.read) or release.refreshed or release.trained
    details.append(f"The source was last read {span(_age(last_read))} ago.")
    if _age(last_read) > READ_LATELY:
        details.append("`whoknows schedule` keeps reading it.")
        return "wary", "No, the source has not been read lately.", details
    if _age(newest) > POSTED_LATELY:
        details.append("Waits and activity are counted up to the newest post.")
        return "wary", "No, the source has no recent post.", details
    return "good", "Yes.", details


def _waiting(releases: Releases) -> tuple[Tone, str, list[str]]:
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


def _impact(home: Home) -> tuple[Tone, str, list[str]]:
    asks = Record(home).asks()
    if asks.is_empty():
        return "plain", "Nobody has been asked yet.", ["`whoknows digest --send` asks people."]
    people = counted(asks["user_id"].n_unique(), "person", "people")
    return "plain", "It is not measured.", [f"{counted(len(asks), 'request')} went to {people}."]


def _age(time: str) -> timedelta:
    return datetime.now(UTC) - datetime.fromisoformat(time)
