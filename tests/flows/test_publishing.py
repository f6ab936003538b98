import shutil
from dataclasses import replace

import polars as pl
import pytest

import whoknows
from tests.communities import before, train, write_source
from whoknows.flows.launch import launch
from whoknows.flows.refresh import refresh
from whoknows.measures.intervals import lead_over, results
from whoknows.settings import Settings
from whoknows.settings.operations import OperationsSettings
from whoknows.tasks.publishing import publish


@pytest.fixture(scope="module")
def half(community, tmp_path_factory):
    middle = community.questions["created"][600]
    return write_source(before(community, middle), tmp_path_factory.mktemp("half") / "planted")


def published(workspace):
    return whoknows.load(workspace).release


def refreshed(source, workspace):
    return launch(refresh, Settings(), source=str(source), workspace=str(workspace))


def test_a_shrunken_history_is_held_back_until_forced_and_can_be_rolled_back(
    half, own_workspace, command
):
    first = published(own_workspace)
    assert "shrunk from 1,200 questions to 600" in train(half, own_workspace)["held_back"]
    assert "shrunk" in refreshed(half, own_workspace)["held_back"]
    assert published(own_workspace) == first

    assert train(half, own_workspace, force=["publish"])["held_back"] is None
    assert published(own_workspace).data["questions"] == 600
    [status] = command("status", "--workspace", own_workspace, "--json").json()["communities"]
    assert [point["id"] for point in status["trend"]] == [first.id, published(own_workspace).id]

    assert command("rollback", "--workspace", own_workspace).code == 0
    assert published(own_workspace) == first
    assert "rolled back" in train(half, own_workspace)["held_back"]
    assert "no earlier model" in command("rollback", "--workspace", own_workspace).err

    shutil.rmtree(own_workspace / "artifacts" / first.artifacts["router"])
    assert train(half, own_workspace)["held_back"] is None  # nothing readable was in service


@pytest.mark.parametrize(("high", "held_back"), [(-0.01, True), (0.01, False)])
def test_a_model_is_held_back_only_if_it_clearly_loses_to_recent(own_workspace, high, held_back):
    advisor = whoknows.load(own_workspace)
    lead = {"metric": "mrr", "variant": lead_over("recent"), "value": -0.1, "low": -0.2}
    router = replace(advisor.model("router"), validation=results([lead | {"high": high}]))
    store = advisor.home.workspace.artifacts
    with store.claim("fit-poor"):
        poor, _ = store.publish("fit-poor", {}, lambda _: router)
    new = replace(
        advisor.release, id="new", artifacts=advisor.release.artifacts | {"router": poor.name}
    )
    reason = publish(advisor.home, new, OperationsSettings(), force=False).value
    assert ("loses to counting recent answers" in (reason or "")) == held_back
    assert (published(own_workspace).id == "new") != held_back


def test_a_refresh_learns_of_newcomers_and_deletions_without_training(
    community, own_workspace, tmp_path
):
    old = whoknows.load(own_workspace)
    gone = old.ask("sourdough starter").experts[0].user_id
    bread = community.questions.filter(pl.col("tags").list.contains("bread")).tail(25)
    asked = bread.with_columns(
        id="9" + pl.col("id").str.zfill(8),
        created=old.catalogue.newest + pl.duration(hours=pl.int_range(25)),
        accepted_answer_id=None,
    )
    answers = asked.select(
        id="8" + pl.col("id"), question_id="id", author_id=pl.lit("777"), created="created"
    )
    kept = community.answers.filter(pl.col("author_id") != gone)
    later = replace(
        community,
        questions=pl.concat([community.questions, asked], how="vertical_relaxed"),
        answers=pl.concat([kept, answers], how="diagonal"),
    )
    source = write_source(later, tmp_path / "planted")
    outcome = refreshed(source, own_workspace)
    assert not {"lda", "train", "router"} & outcome["stages"].keys()
    assert not old.is_current()
    new = whoknows.load(own_workspace)
    named = [expert.user_id for expert in new.ask("sourdough starter", top=100).experts]
    assert named[0] == "777" and gone not in named
    assert new.release.id == old.release.id and new.release.refreshed
    assert set(refreshed(source, own_workspace)["stages"].values()) == {"Cached"}


def test_a_refresh_does_not_pass_a_damaged_model_as_current(source, own_workspace):
    shutil.rmtree(own_workspace / "artifacts" / published(own_workspace).artifacts["router"])
    with pytest.raises(whoknows.WhoknowsError, match="missing or damaged"):
        refreshed(source, own_workspace)


@pytest.mark.parametrize("damage", ['{"line": [', "{}"])
def test_a_damaged_list_of_models_is_set_aside_and_the_new_model_published(
    source, own_workspace, damage
):
    (listed := own_workspace / "state" / "planted" / "releases.json").write_text(damage)
    assert train(source, own_workspace)["stages"]["publish"] == "Completed"
    assert whoknows.load(own_workspace).ask("sourdough").experts
    assert listed.with_suffix(".damaged").read_text() == damage
