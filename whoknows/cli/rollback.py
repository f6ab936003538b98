"""Go back to the model before the published one."""

from argparse import ArgumentParser, Namespace

from whoknows.cli.options import add_json, add_workspace
from whoknows.cli.output import print_json, say


def add_arguments(parser: ArgumentParser) -> None:
    add_workspace(parser)
    add_json(parser)


def main(options: Namespace) -> None:
    from whoknows.storage.releases import roll_back
    from whoknows.storage.workspace import Workspace

    home = Workspace.at(options.workspace).pick(options.community)
    release = roll_back(home)
    if options.json:
        print_json({"community": home.name, "model": release.id, "trained": release.trained})
    else:
        say(f"{home.name} now uses model {release.id}, trained {release.trained}.")
