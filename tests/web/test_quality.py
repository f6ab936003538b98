import pytest

from tests.web.serving import health_once, home_of, republish
from whoknows.storage.releases import read_releases


def quality_page(client, workspace, **changes):
    republish(workspace, id="changed", **changes)
    health_once(client, lambda health: health["model"]["id"] == "changed")
    return client.get("/quality").raise_for_status().text


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [(0.01, 0.2, "Clearly beats"), (-0.01, 0.2, "Level with"), (-0.2, -0.01, "Loses to")],
)
def test_the_verdict_follows_the_paired_interval(own_client, own_workspace, low, high, verdict):
    release = read_releases(home_of(own_workspace)).current
    results = [
        row | {"low": low, "high": high} if row["variant"] else row for row in release.results
    ]
    page = quality_page(own_client, own_workspace, results=results, run_url="http://localhost/run")
    assert page.count(verdict) == 2
    assert f"<strong>{release.figure('replay', 'router', 'hit@5')['value']:.0%}</strong>" in page
    assert '<a href="http://localhost/run">' in page


def test_it_says_when_nothing_could_be_measured(own_client, own_workspace):
    page = quality_page(own_client, own_workspace, results=[], run_url="javascript:alert(1)")
    assert "Not everything could be measured" in page and "javascript:" not in page
