"""`whoknows status`."""

from typing import Any

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say


@click.command()
@options.workspace
@options.community
@options.as_json
def status(workspace: str | None, community: str | None, as_json: bool) -> None:
    """Show each community's data age, runs, model, quality and disk use."""
    from whoknows.storage.cleanup import size_of
    from whoknows.storage.status import status_of
    from whoknows.storage.workspace import Workspace

    place = Workspace.at(workspace)
    homes = [home for home in place.homes() if community in (None, home.name)]
    if community and not homes:
        place.pick(community)  # refuses, and offers the nearest name
    communities, size = [status_of(home) for home in homes], size_of(place.root)
    if as_json:
        print_json({"workspace": str(place.root), "bytes": size, "communities": communities})
        return
    say(f"{place.root}: {size / 1e6:,.0f} MB")
    if not communities:
        say("No community yet. Start with `whoknows run SOURCE` or `whoknows demo`.")
    for one in communities:
        say("", one["community"], *(f"  {name:<9}{text}" for name, text in _lines(one)))


def _lines(status: dict[str, Any]) -> list[tuple[str, str]]:
    lines = [("model", "none is published")]
    if model := status["model"]:
        data = status["data"]
        refreshed = f", refreshed {_minute(model['refreshed'])}" if model["refreshed"] else ""
        damaged = "" if model["readable"] else "; DAMAGED: `whoknows run SOURCE` rebuilds it"
        counts = f"{data['questions']:,} questions, {data['answers']:,} answers"
        lines = [
            ("data", f"{counts}; the newest is {status['data_age_days']:,.1f} days old"),
            ("model", f"{model['id']}, trained {_minute(model['trained'])}{refreshed}{damaged}"),
        ]
    for metric, name in (("mrr", "replay MRR"), ("auc", "IGLMS AUC")):
        trend = [point[metric] for point in status["trend"][-8:]]
        if values := [f"{value:.3f}" for value in trend if value is not None]:
            lines.append(("quality", f"{name} {' -> '.join(values)}"))
    for kind, run in status["runs"].items():
        states = list(run["stages"].values())
        tally = ", ".join(f"{states.count(state)} {state.lower()}" for state in sorted(set(states)))
        lines.append((kind, f"{_minute(run['ended'])}; stages: {tally}"))
        if run["error"]:
            at = "".join(f" at {name}" for name, end in run["stages"].items() if end == "Failed")
            lines.append(("", f"failed{at}: {run['error']}"))
        if run["held_back"]:
            lines.append(("", f"held back: {run['held_back']}"))
    return [*lines, ("disk", f"{status['bytes'] / 1e6:,.0f} MB")]


def _minute(time: str) -> str:
    return f"{time[:16].replace('T', ' ')} UTC"
