"""The options that commands share."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from whoknows.settings import Settings

SOURCE_HELP = "SOURCE is a site name, a URL, an archive, a folder or a file."

source = click.argument("source")
workspace = click.option(
    "--workspace", metavar="DIR", help="Default: $WHOKNOWS_WORKSPACE, or ./workspace."
)
community = click.option("--community", metavar="NAME", help="Its name in the workspace.")
assignments = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="NAME=VALUE",
    help="A setting, such as lda.topics=100. It overrides whoknows.toml.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
top = click.option("--top", default=5, metavar="N", help="How many to list.")
model = click.option("--model", default="router", metavar="M", help="router, iglms, ql, cbdm, ...")


def usual(command: Callable[..., Any]) -> Callable[..., Any]:
    """--workspace, --community, --set and --json."""
    return workspace(community(assignments(as_json(command))))


def settings_of(workspace: str | None, assignments: Sequence[str]) -> "Settings":
    from whoknows.settings.loading import load_settings
    from whoknows.storage.workspace import Workspace

    return load_settings(Workspace.at(workspace).root, assignments)
