import errno
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import whoknows
from tests.communities import USUAL_STAGES, before, train, write_source
from whoknows.flows.run import StageFailed
from whoknows.flows.training import STAGES
from whoknows.settings import Settings
from whoknows.storage.workspace import Workspace


def computed(outcome):
    return {stage for stage, state in outcome["stages"].items() if state == "Completed"}


def test_a_second_run_computes_nothing(source, own_workspace):
    outcome = train(source, own_workspace)
    assert outcome["stages"] == dict.fromkeys(USUAL_STAGES, "Cached")
    assert {row["protocol"] for row in outcome["results"]} == {"worker-auc", "replay"}


def test_a_source_counts_by_its_posts_wherever_and_however_it_is_saved(
    source, own_workspace, tmp_path
):
    moved = shutil.copytree(source, tmp_path / "elsewhere" / "planted")
    assert computed(train(moved, own_workspace)) == set()
    users = moved / "Users.xml"
    users.write_text(users.read_text() + "\n")
    assert computed(train(moved, own_workspace)) == {"download", "parse"}
    users.write_text(users.read_text().replace("Ash", "Ashley"))
    done = computed(train(moved, own_workspace, evaluate=False))
    assert {"download", "parse", "catalogue", "publish"} <= done


def test_a_setting_reruns_only_what_depends_on_it(source, own_workspace):
    outcome = train(source, own_workspace, Settings(lda={"topics": 12}))
    assert {"lda", "train", "evaluate", "refit"} <= computed(outcome)
    assert not computed(outcome) & {"router", "replay:router"}
    assert not computed(outcome) & {"download", "parse", "tokenise", "tfidf", "split", "graph"}


def test_every_stage_can_be_forced_and_gives_the_same_bytes_again(source, own_workspace):
    before = set(own_workspace.glob("artifacts/*/[!.]*"))
    assert computed(train(source, own_workspace, force=["lda"])) == {"lda"}
    assert computed(train(source, own_workspace, force=STAGES)) == USUAL_STAGES
    assert set(own_workspace.glob("artifacts/*/[!.]*")) == before


@pytest.mark.parametrize("damage", ["flip", "truncate", "remove", "manifest"])
def test_a_damaged_artifact_is_rebuilt(source, own_workspace, damage):
    [graph] = (one for one in Workspace.at(own_workspace).artifacts if one.stage == "graph")
    file = graph.parts()[0].path
    content = file.read_bytes()
    if damage == "remove":
        file.unlink()
    elif damage == "manifest":
        graph.manifest.write_text("[]")
    else:
        flipped = content[:99] + bytes([content[99] ^ 1]) + content[100:]
        file.write_bytes(flipped if damage == "flip" else content[:99])
    assert computed(train(source, own_workspace)) == {"graph"}
    assert file.read_bytes() == content


def test_after_a_full_disk_a_run_resumes_at_the_failed_stage(
    source, own_workspace, monkeypatch, command
):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    clean = train(source, own_workspace)
    shutil.rmtree(next(own_workspace.glob("artifacts/train-*")))
    with monkeypatch.context() as patch:
        patch.setattr("whoknows.storage.artifacts.write_atomically", no_room)
        with pytest.raises(StageFailed, match="disk filled up in stage train") as failure:
            train(source, own_workspace)
    assert list(failure.value.stages.items())[-1] == ("train", "Failed")
    assert not list(own_workspace.glob("artifacts/train-*"))
    assert "failed at train" in command("status", "--workspace", own_workspace).out
    assert command("ask", "sourdough", "--workspace", own_workspace, "--json").json()["experts"]
    resumed = train(source, own_workspace)
    assert min(computed(resumed), key=STAGES.index) == "train"
    assert resumed["results"] == clean["results"]


def test_a_model_is_published_before_it_is_evaluated(source, tmp_path, monkeypatch):
    monkeypatch.setattr("whoknows.evaluation.worker_auc.first_graph", lambda *_: 1 / 0)
    with pytest.raises(StageFailed) as failure:
        train(source, tmp_path)
    assert list(failure.value.stages)[-3:] == ["publish", "split", "graph"]
    assert whoknows.load(tmp_path).ask("sourdough").experts


def test_a_retrain_embeds_only_the_new_questions(community, tmp_path, monkeypatch):
    seen = []

    def encode(texts, **_):
        seen.extend(filter(None, texts))
        return np.array([[len(text), text.count("a"), text.count("e")] for text in texts], "f4")

    monkeypatch.setattr("whoknows.text.embeddings._load", lambda _: SimpleNamespace(encode=encode))
    settings = Settings(lda={"topics": 8}, skills={"parts": ["embeddings"]})

    def figures(count, workspace):
        source = write_source(
            before(community, community.questions["created"][count]), tmp_path / "s"
        )
        return train(source, tmp_path / workspace, settings)["results"]

    figures(300, "nightly")
    seen.clear()
    later = figures(310, "nightly")
    assert len(seen) == 10
    assert later == figures(310, "fresh")
    assert whoknows.load(tmp_path / "nightly").ask(community.questions["title"][0]).experts
