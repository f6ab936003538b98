import re
import sys
from pathlib import Path

import polars as pl
import pytest

import whoknows

MINE = "mine:SharedTags"


@pytest.fixture
def evaluate(command, source, own_workspace, tmp_path, monkeypatch):
    """The command, in a folder that holds the model of the docs."""
    page = (Path(__file__).parents[2] / "docs" / "own-model.md").read_text()
    (tmp_path / "mine.py").write_text(re.search("```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    arguments = source, "--workspace", own_workspace, "--set", "lda.topics=16", "--json"
    yield lambda *more: command("evaluate", *arguments, *more)
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(("file", "read"), [("r.parquet", pl.read_parquet), ("r.csv", pl.read_csv)])
def test_the_model_in_the_docs_is_compared_and_its_ranks_are_written(
    evaluate, own_workspace, community, planted, file, read
):
    published = (own_workspace / "state" / "planted" / "releases.json").read_bytes()
    baker = whoknows.load(own_workspace).ask("sourdough").experts[0].user_id
    (own_workspace / "state" / "planted" / "preferences.toml").write_text(f'opt_out = ["{baker}"]')
    outcome = evaluate("--model", MINE, "--model", "recent", "--ranks", file).json()
    assert (own_workspace / "state" / "planted" / "releases.json").read_bytes() == published
    assert outcome["stages"]["index:replay"] == "Cached"
    assert outcome["stages"][f"replay:{MINE}"] == "Completed"

    figures = pl.DataFrame(outcome["results"], infer_schema_length=None).filter(
        model=MINE, metric="mrr"
    )
    assert figures.filter(variant="lead over recent")["low"].item() > 0
    ranks = read(file).cast({"question_id": str, "top_1": str})
    ranks = ranks.filter(pl.col("variant").is_null(), model=MINE)
    headline = figures.filter(pl.col("variant").is_null(), pl.col("subset").is_null())
    assert (1 / ranks["rank"]).mean() == pytest.approx(headline["value"].item())
    first = ranks.filter(rank=1).drop_nulls("top_1").select("question_id", "top_1").rows()
    assert first and set(first) <= set(community.answers["question_id", "author_id"].rows())
    assert baker not in ranks["top_1"].to_list()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "mine:Typo"], "cannot be loaded"),
        (["--model", "mine:np"], "it lacks fit, observe, score"),
        (["--model", "routr"], "Did you mean router?"),
        (["--ranks", "ranks.xlsx"], ".parquet or .csv"),
    ],
)
def test_mistakes_are_refused_before_any_work(evaluate, arguments, cause):
    finished = evaluate(*arguments)
    assert finished.code == 1 and cause in finished.err and "questions" not in finished.err


def test_asking_never_loads_a_class_by_its_name(workspace):
    with pytest.raises(whoknows.WhoknowsError, match="There is no model"):
        whoknows.load(workspace).ask("sourdough", model="whoknows.models.router.model:Router")
