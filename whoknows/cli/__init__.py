"""The `whoknows` command. Each module is one subcommand, and imports its libraries when run."""

import argparse
import gc
import importlib
import io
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
    top.add_argument("--version", action="store_true", help="show the version and exit")
    top.set_defaults(main=_introduce, parser=top)
    commands = top.add_subparsers(title="commands", metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"whoknows.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(main=module.main, parser=command)
    return top


def start() -> None:
    """The program. Collecting garbage through imports, and at exit, is a fifth of a short one."""
    gc.set_threshold(500_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack a community's letters
    try:
        main()
    finally:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> None:
    words = _command_first(sys.argv[1:] if arguments is None else list(arguments))
    options, unknown = parser().parse_known_args(words)
    if unknown:
        options.parser.error(f"unrecognised arguments: {' '.join(unknown)}")
    _log_to_standard_error()
    try:
        options.main(options)
        print(end="", flush=True)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (WhoknowsError, OSError) as error:
        if os.environ.get("WHOKNOWS_DEBUG"):
            raise
        if getattr(options, "json", False) and hasattr(error, "stages"):
            print_json({"stages": error.stages, "results": [], "error": str(error)})
        print(f"error: {printable(_explained(error))}", file=sys.stderr)
        sys.exit(1)
    except Exception as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # pydantic wraps it in its own error
            sys.exit(130)
        raise


def _command_first(words: list[str]) -> list[str]:
    """`whoknows --json ask TITLE` means `whoknows ask --json TITLE`."""
    if words and words[0].startswith("-"):
        for at, word in enumerate(words):
            if word in COMMANDS and words[at - 1] not in ("--workspace", "--community"):
                return [word, *words[:at], *words[at + 1 :]]
    return words


def _introduce(options: argparse.Namespace) -> None:
    from importlib.metadata import version

    print(f"whoknows {version('whoknows')}" if options.version else options.parser.format_help())


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {error.filename}. Check its permissions, and the disk's space."
    return str(error)


def _log_to_standard_error() -> None:
    # Prefect's own lines and tracebacks still reach its UI.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    log = logging.getLogger("whoknows")
    log.setLevel(logging.INFO)
    log.handlers[:] = [logging.StreamHandler()]
    log.propagate = False
