from dataclasses import replace

import polars as pl
import pytest

import whoknows
from tests.communities import before, refresh, train, write_source
from whoknows.measures.intervals import lead_over, results
from whoknows.settings import Settings
from whoknows.storage.latest_read import latest_read
from whoknows.tasks.publishing import publish


@pytest.fixture(scope="module")
def half(community, tmp_path_factory):
    middle = community.questions["created"][600]
    return write_source(before(community, middle), tmp_path_factory.mktemp("half") / "planted")


def published(workspace):
    return whoknows.load(workspace).release


def test_a_shrunken_history_is_held_back_until_forced_and_can_be_rolled_back(
    half, own_workspace, command
):
    first = published(own_workspace)
    assert "shrunk from 1,200 questions to 600" in train(half, own_workspace)["held_back"]
    assert "shrunk" in refresh(half, own_workspace)["held_back"]
    assert published(own_workspace) == first

    assert train(half, own_workspace, force=["publish"])["held_back"] is None
    assert published(own_workspace).data["questions"] == 600
    [status] = command("status", "--workspace", own_workspace, "--json").json()["communities"]
    assert [point["id"] for point in status["trend"]] == [first.id, published(own_workspace).id]

    assert command("rollback", "--workspace", own_workspace).code == 0
    assert published(own_workspace) == first
    assert "no earlier model" in command("rollback", "--workspace", own_workspace).err


def test_a_model_that_was_rolled_back_stays_out_unless_no_other_is_readable(
    source, own_workspace, command
):
    first, other = (
        published(own_workspace),
        Settings(lda={"topics": 16}, retrieval={"smoothing": 7}),
    )
    train(source, own_workspace, other, evaluate=False)
    command("rollback", "--workspace", own_workspace)
    assert "rolled back" in train(source, own_workspace, other, evaluate=False)["held_back"]
    (own_workspace / "artifacts" / f"{first.artifacts['ql']}.json").unlink()
    assert train(source, own_workspace, other, evaluate=False)["held_back"] is None


@pytest.mark.parametrize(("high", "held_back"), [(-0.01, True), (0.01, False)])
@pytest.mark.parametrize("variant", [None, "waiting 1 day"])
def test_a_model_is_held_back_only_if_it_clearly_loses_to_recent(
    own_workspace, high, held_back, variant
):
    advisor = whoknows.load(own_workspace)
    lead = {"metric": "mrr", "variant": lead_over("recent", variant), "value": -0.1, "low": -0.2}
    router = replace(advisor.model("router"), validation=results([lead | {"high": high}]))
    store = advisor.home.workspace.artifacts
    served = {role: store.named(name) for role, name in advisor.release.artifacts.items()}
    served["router"], _ = store.put("fit-poor", router)
    tables = store.named(latest_read(advisor.home).tables)
    verdict = publish.function(
        tables, served, home=advisor.home, used=Settings(), run_url=None, force=False
    )
    assert ("loses to counting recent answers" in (verdict.held_back or "")) == held_back
    assert (published(own_workspace) == advisor.release) == held_back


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
    outcome = refresh(source, own_workspace)
    assert not {"lda", "train", "router"} & outcome["stages"].keys()
    assert not old.is_current()
    new = whoknows.load(own_workspace)
    named = [expert.user_id for expert in new.ask("sourdough starter", top=100).experts]
    assert named[0] == "777" and gone not in named
    assert new.release.id == old.release.id and new.release.refreshed
    assert set(refresh(source, own_workspace)["stages"].values()) == {"Cached"}


def test_a_refresh_does_not_pass_a_damaged_model_as_current(source, own_workspace):
    (own_workspace / "artifacts" / f"{published(own_workspace).artifacts['router']}.json").unlink()
    with pytest.raises(whoknows.WhoknowsError, match="missing or damaged"):
        refresh(source, own_workspace)


@pytest.mark.parametrize("damage", ['{"line": [', "{}"])
def test_a_damaged_list_of_models_is_set_aside_and_the_new_model_published(
    source, own_workspace, damage
):
    (listed := own_workspace / "state" / "planted" / "releases.json").write_text(damage)
    assert train(source, own_workspace)["stages"]["publish"] == "Completed"
    assert whoknows.load(own_workspace).ask("sourdough").experts
    assert listed.with_suffix(".damaged").read_text() == damage
