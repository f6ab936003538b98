"""The options that commands share."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whoknows.settings import Settings


def add_source(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", help="a site name, a URL, an archive, a folder or a file"
    )


def add_workspace(parser: ArgumentParser, community: bool = True) -> None:
    parser.add_argument(
        "--workspace", metavar="DIR", help="default: $WHOKNOWS_WORKSPACE, or ./workspace"
    )
    if community:
        parser.add_argument(
            "--community", metavar="NAME", help="the community's name in the workspace"
        )


def add_settings(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting, such as lda.topics=100; it overrides whoknows.toml",
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_ranking(parser: ArgumentParser) -> None:
    parser.add_argument("--top", type=int, default=5, metavar="N", help="people to name (5)")
    parser.add_argument(
        "--model", default="router", metavar="M", help="router (the default), iglms, ql, cbdm, ..."
    )


def settings_of(options: Namespace) -> "Settings":
    from whoknows.settings.loading import load_settings
    from whoknows.storage.workspace import Workspace

    return load_settings(Workspace.at(options.workspace).root, options.set)
