"""What the latest good read no longer holds is never shown again, whatever else has happened."""

import os
import random
import re
from contextlib import suppress

import polars as pl
import pytest

import whoknows
from tests.communities import refresh
from tests.exports import QUICK, Desk, train_quickly
from tests.web.serving import serving
from whoknows.digest.sharing import preview
from whoknows.settings.operations import OperationsSettings
from whoknows.storage.attempts import latest_reading
from whoknows.storage.cleanup import clean_up
from whoknows.storage.releases import roll_back


def marks(text):
    return set(re.findall(r"ref\d+[xy]+", str(text)))


def outputs(advisor, titles):
    """All that a program can get from an advisor."""
    routed = advisor.route([{"title": title} for title in sorted(titles)], top=9)
    people = {expert.user_id for routing in routed for expert in routing.experts}
    suggested = [advisor.suggest(person, top=100, days=100) for person in people]
    return routed, suggested, advisor.ask("vpn token", expertise_only=True)


def pages(client):
    people = [f"/person?id={subject}-expert{n}" for subject in ("vpn", "laptop") for n in (0, 1)]
    return [client.get(path).text for path in ("/open", "/topics", "/quality", *people)]


def change(desk, rng):
    some = rng.sample(sorted(desk.rows), rng.choice([2, 2, len(desk.rows) // 3]))
    action = rng.choice(["delete", "hide", "retitle"])
    for number in some:
        if action == "delete":
            del desk.rows[number]
        elif action == "hide":
            desk.rows[number]["private"] = True
        else:
            desk.rows[number]["title"] += "y"
    desk.add(rng.randrange(8))
    desk.save()


@pytest.mark.parametrize("seed", range(3))
def test_no_withdrawn_title_is_in_any_output(seed, tmp_path, monkeypatch):
    rng, desk, workspace = (
        random.Random(seed),
        Desk(tmp_path / "desk.csv", questions=90),
        tmp_path / "w",
    )
    train_quickly(desk.save(), workspace)
    long_lived, public, ever = whoknows.load(workspace), desk.titles(), desk.titles()
    home = long_lived.home

    def failing_after_the_read():
        with monkeypatch.context() as patch:
            patch.setattr("whoknows.tasks.serving.catalogue_of", lambda *_: 1 / 0)
            refresh(desk.path, workspace)

    steps = [
        lambda: refresh(desk.path, workspace),
        lambda: train_quickly(desk.path, workspace),
        lambda: train_quickly(desk.path, workspace, force=["publish"]),
        lambda: (desk.path.unlink(), refresh(desk.path, workspace)),
        failing_after_the_read,
    ]
    with serving(workspace) as client:
        for step in rng.sample(steps, len(steps)) + rng.sample(steps, 2):
            change(desk, rng)
            with suppress(whoknows.WhoknowsError):
                step()
            if latest_reading(home).read:
                public = desk.titles()
            if rng.random() < 0.4:
                with suppress(whoknows.WhoknowsError):
                    roll_back(home)
            ever |= public
            fresh = whoknows.load(workspace)
            digest = preview(fresh, QUICK).digests
            for shown in (outputs(fresh, ever), outputs(long_lived, ever), pages(client), digest):
                assert marks(shown) and marks(shown) <= marks(public)
    assert len(ever - public) > 10


def test_clean_up_removes_withdrawn_text_within_its_days(tmp_path):
    desk, workspace = Desk(tmp_path / "desk.csv"), tmp_path / "w"
    train_quickly(desk.save(), workspace)
    assert refresh(desk.keep(30), workspace)["held_back"]  # so the first model stays in service

    def stored():
        frames = map(pl.read_parquet, workspace.rglob("*.parquet"))
        texts = [path.read_text() for path in workspace.rglob("*.json")]
        return marks([texts, [frame.select(pl.col(pl.String)).rows() for frame in frames]])

    assert "ref3x" in stored()
    for manifest in workspace.glob("artifacts/*/*.json"):
        os.utime(manifest, (manifest.stat().st_mtime - 601,) * 2)
    clean_up(whoknows.load(workspace).home.workspace, OperationsSettings(spare_days=0))
    assert stored() == marks(desk.titles())
    assert whoknows.load(workspace).ask("vpn token").experts


def test_a_withdrawn_answer_is_no_evidence_and_its_author_is_not_named(tmp_path):
    desk, workspace = Desk(tmp_path / "desk.csv"), tmp_path / "w"
    train_quickly(desk.save(), workspace)
    for row in desk.rows.values():
        if row["answerer"] and row["answerer"].endswith("0"):
            row["answerer"] = row["answer"] = None
    assert refresh(desk.save(), workspace)["held_back"]
    experts = whoknows.load(workspace).ask("vpn token", top=9).experts
    assert experts[0].user_id == "vpn-expert1" and all(e.user_id[-1] == "1" for e in experts)
