"""Small exports with the structure of real ones. Each folder's EXPECTED has the right reading."""

import shlex
from pathlib import Path

import pytest

from tests.sources.samples import answerers, load
from whoknows.errors import WhoknowsError
from whoknows.settings.loading import load_settings

CASES = Path(__file__).with_name("cases")
SPANISH = {"id": "Clave de incidencia", "title": "Resumen", "answerer": "Persona asignada"}
SETTINGS = {"servicenow-closed-by": {"encoding": "cp1252"}, "jira-spanish": {"columns": SPANISH}}


def check(folder, **settings):
    community, summary = load(folder, **settings)
    lines = (folder / "EXPECTED").read_text().splitlines()
    pairs = [line.split(": ") for line in lines[: 3 + summary.questions]]
    assert {name: getattr(summary, name) for name, _ in pairs[:3]} == {
        name: int(count) for name, count in pairs[:3]
    }
    found = answerers(community, "id") | answerers(community, "title")
    for question, names in pairs[3:]:
        assert (", ".join(found[question.removeprefix("#")]) or "nobody") == names


@pytest.mark.parametrize("name", sorted(folder.name for folder in CASES.iterdir()))
def test_each_export_gives_what_is_expected(name):
    check(CASES / name, **SETTINGS.get(name, {}))


def test_jira_in_another_language_is_refused_with_settings_that_read_it(tmp_path):
    with pytest.raises(WhoknowsError, match="not in English") as refusal:
        load(CASES / "jira-spanish")
    (assignment,) = shlex.split(str(refusal.value).partition("--set ")[2])
    settings = load_settings(tmp_path, [assignment])
    check(CASES / "jira-spanish", columns=settings.source.columns)


def test_a_contacts_job_is_no_title():
    questions = load(CASES / "freshdesk-job-title")[0].questions
    assert questions["title"][0] == "Kiln stops at 600 degrees"
    assert load(CASES / "freshdesk-numeric-status")[0].questions["body"].null_count() == 0


@pytest.mark.parametrize(
    ("name", "question", "person"),
    [
        ("jira-comment-columns", "/browse/POT-1", "/jira/people/712020:aa01"),
        ("slack-export", "/archives/C01/p1741852800000200", "/team/U01A"),
        ("zulip-archive", "/#narrow/stream/7/topic/kiln.20stops/near/1", None),
        ("freshdesk-job-title", "/a/tickets/1", None),
        ("bugzilla-buglist", "/show_bug.cgi?id=1", None),
        ("servicenow-closed-by", "/task.do?sysparm_query=number%3DINC0000001", None),
        ("pipermail-mbox", "/m1@example.org", None),
    ],
)
def test_links_follow_the_product(name, question, person):
    site, settings = "https://pots.example.org", SETTINGS.get(name, {})
    community, _ = load(CASES / name, url=site + "/", **settings)
    assert community.questions["url"][0] == site + question
    assert community.people["url"][0] == (person and site + person)


def test_an_address_with_a_place_for_the_id_is_used_as_it_is():
    community, _ = load(CASES / "jira-comment-columns", url="https://a.org/see?key={id}&full=1")
    assert community.questions["url"][0] == "https://a.org/see?key=POT-1&full=1"
    assert community.people["url"].null_count() == len(community.people)
