"""A digest as a recorded run. The flows share it with the command, which loads no Prefect."""

import logging
from collections.abc import Callable
from typing import Any

from whoknows.digest.impact import impact_of
from whoknows.digest.report import Report
from whoknows.digest.sharing import deliver, preview
from whoknows.flows.run import Direct, running
from whoknows.serving.advisor import Advisor
from whoknows.settings import Settings
from whoknows.storage.attempts import latest_attempts
from whoknows.storage.files import now

log = logging.getLogger(__name__)


def log_report(report: Report) -> None:
    for note in report.notes:
        log.warning(note)
    log.info(report.summary())


def share_out(
    engine: Direct,
    advisor: Advisor,
    settings: Settings,
    send: bool,
    present: Callable[[Report], None] = log_report,
) -> dict[str, Any]:
    """The report is presented even if some of its messages failed."""
    with running("digest", advisor.home, settings, engine) as run:
        report = (deliver if send else preview)(advisor, settings)
        present(report)
        if engine.url:
            engine.show(run, {"tables": _tables(advisor, report)})
        report.raise_for_failures()
    return report.as_json()


def _tables(advisor: Advisor, report: Report) -> dict[str, tuple[list[dict[str, Any]], str]]:
    """Ids and figures only. The impact is shown daily, and whenever messages went."""
    rows = [
        {"user_id": one.user_id, "question": item.id}
        for one in report.digests
        for item in one.items
    ]
    tables = {"digest": (rows, report.summary())} if rows else {}
    before = latest_attempts(advisor.home).get("digest")
    if (report.sent and rows) or not before or before.started[:10] != now()[:10]:
        impact = impact_of(advisor)
        tables["impact"] = impact.as_json()["weeks"], " ".join(impact.verdict)
    return tables
