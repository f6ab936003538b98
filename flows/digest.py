"""The flow that shares out the open questions."""

from typing import Any

from whoknows.flows.engine import engine_for, whoknows_flow
from whoknows.flows.sharing import share_out
from whoknows.flows.upgrade import open_workspace
from whoknows.serving.advisor import Advisor
from whoknows.settings import Settings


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
        settings: Only those for digests, open questions and live services apply.
        send: Send the digests and record who was asked. Otherwise they are only shown.
    """
    with engine_for(settings) as engine:
        return share_out(engine, Advisor(open_workspace(workspace).pick(community)), settings, send)
