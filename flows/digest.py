"""The flow that shares out the open questions."""

import logging
from typing import Any

from whoknows.digest.sharing import share_out
from whoknows.flows.engine import engine_for, whoknows_flow
from whoknows.flows.run import Direct, running
from whoknows.flows.upgrade import open_workspace
from whoknows.serving.advisor import Advisor
from whoknows.settings import Settings

log = logging.getLogger(__name__)


@whoknows_flow("digest")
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
    with engine_for(settings) as engine:
        return share_out_and_show(engine, workspace, community, settings, send)


def share_out_and_show(
    engine: Direct, workspace: str | None, community: str | None, settings: Settings, send: bool
) -> dict[str, Any]:
    home = open_workspace(workspace).pick(community)
    with running("digest", home, settings, engine) as run:
        report = share_out(Advisor(home), settings.digest, send)
        for note in report.notes:
            log.warning(note)
        log.info(report.summary())
        rows = [
            {"user_id": one.user_id, "question": item.id}
            for one in report.digests
            for item in one.items
        ]
        engine.show(run, {"tables": {"digest": (rows, report.summary())} if rows else {}})
        report.raise_for_failures()
    return report.as_json()
