"""The scheduled digest."""

import logging
from typing import Any

from prefect import flow

from whoknows.digest.sharing import share_out
from whoknows.flows import watch
from whoknows.flows.run import in_prefect
from whoknows.serving.advisor import load
from whoknows.settings import Settings

log = logging.getLogger(__name__)


@flow(
    name="whoknows-digest",
    flow_run_name=watch.run_name("digest"),
    on_failure=[watch.notify],
    on_crashed=[watch.notify],
)
def digest(
    workspace: str | None = None,
    community: str | None = None,
    settings: Settings = Settings(),  # noqa: B008  (frozen; Prefect shows it as the form's defaults)
    send: bool = False,
) -> dict[str, Any]:
    """Shares out the open questions among the people likeliest to answer them.

    Args:
        workspace: The folder that holds artifacts and state.
        community: Its name, if the workspace holds several.
        settings: Only those for digests apply.
        send: Send the digests and record who was asked. Otherwise they are only shown.
    """
    report = share_out(load(workspace, community), settings.digest, send)
    for note in report.notes:
        log.warning(note)
    log.info(report.summary())
    if in_prefect():
        rows = [
            {"person": one.name, "question": item.title, "id": item.id}
            for one in report.digests
            for item in one.items
        ]
        watch.show(report.community, "digest", rows, report.summary())
    report.raise_for_failures()
    return report.as_json()
