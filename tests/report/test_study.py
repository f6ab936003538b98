import csv
import re
import shutil
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from lxml import html
from playwright.sync_api import sync_playwright

from tests.communities import before, write_source
from whoknows.flows.launch import launch
from whoknows.measures.intervals import results
from whoknows.models.registry import MODELS
from whoknows.report import claims
from whoknows.report.claims import CONFIRMED, NOISY, NOT_CONFIRMED
from whoknows.report.findings import Findings
from whoknows.settings import Settings

NAME, TAG = '=1+1"><script>alert(1)</script>', "@$\\frac$&"


@pytest.fixture(scope="module")
def run_study(community, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    odd = replace(
        before(community, community.questions["created"][500]),
        people=community.people.with_columns(name=NAME + pl.col("id")),
    )
    tags = pl.col("tags").list.eval(pl.element().replace("bread", TAG))
    odd = replace(odd, questions=odd.questions.with_columns(tags))
    tiny = before(community, community.questions["created"][30])
    sources = [
        str(write_source(one, folder / name)) for name, one in (("odd", odd), ("tiny", tiny))
    ]
    settings = Settings(lda={"topics": 12})
    return folder, lambda: launch("study", sources, str(folder / "w"), None, settings)


@pytest.fixture(scope="module")
def outcome(run_study):
    return run_study[1]()


@pytest.fixture(scope="module")
def page(outcome):
    return html.parse(outcome["report"]).getroot()


def test_each_model_has_one_headline_row_in_each_of_its_protocols(outcome):
    rows = pl.DataFrame(outcome["results"], infer_schema_length=None).filter(
        pl.col("variant").is_null(), pl.col("subset").is_null(), community="odd"
    )
    assert sorted(rows.filter(protocol="replay", metric="mrr")["model"]) == sorted(MODELS)
    assert sorted(rows.filter(protocol="worker-auc")["model"]) == [
        "glms",
        "iglms",
        "lda",
        "lr",
        "reglms",
    ]
    assert rows.filter(protocol="held-out-mrr", model="cbdm").height == 4 * 5


def test_the_report_is_self_contained_and_explains_what_is_empty(page):
    images = page.xpath("//img/@src")
    assert len(images) > 20 and all(image.startswith("data:") for image in images)
    assert not page.xpath("//link")
    assert "D100 needs 5 people" in page.text_content()


def test_every_model_is_explained_and_the_router_is_called_whoknows(page):
    assert sorted(page.xpath("//dl[@id='models-1']/dt/text()")) == sorted(MODELS)
    assert "whoknows (router)" in page.xpath("//td/text()")


def test_a_figure_says_how_many_questions_it_rests_on(outcome, page):
    rows = pl.DataFrame(outcome["results"], infer_schema_length=None)
    rows = rows.filter(pl.col("subset").is_null(), community="odd", model="router", metric="mrr")
    cases = dict(rows.select("variant", "cases").rows())
    for title, text in {
        "Between refreshes": f"Questions scored: {cases['frozen']}.",
        "Questions that wait": f"{cases['waiting 1 hour']} (1 hour)",
        "Whether the chances are true": "(new)",
    }.items():
        assert text in page.xpath(f"string(//section[h3='{title}'])")


def test_each_claim_is_judged_on_the_papers_method_and_on_ours(outcome):
    folder = Path(outcome["report"]).parent
    verdicts = pl.read_csv(folder / "claims.csv").filter(community="odd")
    assert verdicts.height == 2 * len(claims.CLAIMS)
    printed = pl.read_csv(folder / "as_printed.csv", infer_schema_length=None).filter(
        experiment="worker_auc"
    )
    leads = {claims.THEIRS: printed, claims.OURS: pl.read_csv(folder / "worker_auc.csv")}
    for method, rows in leads.items():
        evidence = verdicts.filter(method=method)["evidence"][0]
        rival = re.search(r"lead over \w+", evidence)[0]
        lead = rows.filter(community="odd", variant=rival)["value"].item()
        assert f"{rival} {lead:+z.3f}" in evidence


@pytest.mark.parametrize("rounds", [0, 1])
def test_a_verdict_says_when_validation_chose_no_imputation(rounds):
    lead = {"model": "iglms", "value": 0.0, "low": 0.0, "high": 0.0, "cases": 500}
    leads = results([lead | {"variant": f"lead over {rival}"} for rival in ("lda", "glms")])
    found = Findings("any", {}, {"rounds": rounds}, [], {"worker_auc": leads})
    for claim in claims.CLAIMS[0], claims.CLAIMS[2]:
        assert ("no imputation" in claim.judge(found).evidence) == (rounds == 0)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_nothing_is_cut_off_on_a_phone_and_notes_lie_under_their_figure(outcome):
    overflowing = """[...document.querySelectorAll('td, th, img, small')].filter(one =>
        one.getBoundingClientRect().right > innerWidth || one.scrollWidth > one.clientWidth + 1
    ).map(one => one.textContent)"""
    beside = """[...document.querySelectorAll('img + small')].filter(note =>
        note.offsetTop + 1 < note.previousElementSibling.y + note.previousElementSibling.height
    ).length"""
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(Path(outcome["report"]).as_uri())
        for width in 360, 768, 1280:
            tab.set_viewport_size({"width": width, "height": 800})
            assert (tab.evaluate(overflowing), tab.evaluate(beside)) == ([], 0)


def test_community_text_stays_text(page, outcome, run_study):
    assert not page.xpath("//script") and NAME in page.text_content()
    with (run_study[0] / "w" / "study" / "subjects.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert f"'{TAG}" in [row["name"] for row in rows]
    assert rows[0]["leaders"].startswith(f"'{NAME}")


def test_a_second_study_only_writes_the_report_again_until_someone_opts_out(outcome, run_study):
    folder, again = run_study
    shutil.rmtree(folder / "w" / "study")
    assert set(again()["stages"].values()) == {"Cached"}
    subjects = folder / "w" / "study" / "subjects.csv"
    leader = pl.read_csv(subjects)["leaders"][0].removeprefix(f"'{NAME}").split()[0]
    (folder / "w/state/odd/preferences.toml").write_text(f"[people.{leader}]\nopt_out = true\n")
    again()
    assert f"</script>{leader} (" not in subjects.read_text()


@pytest.mark.parametrize(
    ("low", "high", "cases", "words"),
    [
        (0.02, 0.05, 500, (CONFIRMED, NOT_CONFIRMED, NOT_CONFIRMED)),
        (-0.02, 0.05, 500, (NOISY, NOISY, NOISY)),
        (-0.001, 0.001, 500, (NOT_CONFIRMED, CONFIRMED, CONFIRMED)),
        (-0.05, -0.02, 500, (NOT_CONFIRMED, NOT_CONFIRMED, CONFIRMED)),
        (0.02, 0.05, 5, (NOISY, NOISY, NOISY)),
    ],
)
def test_a_verdict_follows_the_paired_interval(low, high, cases, words):
    lead = {"protocol": "replay", "model": "a", "variant": "lead over b", "cases": cases}
    lead |= {"value": (low + high) / 2, "low": low, "high": high}
    assert (
        tuple(rule([lead]).word for rule in (claims.ahead, claims.alike, claims.no_gain)) == words
    )
