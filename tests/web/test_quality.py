import re
from dataclasses import replace

import pytest

from tests.web.serving import health_once, home_of, republish, serving
from whoknows.overview import overview
from whoknows.storage.releases import changing_releases, read_releases


def change_results(workspace, change):
    with changing_releases(home_of(workspace)) as releases:
        results = [row | change(row) for row in releases.current.results]
        releases.line[-1] = replace(releases.current, results=results)


def text_of(page):
    return " ".join(re.sub("<[^>]*>", "", page).split())


@pytest.mark.parametrize(
    ("low", "high", "new", "waiting"),
    [
        (0.01, 0.2, "Clearly beats", "Yes, clearly better"),
        (-0.01, 0.2, "Level with", "About as well"),
        (-0.2, -0.01, "Loses to", "Less well"),
    ],
)
def test_verdicts_follow_the_paired_interval(own_client, own_workspace, low, high, new, waiting):
    lead = {"low": low, "high": high}
    change_results(own_workspace, lambda r: lead if "lead" in str(r["variant"]) else {"cases": 99})
    page = own_client.get("/quality").text
    assert new in page and waiting in page


def test_each_tile_names_the_rival_that_is_best_at_it(own_client, own_workspace):
    best = {"hit@1": "ql", "hit@5": "most-answers", "hit@10": "recent"}

    def figures(row):
        is_best = best.get(row["metric"]) == row["model"]
        return {"value": 0.75 if is_best else 0.7} if row["metric"] in best else {}

    change_results(own_workspace, figures)
    tiles = re.findall(r"rule: (\d+)%.*?<code>(.*?)<", own_client.get("/quality").text)
    assert tiles == [("75", model) for model in best.values()]


def test_results_outlast_a_training_and_keep_their_own_date(own_client, own_workspace):
    hits = read_releases(home_of(own_workspace)).current.figure("replay", "router", "hit@5")
    republish(own_workspace, id="measured", evaluated="2031-02-03T04:05:06+00:00")
    republish(own_workspace, id="nightly", results=[], run_url="javascript:alert(1)")
    page = own_client.get("/quality").text
    assert f"<strong>{hits['value']:.0%}</strong>" in page and "javascript:" not in page
    assert "3 Feb 2031, 04:05 UTC, when model measured was in service" in text_of(page)


def test_jargon_stays_behind_the_fold(client):
    plain, folded = client.get("/quality").text.split('<details class="card')
    for word in ("AUC", "MRR", "iglms", "paired"):
        assert word in folded and word not in plain


def test_the_page_and_the_commands_begin_with_the_same_words(
    own_client, own_workspace, source, command
):
    printed = [
        command(*words, "--workspace", own_workspace).out
        for words in (["run", source, "--set", "lda.topics=16"], ["status"])
    ]
    assert "95% interval" in printed[0]
    page = own_client.get("/quality").text.replace("&#39;", "'")
    for shown in (text_of(page), *map(text_of, printed)):
        first = re.split("AUC|MRR", shown)[0]
        for finding in overview(home_of(own_workspace)):
            assert f"{finding.question} {finding.answer} {finding.details[0][:20]}".replace(
                "`", ""
            ) in first.replace("`", "")


def test_it_opens_when_no_model_can_be_loaded(own_workspace):
    republish(own_workspace, artifacts={"catalogue": "gone/gone"})
    with serving(own_workspace) as client:
        health_once(client, lambda health: health["status"] == "failing")
        assert "cannot be loaded" in client.get("/quality").raise_for_status().text
