from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.communities import refresh
from tests.exports import Desk, train_quickly
from whoknows import WhoknowsError
from whoknows import overview as module
from whoknows.overview import overview
from whoknows.storage.releases import changing_releases
from whoknows.storage.workspace import Workspace


def test_data_is_fresh_only_if_read_lately_and_recent(tmp_path, workspace, monkeypatch):
    desk = Desk(tmp_path / "desk.csv")
    train_quickly(desk.save(), tmp_path / "w")
    home = Workspace.at(tmp_path / "w").pick(None)
    fresh, waiting, _ = overview(home)
    assert (fresh.answer, waiting.answer) == ("Yes.", "Not measured yet.")
    assert "no recent post" in overview(Workspace.at(workspace).pick(None))[0].answer
    with monkeypatch.context() as patch:
        later = datetime.now(UTC) + timedelta(days=3)
        patch.setattr(module, "_age", lambda time: later - datetime.fromisoformat(time))
        assert "not been read lately" in overview(home)[0].answer
    desk.path.unlink()
    with pytest.raises(WhoknowsError):
        refresh(desk.path, tmp_path / "w")
    assert "could not be read" in overview(home)[0].answer


def row(model, value, variant="waiting 1 day", metric="mrr", cases=50):
    labels = {"protocol": "replay", "model": model, "metric": metric, "variant": variant}
    interval = {"value": value, "low": value - 0.3, "high": value + 0.3}
    return labels | interval | {"subset": None, "cases": cases}


@pytest.mark.parametrize(
    ("results", "said"),
    [
        (
            [row("router", 0.5), row("ql", 0.3), row("recent", 0.4), row("ql", 0.9, None)],
            "50 out of 100, against 40 for asking whoever answered most lately.",
        ),
        ([row("router", 0.5, cases=29), row("router", 0.6, "waiting 1 hour")], "an hour. It"),
        ([row("router", 0.5, cases=29)], "Fewer than 30"),
        ([row("router", 0.5), row("router", 3.1, metric="calibration")], "3.1 times too high"),
        ([row("router", 0.5), row("router", 0.5, metric="calibration")], "only 50% of the true"),
        ([row("router", 0.5), row("router", 1.2, metric="calibration")], "about right"),
    ],
)
def test_waiting_questions_are_told_of_in_plain_words(own_workspace, results, said):
    home = Workspace.at(own_workspace).pick(None)
    with changing_releases(home) as releases:
        releases.line[-1] = replace(releases.current, results=results)
    assert said in " ".join(overview(home)[1].details)
