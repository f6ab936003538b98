"""The ways in which a call to a host fails. Light enough to import anywhere."""

from whoknows.errors import WhoknowsError


class Unavailable(WhoknowsError):
    """A host is down, or a transfer broke. Another run, soon, may succeed and resumes this one."""


class RateLimited(WhoknowsError):
    """A quota is spent, or a host asks for a long wait. Another run soon would only be refused."""


class RetryCall(Exception):
    """One call failed, and is worth another try: after `wait` seconds, if the host named a wait."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


class WrongAddress(RetryCall):
    """A failure that, from a host that has never answered well, points to a mistyped URL."""


class NotSent(WhoknowsError):
    """A message surely did not go, so it may be sent again."""


class MaybeSent(WhoknowsError):
    """A message may have gone. To send it again could be to send it twice."""
