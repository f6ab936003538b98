"""`whoknows inspect`."""

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say


@click.command(epilog=options.SOURCE_HELP)
@options.source
@options.usual
def inspect(
    source: str,
    workspace: str | None,
    community: str | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Read a source and say what is in it, and how it was understood."""
    import tempfile
    from contextlib import ExitStack
    from pathlib import Path

    from whoknows.cli.inspection import Inspection, one_thread
    from whoknows.sources.locate import Local
    from whoknows.storage.origin import Origin, likeliest_home
    from whoknows.storage.table_writing import write_tables
    from whoknows.storage.workspace import Workspace

    place = Workspace.at(workspace)
    settings = options.settings_of(workspace, assignments)
    origin = Origin.of(source, likeliest_home(place, source, community, settings), settings)
    with ExitStack() as stack:
        fetched = {}
        if origin.source and not isinstance(origin.source, Local):
            stack.enter_context(place.in_use())  # what is fetched is kept for `run`
            fetched = origin.fetch()
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="whoknows-"))
        inspection = Inspection()
        tables = write_tables(inspection.watch(origin.batches(fetched)), Path(scratch))
        summary, thread = tables.summary, one_thread(tables)
    if as_json:
        print_json({"community": origin.home.name, **inspection.as_json(summary, thread)})
    else:
        span = f"{origin.home.name}: {summary.first[:10]} to {summary.last[:10]}"
        say(span, *inspection.lines(summary, thread))
    if inspection.doubt:
        raise inspection.doubt
