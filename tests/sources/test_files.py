"""The real communities."""

import pytest

from tests.sources.samples import load

COUNTS = {
    "beer.stackexchange.com.7z": (1029, 2277, 729),
    "chess.meta.stackexchange.com.7z": (409, 558, 127),
    "eosio.meta.stackexchange.com.7z": (23, 30, 16),
    "cardano-2021": (1042, 1496, 331),
    "quantumcomputing-2018/Posts.xml": (612, 1060, 171),
    "italian-2014": (266, 571, 119),
    "data-explorer": (100, 274, 231),
    "jira-timob.jsonl.xz": (22371, 12669, 137),
    "zulip-lean.tar.xz": (5353, 44831, 464),
    "mbox-r-sig-geo.tar.xz": (679, 1040, 148),
    "discourse-urho3d.tar.xz": (5045, 20647, 497),
}


def counts(summary):
    return summary.questions, summary.answers, summary.answerers


@pytest.mark.parametrize("name", COUNTS)
def test_counts(real_data, name):
    assert counts(load(real_data / name)[1]) == COUNTS[name]


@pytest.mark.parametrize(
    ("dump", "tables", "known"),
    [
        ("devops-2020.7z", "devops-2020-csv.tgz", (3700, 4968, 1537)),
        ("physics-2018.7z", "physics-2018-parquet", (86936, 110714, 11802)),
    ],
)
def test_tables_give_the_same_as_their_dump(real_data, dump, tables, known):
    (from_dump, summary), (from_tables, _) = load(real_data / dump), load(real_data / tables)
    assert counts(summary) == known
    for name, table in vars(from_dump).items():
        assert table.equals(getattr(from_tables, name)), name


def test_votes_add_up_to_scores(real_data):
    community, _ = load(real_data / "italian-2014")
    kinds = community.votes["kind"]
    assert (kinds == "up").sum() - (kinds == "down").sum() == community.answers["score"].sum()
