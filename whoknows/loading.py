"""`whoknows.load`."""

from pathlib import Path

from whoknows.flows.upgrade import open_workspace
from whoknows.serving.advisor import Advisor


def load(workspace: str | Path | None = None, community: str | None = None) -> Advisor:
    """The model published in a workspace. Name the community if it holds several."""
    return Advisor(open_workspace(workspace).pick(community))
