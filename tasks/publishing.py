"""Putting a model into service, unless it would be a step back."""

from dataclasses import replace
from typing import Any

from whoknows.settings.operations import OperationsSettings
from whoknows.storage.releases import Release, Releases, changing_releases, is_readable
from whoknows.storage.workspace import Home
from whoknows.tasks.stage import Outcome


def publish(home: Home, new: Release, settings: OperationsSettings, force: bool) -> Outcome:
    """The outcome's value is the reason for holding the model back, or None."""
    with changing_releases(home, or_start_anew=True) as releases:
        current = releases.current
        if current and (current.id, current.artifacts) == (new.id, new.artifacts):
            if (current.settings, current.results) != (new.settings, new.results):
                releases.line[-1] = replace(current, settings=new.settings, results=new.results)
            return Outcome(None, cached=not force)
        reason = current and not force and _objection(home, new, releases, current, settings)
        if reason:
            return Outcome(f"{reason} The current model stays.", cached=False)
        if current and current.id == new.id:
            releases.line.pop()
        releases.line.append(new)
        releases.rolled_back = [id_ for id_ in releases.rolled_back if id_ != new.id]
    return Outcome(None, cached=False)


def publish_refresh(
    home: Home, old: Release, new: Release, settings: OperationsSettings
) -> Outcome:
    with changing_releases(home) as releases:
        if releases.current != old:
            return Outcome("Another model was published during the refresh, and stays.", False)
        if reason := _shrinkage(old.data, new.data, settings):
            return Outcome(f"{reason} The model is left as it was.", cached=False)
        releases.line[-1] = new
    return Outcome(None, cached=False)


def _objection(
    home: Home, new: Release, releases: Releases, current: Release, settings: OperationsSettings
) -> str | None:
    if not is_readable(home, current):
        return None
    if new.id in releases.rolled_back:
        return "This very model was rolled back."
    if reason := _shrinkage(current.data, new.data, settings):
        return reason
    return _loss_to_recent(
        home.workspace.artifacts.named(new.artifacts["router"]).load().validation
    )


def _shrinkage(
    old: dict[str, Any], new: dict[str, Any], settings: OperationsSettings
) -> str | None:
    for posts in ("questions", "answers"):
        if new[posts] < (1 - settings.most_shrinkage) * old[posts]:
            return f"The history has shrunk from {old[posts]:,} {posts} to {new[posts]:,}."
    return None


def _loss_to_recent(validation: Any) -> str | None:
    from whoknows.measures.intervals import lead_over

    for lead in validation.filter(variant=lead_over("recent"), metric="mrr").to_dicts():
        if lead["high"] is not None and lead["high"] < 0:
            return (
                f"On validation it loses to counting recent answers, by {-lead['value']:.3f} of "
                f"MRR (95% interval {-lead['high']:.3f} to {-lead['low']:.3f})."
            )
    return None
