"""The `whoknows` command. Each module is one subcommand, and imports its libraries when run."""

import argparse
import gc
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from whoknows.cli.output import print_json, printable
from whoknows.errors import WhoknowsError

COMMANDS = (
    *("demo", "inspect", "run", "refresh", "study", "ask", "route", "suggest", "digest"),
    *("serve", "schedule", "status", "rollback"),
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See `{self.prog} --help`.\n")


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="whoknows",
        description="Says who in a Q&A community should answer each question, and why.",
        epilog="Start with `whoknows demo`.",
    )
    commands = top.add_subparsers(title="commands", metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"whoknows.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    top.set_defaults(main=lambda _: top.print_help())
    return top


def start() -> None:
    """The program. Collecting garbage through imports, and at exit, is a fifth of a short one."""
    gc.set_threshold(500_000)
    try:
        main()
    finally:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> None:
    options = parser().parse_args(arguments)
    _log_to_standard_error()
    try:
        options.main(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (WhoknowsError, OSError) as error:
        if os.environ.get("WHOKNOWS_DEBUG"):
            raise
        if getattr(options, "json", False) and hasattr(error, "stages"):
            print_json({"stages": error.stages, "results": [], "error": str(error)})
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(1)


def _log_to_standard_error() -> None:
    # Prefect's own lines and tracebacks still reach its UI.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    log = logging.getLogger("whoknows")
    log.setLevel(logging.INFO)
    log.handlers[:] = [logging.StreamHandler()]
    log.propagate = False
