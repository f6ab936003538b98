"""One read of a live service, whichever it is: what to list, fetch and withdraw.

A service announces new activity but not withdrawals. Those show as a category that is no longer
public, a gap in a listing, a count that fell, or a look-up that finds nothing.
"""

import logging
import math
import zlib
from collections.abc import Callable, Sequence

from whoknows.sources import http
from whoknows.sources.failures import Unavailable
from whoknows.sources.services.history import CategoryState, History, Scan, ThreadState
from whoknows.sources.services.reader import (
    DAY,
    RECENT,
    Category,
    Entry,
    LoopGuard,
    Reader,
    chunks,
    in_turn,
)
from whoknows.sources.services.threads import MISSING, RESTRICTED, Thread, left_out

log = logging.getLogger(__name__)

_FEW = 10  # more threads than this do not all vanish at once, short of a fault
_RECHECKS_PER_REFETCH = 12  # old threads seldom change unseen, and each may cost a call
_CALLS_FOR_THE_RECHECK = 100  # of a small quota, the recent threads leave it at least these

Rule = Callable[[Entry, ThreadState], bool]  # whether to fetch a thread


def _has_changed(entry: Entry, stored: ThreadState) -> bool:
    return entry.refetch or entry.fingerprint != stored.fingerprint


def _is_back(entry: Entry, stored: ThreadState) -> bool:
    return not stored.listed


