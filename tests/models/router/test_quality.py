"""The router on real communities. Each floor lies a little under what was measured."""

import pytest

from tests.communities import gather
from whoknows.evaluation.replay import BEYOND, WAITS, cut_of, replay_model, summarise
from whoknows.measures.intervals import lead_over
from whoknows.settings import Settings
from whoknows.sources.files import read_files
from whoknows.text.encoder import index_history
from whoknows.text.tfidf import fit_vocabulary
from whoknows.text.words import Tokeniser, tokenise

SETTINGS = Settings()


@pytest.mark.parametrize(
    ("source", "new", "waiting", "beyond", "most_off"),
    [
        ("devops-2020.7z", 0.31, 0.25, 0.25, 1.6),  # the answer rate lags its decline
        ("discourse-urho3d.tar.xz", 0.62, 0.4, 0.3, 1.25),
    ],
)
def test_it_ranks_well_and_its_chances_are_true(real_data, source, new, waiting, beyond, most_off):
    community = gather(read_files(real_data / source, SETTINGS.source))
    asked, tokens = community.questions["created"], tokenise(community, Tokeniser.of(SETTINGS.text))
    cut = cut_of(asked, SETTINGS)
    vocabulary = fit_vocabulary(tokens, int((asked < cut).sum()), SETTINGS.tfidf)
    history = index_history(community, tokens, vocabulary)
    ranks = {name: replay_model(name, history, cut, SETTINGS) for name in ("router", "recent")}
    table = summarise(history, cut, ranks, SETTINGS).filter(model="router")
    rows = table.rows_by_key(["metric", "variant", "subset"], named=True, unique=True)

    assert rows["mrr", None, None]["value"] > new
    assert rows["mrr", "waiting 1 day", None]["value"] > waiting
    assert rows["mrr", None, BEYOND]["value"] > beyond
    for variant in (None, *WAITS):
        assert rows["mrr", lead_over("recent", variant), None]["high"] > 0
    for variant in (None, "waiting 1 hour", "waiting 1 day"):  # after a week, too few are answered
        calibration = rows["calibration@10", variant, None]
        assert calibration["low"] < most_off and calibration["high"] > 1 / most_off
