"""Keeps up with a live service, whichever it is.

A pass lists the threads that were active since some moment, fetches those whose listing differs
from last time, and then looks up the known ones that it did not come across.
"""

import heapq
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import xxhash

from whoknows.settings.live import LiveSettings
from whoknows.sources import http
from whoknows.sources.batch import Cursor
from whoknows.sources.locate import SERVICES
from whoknows.sources.services.service import Entry, Paging, Reader, Service
from whoknows.sources.services.threads import MISSING, Thread

log = logging.getLogger(__name__)

_DAY = 86_400
_SETTLING = 7 * _DAY  # most edits, likes and flags come this soon after a thread's last activity
_FEW = 10  # threads that may vanish together from however small a community


class Mark(NamedTuple):
    """What is remembered of a thread, to tell whether it changed."""

    active: float = 0
    signs: str = ""  # a hash of its listing; empty when it has to be fetched again
    listed_in: int = 0  # the last pass that came across it
    present: bool = False  # whether it is part of the history


@dataclass(frozen=True)
class ThreadBatch:
    threads: Sequence[Thread]  # each replaces all that is stored under its id
    marks: Mapping[str, Mark]
    cursor: Cursor  # where to resume once this batch is stored


@dataclass(frozen=True)
class _Progress:
    """The cursor."""

    since: float  # the history before this moment comes from a dump
    rechecked: float | None = None  # when a pass over the whole history last ended
    number: int = 0  # of the latest pass
    floor: float | None = None  # how far back the pass under way goes; None between passes
    position: Any = None  # its next page
    listed: bool = False  # whether it has seen its last page
    is_repeat: bool = False
    needs_repeat: bool = False


def batches(
    service: Service,
    cursor: Cursor | None,
    settings: LiveSettings,
    known: Mapping[str, Mark],
    since: float = 0,
) -> Iterator[ThreadBatch]:
    """All that changed since the batches which left `cursor` and the marks in `known`."""
    module = SERVICES[service.kind]
    progress = _Progress(**cursor) if cursor else _Progress(since)
    if progress.since != since:
        progress = _Progress(since, number=progress.number)
    with http.Client(service.api_url, module.access(service), settings.max_wait_seconds) as client:
        passes = _Passes(module.Reader(service, client), dict(known), progress)
        yield from passes.finish()  # the one that was interrupted, if any
        yield from passes.begin(settings.recheck_days * _DAY)
        yield from passes.finish()


class _Passes:
    def __init__(self, reader: Reader, known: dict[str, Mark], progress: _Progress) -> None:
        self._reader = reader
        self._known = known
        self._at = progress

    def begin(self, recheck_seconds: float) -> Iterator[ThreadBatch]:
        """Go back one page past what is known, or to the start when a recheck is due."""
        at = self._at
        activity = (mark.active for mark in self._known.values() if mark.present)
        latest = heapq.nlargest(self._reader.page_size - 1, activity)
        is_due = at.rechecked is None or http.clock.time() - at.rechecked >= recheck_seconds
        floor = at.since if is_due or not latest else max(at.since, latest[-1])
        self._at = _Progress(at.since, at.rechecked, at.number + 1, floor)
        if is_due and at.rechecked is not None:
            # A listing does not show every change, so young threads are fetched once more.
            young = at.rechecked - _SETTLING
            stale = {i: m._replace(signs="") for i, m in self._known.items() if m.active >= young}
            yield self._batch([], stale)

    def finish(self) -> Iterator[ThreadBatch]:
        while (floor := self._at.floor) is not None:
            paging = Paging()
            while not self._at.listed:
                yield from self._next_page(floor, paging)
            at = self._at
            if at.needs_repeat:
                self._at = _Progress(at.since, at.rechecked, at.number + 1, floor, is_repeat=True)
                continue
            yield from self._look_up(self._unlisted(floor))
            rechecked = http.clock.time() if floor == at.since else at.rechecked
            self._at = _Progress(at.since, rechecked, at.number)
            yield self._batch([], {})

    def _next_page(self, floor: float, paging: Paging) -> Iterator[ThreadBatch]:
        at = self._at
        page = self._reader.page(floor, at.position)
        entries = {entry.id: entry for entry in page.entries}
        paging.saw(entries)
        changed = [e for e in entries.values() if self._known.get(e.id, Mark()).signs != _hash(e)]
        marks = {
            thread_id: self._known[thread_id]._replace(listed_in=at.number)
            for thread_id in entries.keys() - {entry.id for entry in changed}
        }
        threads = []
        try:
            for thread in self._reader.threads(changed):
                entry = entries[thread.id]
                is_missing = MISSING in thread.skipped  # listed, yet not served: deletes nothing
                stays = is_missing and self._known.get(thread.id, Mark()).present
                signs = "" if is_missing else _hash(entry)
                marks[entry.id] = Mark(
                    entry.active, signs, at.number, stays or bool(thread.questions)
                )
                if not stays:
                    threads.append(thread)
        except Exception:
            if threads:
                yield self._batch(threads, marks)
            raise
        # Later pages may have shifted while this one's threads were fetched.
        may_skip = self._reader.pages_shift and bool(changed) and page.next is not None
        needs_repeat = at.needs_repeat or (may_skip and not at.is_repeat)
        listed = page.next is None
        self._at = replace(at, position=page.next, listed=listed, needs_repeat=needs_repeat)
        yield self._batch(threads, marks)

    def _unlisted(self, floor: float) -> list[str]:
        """The threads that this pass should have come across, unless that is too many to trust."""
        at = self._at
        present = {i: m for i, m in self._known.items() if m.present and m.active >= at.since}
        ids = [i for i, m in present.items() if m.active >= floor and m.listed_in != at.number]
        listed_nothing = all(mark.listed_in != at.number for mark in self._known.values())
        if ids and (listed_nothing or len(ids) > max(_FEW, len(present) / 2)):
            log.warning(
                "The service no longer lists %d of %d known questions. That looks like a fault "
                "or lost access, so they are kept. If they are really gone, move the "
                "community's history.sqlite away, and the next run fetches afresh.",
                len(ids),
                len(present),
            )
            return []
        return sorted(ids)

    def _look_up(self, ids: Sequence[str]) -> Iterator[ThreadBatch]:
        for start in range(0, len(ids), self._reader.page_size):
            threads = list(self._reader.look_up(ids[start : start + self._reader.page_size]))
            marks = {
                t.id: Mark(self._known[t.id].active, "", self._at.number, bool(t.questions))
                for t in threads
            }
            yield self._batch(threads, marks)

    def _batch(self, threads: Sequence[Thread], marks: Mapping[str, Mark]) -> ThreadBatch:
        self._known.update(marks)
        return ThreadBatch(threads, marks, asdict(self._at))


def _hash(entry: Entry) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps([entry.active, *entry.signs]).encode())
