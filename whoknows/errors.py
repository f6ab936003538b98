"""The errors that users see."""

import difflib
from collections.abc import Iterable


class WhoknowsError(Exception):
    """A problem that the user can mend. The message names the cause and the next step."""


class TooLittleHistory(WhoknowsError):
    """The community is too small for a model or a protocol. The message says what it lacks."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them when none is near."""
    choices = sorted(choices)
    nearest = difflib.get_close_matches(word, choices, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(choices)}."
