"""A community is known by its content, and not by the name of its file."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

import whoknows
from tests.communities import refresh
from tests.exports import HR, Desk, train_quickly


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path / "it" / "export.csv")
    train_quickly(desk.save(), tmp_path / "w")
    (tmp_path / "w/state/export/preferences.toml").write_text('opt_out = ["vpn-expert0"]')
    return desk


def named(workspace, community=None):
    return [one.user_id for one in whoknows.load(workspace, community).ask("vpn", top=9).experts]


@pytest.mark.parametrize("read", [train_quickly, refresh])
def test_another_history_under_the_same_name_is_refused(desk, tmp_path, read):
    other = Desk(tmp_path / "hr" / "export.csv", HR).save()
    for community in (None, "export"):
        with pytest.raises(whoknows.WhoknowsError, match=r"does not continue.*--community"):
            read(other, tmp_path / "w", community=community)
    assert set(whoknows.load(tmp_path / "w").catalogue.questions["title"]) == desk.titles()
    train_quickly(other, tmp_path / "w", community="hr")
    assert read(other, tmp_path / "w")["community"] == "hr"
    assert read(desk.path, tmp_path / "w")["community"] == "export"


@pytest.mark.parametrize("read", [train_quickly, refresh])
def test_the_same_history_under_another_name_continues_with_its_opt_outs(desk, tmp_path, read):
    desk.add(5)
    desk.rows = {number: row | {"id": number + 500} for number, row in desk.rows.items()}
    assert read(desk.save(tmp_path / "export (1).csv"), tmp_path / "w")["community"] == "export"
    assert [path.name for path in (tmp_path / "w" / "state").iterdir()] == ["export"]
    assert whoknows.load(tmp_path / "w").release.data["questions"] == 65
    assert "vpn-expert1" in named(tmp_path / "w") and "vpn-expert0" not in named(tmp_path / "w")


def test_a_small_extract_under_another_name_has_to_be_told_whose_it_is(desk, tmp_path):
    desk.path = tmp_path / "last-week.csv"
    with pytest.raises(whoknows.WhoknowsError, match=r"shares its questions with export"):
        train_quickly(desk.keep(20), tmp_path / "w")


def test_small_shrinks_add_up(desk, tmp_path):
    assert refresh(desk.keep(51), tmp_path / "w")["held_back"] is None
    assert "from 60 questions to 44" in refresh(desk.keep(44), tmp_path / "w")["held_back"]
    assert "from 60 questions to 44" in train_quickly(desk.path, tmp_path / "w")["held_back"]
    assert train_quickly(desk.path, tmp_path / "w", force=["publish"])["held_back"] is None
    assert refresh(desk.keep(40), tmp_path / "w")["held_back"] is None


def test_deleting_the_artifacts_does_not_let_a_tiny_source_in(desk, tmp_path):
    shutil.rmtree(tmp_path / "w" / "artifacts")
    whole = desk.save(tmp_path / "whole" / "export.csv")
    assert "shrunk" in train_quickly(desk.keep(15), tmp_path / "w")["held_back"]
    assert train_quickly(whole, tmp_path / "w")["held_back"] is None
    assert named(tmp_path / "w")


@pytest.mark.parametrize("days", [18, 27_000])
def test_a_post_from_the_future_is_left_out_and_named_until_its_time(
    desk, tmp_path, days, monkeypatch
):
    before = whoknows.load(tmp_path / "w").ask("vpn token")
    desk.add(1)
    desk.rows[60]["created"] = f"{datetime.now(UTC) + timedelta(days):%Y-%m-%d %H:%M:%S}"
    data = refresh(desk.save(), tmp_path / "w")["data"]
    assert data["examples"]["dated in the future"] == ["id 60"] and "id 60" in data["notes"][-1]
    assert whoknows.load(tmp_path / "w").ask("vpn token") == before
    with monkeypatch.context() as later:
        for module in ("tables", "table_writing"):
            later.setattr(f"whoknows.storage.{module}.LEEWAY", timedelta(days + 1))
        assert refresh(desk.path, tmp_path / "w")["data"]["questions"] == 61
    assert refresh(desk.path, tmp_path / "w")["data"]["questions"] == 60  # that clock was wrong
