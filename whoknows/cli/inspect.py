"""Read a source and say what is in it."""

from argparse import ArgumentParser, Namespace

from whoknows.cli.options import add_json, add_settings, add_source, add_workspace, settings_of
from whoknows.cli.output import print_json, say


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_workspace(parser)
    add_settings(parser)
    add_json(parser)


def main(options: Namespace) -> None:
    import tempfile
    from contextlib import ExitStack
    from pathlib import Path

    from whoknows.sources.locate import Local
    from whoknows.storage.tables import write_tables
    from whoknows.storage.workspace import Workspace
    from whoknows.tasks.sources import Origin

    workspace = Workspace.at(options.workspace)
    origin = Origin.of(options.source, workspace, options.community, settings_of(options))
    with ExitStack() as stack:
        fetched = {}
        if origin.source and not isinstance(origin.source, Local):
            stack.enter_context(workspace.in_use())  # what is fetched is kept for `run`
            fetched = origin.fetch()
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="whoknows-"))
        summary = write_tables(origin.batches(fetched), Path(scratch))
    if options.json:
        print_json({"community": origin.home.name, **vars(summary)})
        return
    say(
        f"{origin.home.name}: {summary.first[:10]} to {summary.last[:10]}",
        f"{summary.questions:>11,} questions",
        f"{summary.answers:>11,} answers",
        f"{summary.answerers:>11,} answerers",
        *(f"{count:>11,} skipped: {reason}" for reason, count in summary.skipped.items()),
        *summary.notes,
    )
