"""A digest from start to end: draft it, send it, and keep the record."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from whoknows.digest.addresses import AddressBook, address_book
from whoknows.digest.channels import Channel
from whoknows.digest.drafts import Drafter
from whoknows.digest.freshness import why_stale
from whoknows.digest.links import PATH, link_for
from whoknows.digest.messages import Digest
from whoknows.digest.report import Report
from whoknows.errors import WhoknowsError
from whoknows.serving.advisor import Advisor
from whoknows.settings import Settings
from whoknows.sources.failures import MaybeSent, NotSent
from whoknows.storage.asked import Ask, Record
from whoknows.work import progress

PATIENCE = 3  # failures in a row, after which an address is left alone until the next digest


def preview(advisor: Advisor, settings: Settings, now: datetime | None = None) -> Report:
    """The digests as if everyone had an address. An old dump is taken as of its newest post."""
    now, newest = now or datetime.now(UTC), advisor.catalogue.newest
    too_old = _why_too_old(advisor, settings, now)
    drafter = Drafter(advisor, settings, now, newest if too_old else max(now, newest))
    report, drafts = drafter.blank_report(False), drafter.draft(advisor.allowed())
    report.digests, report.held_out = list(drafts.digests.values()), drafts.held_out
    if reason := too_old or why_stale(advisor.home, settings.digest, now):
        report.notes.append(f"`--send` would send nothing. {reason}")
    return report


def deliver(
    advisor: Advisor, settings: Settings, now: datetime | None = None, dry_run: bool = False
) -> Report:
    """Send the digests and record them. A dry run makes every check, but writes nothing."""
    home = advisor.home
    with Record(home).turn():
        advisor = advisor if advisor.is_current() else Advisor(home)
        now, read = now or datetime.now(UTC), advisor.published.read
        if reason := why_stale(home, settings.digest, now):
            raise WhoknowsError(f"Nothing was sent. {reason}")
        # A source in another time zone may be ahead of the clock, and its answers still count.
        drafter = Drafter(advisor, settings, now, max(now, advisor.catalogue.newest))
        with address_book(home, read.source if read else "", settings) as book:
            report = _Delivery(drafter, book, dry_run).run()
    if reason := _why_too_old(advisor, settings, now):
        report.notes.append(f"Nothing was sent. {reason}")
    return report


def _why_too_old(advisor: Advisor, settings: Settings, now: datetime) -> str | None:
    newest, days = advisor.catalogue.newest, settings.digest.open_days
    if now - newest <= timedelta(days=days):
        return None
    return (
        f"The newest post is from {newest:%Y-%m-%d}, and only questions of the last {days:g} days "
        "are sent. Check that the source is kept up to date."
    )


class _Delivery:
    def __init__(self, drafter: Drafter, book: AddressBook, dry_run: bool) -> None:
        self._drafter, self._dry_run, self._advisor = drafter, dry_run, drafter.advisor
        self._record, self._report = Record(self._advisor.home), drafter.blank_report(not dry_run)
        self._report.faults = book.faults
        entries, handles = drafter.volunteers.entries, self._advisor.catalogue.people["handle"]
        channels = (book.channel(entries.get(row), one) for row, one in enumerate(handles))
        self._channels = {row: channel for row, channel in enumerate(channels) if channel}
        self._failures: Counter[object] = Counter()  # in a row, by destination

    def run(self) -> Report:
        """After one failure a person keeps their questions. After a second, others get them."""
        failing = self._record.failing()
        untried = np.zeros(self._advisor.catalogue.people.height, bool)
        untried[list(self._channels)] = True
        if not self._dry_run:
            self._record.update_tally(self._drafter.as_of, sent=False)
        while True:
            drafts, failed_again = self._drafter.draft(untried), False
            self._report.held_out = drafts.held_out
            if not self._dry_run:
                self._record.add_draws(drafts.draws)
            in_order = sorted(drafts.digests.items(), key=lambda pair: pair[1].user_id in failing)
            for person, digest in progress(in_order, "Sending"):
                failed_again |= not self._send(person, digest) and digest.user_id in failing
                untried[person] = False
            if self._dry_run or not failed_again:
                return self._report
            untried[[row for row, one in self._channels.items() if self._is_down(one)]] = False

    def _send(self, person: int, digest: Digest) -> bool:
        """False if it failed."""
        # A long digest may see someone opt out, or a read that withdraws a post.
        if not self._advisor.allowed()[person] or self._advisor.successor():
            return True
        channel = self._channels[person]
        link = self._link(digest, channel)
        for part in channel.parts(replace(digest, link=link, via=channel.name)):
            if reason := self._send_part(part, channel):
                failure = {"user_id": digest.user_id, "name": digest.name, "reason": reason}
                self._report.failed.append(failure)
                return False
            # The link is for that person's eyes only.
            self._report.digests.append(replace(part, link=part.link and self._example_link))
        return True

    def _send_part(self, part: Digest, channel: Channel) -> str | None:
        """Why it failed."""
        if self._is_down(channel):
            return f"Its address had just failed {PATIENCE} times."
        try:
            channel.check(part) if self._dry_run else self._record_and_send(part, channel)
        except (NotSent, MaybeSent) as error:
            self._failures[channel.destination] += 1
            return f"{error} It is not sent again." if isinstance(error, MaybeSent) else str(error)
        self._failures[channel.destination] = 0
        return None

    def _record_and_send(self, part: Digest, channel: Channel) -> None:
        asks = [Ask(item.id, item.tags, item.chance) for item in part.items]
        self._record.add(part.user_id, asks, self._drafter.now)
        try:
            channel.send(part)
        except NotSent:
            self._record.withdraw(part.user_id, asks)
            raise
        finally:
            self._record.update_tally(self._drafter.as_of, sent=True)

    def _is_down(self, channel: Channel) -> bool:
        return self._failures[channel.destination] >= PATIENCE

    def _link(self, digest: Digest, channel: Channel) -> str | None:
        settings = self._drafter.settings.digest
        if not (settings.page_url and channel.is_private):
            return None
        if self._dry_run:
            return self._example_link
        return link_for(self._advisor.home, digest.user_id, settings, self._drafter.now)

    @property
    def _example_link(self) -> str:
        return f"{self._drafter.settings.digest.page_url}{PATH}..."