class Update:
    """Every step stores its threads before its cursor, so a read can break off anywhere."""

    def __init__(self, reader: Reader, history: History, on_fetch: Callable[[], object]) -> None:
        self._reader = reader
        self._history = history
        self._on_fetch = on_fetch
        self._cursor = history.load_cursor()
        self._now = http.clock.time()
        self._seen: set[str] = set()  # the threads that this read has settled
        reader.memo = self._cursor.memo = {**self._cursor.memo, **reader.memo}

    def run(self, recheck_days: float) -> None:
        self._follow_access()
        if self._cursor.watermark > self._now:  # it was set by a wrong clock, or this one is
            self._cursor.watermark = 0
        if self._cursor.unfinished:
            self._catch_up(self._cursor.unfinished)
        self._catch_up(Scan())
        self._follow_counts()
        self._recheck(recheck_days * DAY)
        self._check_recent()
        self._record_counts()
        self._save_cursor()

    def _follow_access(self) -> None:
        """Withdraw the categories that have been closed, and restore those that are open again."""
        history, before = self._history, self._cursor.categories
        for name, category in self._reader.categories(history.categories).items():
            was_public = before[name].public if name in before else None
            if category.public is not None and category.public == was_public:
                continue
            if was_public and category.public is False:
                self._withdraw(history.in_category(name, listed=True), RESTRICTED)
            elif not category.public:
                self._look_up(history.in_category(name, listed=True), _is_back)
            elif name in before:
                self._look_up(history.in_category(name, listed=False), _is_back)
            before[name] = CategoryState(public=category.public)
            self._save_cursor()

    def _catch_up(self, scan: Scan) -> None:
        """Read the listing down to the watermark."""
        cursor, guard = self._cursor, LoopGuard()
        while True:
            is_first_page = scan.position is None
            has_ended = self._read_page(scan, _has_changed, guard)
            if has_ended or (scan.reached is not None and scan.reached < cursor.watermark):
                if is_first_page or scan.is_repeat or not self._reader.pages_shift:
                    break
                scan, guard = Scan(is_repeat=True), LoopGuard()
            cursor.unfinished = scan
            self._save_cursor()
        cursor.unfinished, cursor.watermark = None, max(cursor.watermark, scan.newest)
        self._save_cursor()

    def _follow_counts(self) -> None:
        """Where a category's count has fallen, find the threads that left it."""
        history = self._history
        unsearched = self._reader.categories(history.categories)
        # A thread that is found to have moved can show that its new category is short too.
        while short := [name for name, now in unsearched.items() if self._is_short(name, now)]:
            name, category = short[0], unsearched.pop(short[0])
            ids = [i for i in history.in_category(name, listed=True) if i not in self._seen]
            for chunk in chunks(ids, self._reader.page_size):
                if self._is_short(name, category):
                    self._look_up(chunk, _is_back)

    def _record_counts(self) -> None:
        stored = self._history.categories
        for name, category in self._reader.categories(stored).items():
            state = self._cursor.categories.setdefault(name, CategoryState(public=category.public))
            state.count, state.stored = category.count, stored[name]

    def _is_short(self, name: str, category: Category) -> bool:
        before = self._cursor.categories.get(name)
        if before is None or before.count is None or category.count is None:
            return False
        gained = self._history.categories[name] - before.stored
        return category.count < before.count + (min(gained, 0) if category.count_lags else gained)

    def _recheck(self, period: float) -> None:
        """List the share of the whole history that is due, to get through it once a period."""
        cursor, guard = self._cursor, LoopGuard()
        if cursor.recheck_started is None:
            cursor.recheck_started = self._now
            return
        started = cursor.recheck_started
        share = (self._now - started) / period if 0 <= self._now - started < period else math.inf

        def is_due(entry: Entry, stored: ThreadState) -> bool:
            """A listing does not show every change, so some threads are fetched regardless."""
            turn = (zlib.crc32(entry.id.encode()) + cursor.rechecks_done) % _RECHECKS_PER_REFETCH
            regardless = entry.active >= started - RECENT or (turn == 0 and period > 0)
            return regardless or _has_changed(entry, stored)

        while cursor.recheck.entries + self._reader.page_size <= share * max(1, self._history.size):
            if self._reader.spare_calls <= 0:
                level = logging.WARNING if self._now - started > 2 * period else logging.INFO
                log.log(level, "The recheck of old threads waits for the next day's quota.")
                return
            scan = cursor.recheck.model_copy()
            if self._read_page(scan, is_due, guard):
                cursor.recheck, cursor.recheck_started = Scan(), self._now
                cursor.rechecks_done += 1
                return
            cursor.recheck = scan
            self._save_cursor()

    def _check_recent(self) -> None:
        """Questions that may still be sent are looked up in turn, a page in each read."""
        if self._reader.spare_calls > _CALLS_FOR_THE_RECHECK:
            recent = self._history.active_between(self._now - RECENT, self._now)
            ids = [thread_id for thread_id in recent if thread_id not in self._seen]
            self._look_up(in_turn(ids, self._reader.page_size, self._now), _has_changed)

    def _read_page(self, scan: Scan, rule: Rule, guard: LoopGuard) -> bool:
        """Take the scan a page further, and look up what the page should have listed but did not.

        Returns whether that was the last page.
        """
        page = self._reader.page(scan.position, self._history.since)
        guard.saw(entry.id for entry in page.entries)
        if scan.position is None and not page.entries:
            self._check_emptiness()
        self._take(page.entries, rule)
        until = math.inf if scan.reached is None else scan.reached
        expected = self._history.active_between(page.oldest if page.next else -math.inf, until)
        self._look_up([i for i in expected if i not in self._seen and i not in scan.ties], rule)

        if page.oldest < until:
            scan.reached, scan.ties = page.oldest, []
        scan.ties = scan.ties + [entry.id for entry in page.entries if entry.active == scan.reached]
        now = http.clock.time()
        scan.newest = max([scan.newest, *(e.active for e in page.entries if e.active <= now)])
        scan.position, scan.entries = page.next, scan.entries + len(page.entries)
        return page.next is None

    def _check_emptiness(self) -> None:
        """An empty listing is believed only as far as the service's own counts bear it out."""
        self._follow_counts()
        listed = sum(self._history.categories.values())
        if listed > _FEW and self._cursor.watermark:
            raise Unavailable(
                f"The service lists none of the {listed:,} known questions. That looks like a "
                "fault, so they are kept. If they are really gone, run with --force download."
            )

    def _look_up(self, ids: Sequence[str], rule: Rule) -> None:
        for chunk in chunks(ids, self._reader.page_size):
            entries = self._reader.find(chunk)
            self._withdraw(sorted(set(chunk) - {entry.id for entry in entries}), MISSING)
            self._take(entries, rule)

    def _withdraw(self, ids: Sequence[str], reason: str) -> None:
        stored = self._history.states(ids)
        states = {i: state._replace(fingerprint="", listed=False) for i, state in stored.items()}
        self._history.save(states, [left_out(thread_id, reason) for thread_id in states])
        self._seen.update(ids)

    def _take(self, entries: Sequence[Entry], rule: Rule) -> None:
        """Store what these entries say, and fetch the threads that the rule asks for."""
        stored = self._history.states([entry.id for entry in entries])
        states: dict[str, ThreadState] = {}
        threads: list[Thread] = []
        wanted: dict[str, Entry] = {}

        def keep(entry: Entry, thread: Thread) -> None:
            shown = "" if MISSING in thread.skipped else entry.fingerprint  # to be tried again
            states[entry.id] = ThreadState(
                entry.active, shown, entry.category, not thread.is_withdrawn
            )
            threads.append(thread)

        for entry in entries:
            state = stored.get(entry.id, ThreadState())
            if entry.excluded:
                keep(entry, left_out(entry.id, entry.excluded))
            elif rule(entry, state):
                wanted[entry.id] = entry
            else:
                states[entry.id] = state._replace(category=entry.category)
        try:
            for thread in self._reader.threads(list(wanted.values())):
                keep(wanted[thread.id], thread)
                self._on_fetch()
        finally:
            self._history.save(states, threads)
        self._seen.update(states)

    def _save_cursor(self) -> None:
        self._history.save_cursor(self._cursor)
