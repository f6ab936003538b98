"""`whoknows rollback`."""

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say


@click.command()
@options.workspace
@options.community
@options.as_json
def rollback(workspace: str | None, community: str | None, as_json: bool) -> None:
    """Go back to the model before the published one."""
    from whoknows.flows.upgrade import open_workspace
    from whoknows.storage.releases import roll_back

    home = open_workspace(workspace).pick(community)
    release = roll_back(home)
    if as_json:
        print_json({"community": home.name, "model": release.id, "trained": release.trained})
    else:
        say(f"{home.name} now uses model {release.id}, trained {release.trained}.")
