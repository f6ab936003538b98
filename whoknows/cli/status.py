"""`whoknows status`."""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say, say_overview
from whoknows.report.formats import minute

TREND = 8  # evaluations


@click.command(epilog="It exits with 1 if the latest run failed or scheduled reads have stopped.")
@options.workspace
@options.community
@options.as_json
def status(workspace: str | None, community: str | None, as_json: bool) -> None:
    """Show whether each community's data is fresh, and whether its model works and helps."""
    from whoknows.digest.notices import volunteer_notices
    from whoknows.flows.upgrade import open_workspace
    from whoknows.storage.cleanup import size_of
    from whoknows.storage.status import status_of

    place = open_workspace(workspace)
    homes = [home for home in place.homes() if community in (None, home.name)]
    if community and not homes:
        place.pick(community)  # refuses, and offers the nearest name
    communities = [status_of(home, volunteer_notices(home)) for home in homes]
    size = size_of(place.root)
    if as_json:
        print_json({"workspace": str(place.root), "bytes": size, "communities": communities})
    else:
        for home, one in zip(homes, communities, strict=True):
            say(home.name, "=" * len(home.name), *map(_notice, one["notices"]))
            say_overview(home)
            say("", *(f"  {name:<12}{text}" for name, text in _details(one)), "")
        if not communities:
            say("No community yet. Start with `whoknows run SOURCE` or `whoknows demo`.")
        say(f"{place.root}: {size / 1e6:,.0f} MB")
    if any(notice["failing"] for one in communities for notice in one["notices"]):
        sys.exit(1)


def _notice(notice: dict[str, Any]) -> str:
    kind = "FAILING" if notice["failing"] else "Notice"
    return f"{kind}, {minute(notice['at'])}: {notice['text']} {notice['url'] or ''}".rstrip()


def _details(status: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if model := status["model"]:
        data = status["data"]
        yield "data", f"{data['questions']:,} questions, {data['answers']:,} answers"
        refreshed = f", refreshed {minute(model['refreshed'])}" if model["refreshed"] else ""
        yield "model", f"{model['id']}, trained {minute(model['trained'])}{refreshed}"
    else:
        yield "model", "none is published"
    for metric, name in (("mrr", "replay MRR"), ("auc", "IGLMS AUC")):
        values = [f"{point[metric]:.3f}" for point in status["trend"] if point[metric] is not None]
        if values:
            yield "quality", f"{name} {' -> '.join(values[-TREND:])}"
    for kind, run in status["runs"].items():
        tally = sorted(Counter(run["stages"].values()).items())
        stages = "".join(f"; {count} {end.lower()}" for end, count in tally)
        ending = "failed" if run["error"] else "ended well"
        yield kind, f"{minute(run['ended'] or run['started'])}, {ending}{stages}"
    for kind in status["under_way"]:
        yield kind, "is under way"
    yield "disk", f"{status['bytes'] / 1e6:,.0f} MB"
