"""The `whoknows` command. Each module is one subcommand, and imports its libraries when run."""

import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence

import click

from whoknows.cli.output import printable
from whoknows.errors import WhoknowsError

COMMANDS = (
    *(
        "demo",
        "inspect",
        "run",
        "refresh",
        "evaluate",
        "study",
        "ask",
        "route",
        "suggest",
        "digest",
    ),
    *("impact", "serve", "schedule", "status", "rollback"),
)
INTERRUPTED = 130


class _Commands(click.Group):
    """Loads only the command that is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(importlib.import_module(f"whoknows.cli.{cmd_name}"), cmd_name)


@click.group(
    cls=_Commands,
    epilog="Start with `whoknows demo`.",
    context_settings={"help_option_names": ["--help", "-h"], "show_default": True},
)
@click.version_option(package_name="whoknows", message="%(prog)s %(version)s")
def whoknows() -> None:
    """Says who in a Q&A community should answer each question, and why."""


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
    _log_to_standard_error()
    try:
        whoknows.main(words or ["--help"], "whoknows", standalone_mode=False)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "whoknows"
        print(f"error: {error.format_message()} See `{command} --help`.", file=sys.stderr)
        sys.exit(error.exit_code)
    except (WhoknowsError, OSError) as error:
        if os.environ.get("WHOKNOWS_DEBUG"):
            raise
        print(f"error: {printable(_explained(error))}", file=sys.stderr)
        sys.exit(1)
    except Exception as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # as click and pydantic wrap it
            sys.exit(INTERRUPTED)
        raise


def _command_first(words: list[str]) -> list[str]:
    """`whoknows --json ask TITLE` means `whoknows ask --json TITLE`."""
    if words and words[0].startswith("-"):
        for at, word in enumerate(words):
            if word in COMMANDS and words[at - 1] not in ("--workspace", "--community"):
                return [word, *words[:at], *words[at + 1 :]]
    return words


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {error.filename}. Check its permissions, and the disk's space."
    return str(error)


def _log_to_standard_error() -> None:
    # Prefect's own lines and tracebacks still reach its UI.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    log = logging.getLogger("whoknows")
    log.setLevel(logging.INFO)
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: not getattr(record, "cached", False))  # the UI shows those
    log.handlers[:] = [handler]
    log.propagate = False
