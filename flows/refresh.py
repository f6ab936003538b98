"""The flow that runs every few minutes: it takes in new posts, and then shares out questions."""

from typing import Any

from whoknows.flows.engine import engine_for, whoknows_flow
from whoknows.flows.sharing import share_out
from whoknows.flows.training import take_in_new_posts
from whoknows.serving.advisor import Advisor
from whoknows.settings import Settings
from whoknows.storage.workspace import Workspace


@whoknows_flow("refresh")
def refresh(
    source: str,
    workspace: str | None = None,
    community: str | None = None,
    settings: Settings = Settings(),  # noqa: B008  (frozen; Prefect shows it as the form's defaults)
    digest: bool = False,
    send: bool = False,
) -> dict[str, Any]:
    """Brings the published model up to the source's newest posts, without training.

    Args:
        source: A site name, a URL, an archive, a folder or a file.
        workspace: The folder that holds artifacts and state.
        community: A name for the community, if not the one taken from the source.
        settings: Only those for reading the source, for digests and for operations apply.
        digest: After a good read, share out the open questions.
        send: Send those digests and record who was asked. Otherwise they are only shown.
    """
    with engine_for(settings) as engine:
        if (
            engine.scheduled
            and community
            and not Workspace.at(workspace).home(community).releases_file.exists()
        ):
            return {"community": community, "notes": ["The first training has not ended yet."]}
        outcome = take_in_new_posts(engine, source, workspace, community, settings)
        if digest:
            advisor = Advisor(Workspace.at(workspace).home(outcome["community"]))
            outcome["digest"] = share_out(engine, advisor, settings, send)
    return outcome
