"""Opening a workspace, which first brings one that an earlier release wrote up to date."""

from pathlib import Path

from whoknows.storage.workspace import FORMAT, Workspace


def open_workspace(folder: str | Path | None) -> Workspace:
    workspace = Workspace.at(folder)
    if workspace.format() < FORMAT:
        from whoknows.flows.migration import migrate  # it trains, and so is slow to import

        migrate(workspace)
    return workspace
