import numpy as np
import pytest
from scipy import optimize, sparse

from whoknows import IGLMS, WhoknowsError, fused_regression
from whoknows.models.iglms import imputation
from whoknows.models.iglms.baselines import logistic_regression, ridge_regression
from whoknows.models.iglms.defaults import strength_of
from whoknows.models.iglms.graph import build_graph
from whoknows.models.iglms.rounds import fit_rounds
from whoknows.models.iglms.training_set import TrainingSet
from whoknows.settings import Settings


@pytest.fixture(scope="module")
def market():
    """X, Y and F, in which job or worker n belongs to trade n mod 4."""
    generator = np.random.default_rng(0)
    trades = np.eye(4)[np.arange(300) % 4]
    skills = np.hstack([trades, np.zeros((300, 2))]) + generator.random((300, 6)) / 2
    responses = generator.random((300, 40)) < np.tile(trades, 10) * 0.1 + 0.004
    features = np.repeat(trades, 8, axis=1) * generator.random((300, 32))
    return skills.astype(np.float32), responses.astype(np.float32), features.astype(np.float32)


def training_set(market, centred=False):
    return TrainingSet(market[0], sparse.csr_array(market[1]), sparse.csr_array(market[2]), centred)


def distance(expertise, reference):
    return np.linalg.norm(expertise - reference) / np.linalg.norm(reference)


def test_it_finds_each_workers_trade_from_dense_or_sparse_input(market):
    model = IGLMS().fit(*market)
    assert model.converged
    assert (model.expertise.argmax(axis=0) == np.arange(40) % 4).mean() > 0.9
    assert IGLMS().fit(*map(sparse.csr_matrix, market)).expertise == pytest.approx(model.expertise)
    assert model.predict(market[0]) == pytest.approx(market[0] @ model.expertise)


@pytest.mark.parametrize("solver", ["fast", "paper"])
def test_each_round_follows_a_plain_algorithm_2(market, solver):
    skills, responses, _ = market
    # With features that say nothing of trades, each imputation gives quite another graph.
    features = np.random.default_rng(1).random((300, 32), np.float32) ** 8
    filled, last = responses, None
    for rounds in range(4):
        model = IGLMS(strength=6, rounds=rounds, imputed=3, imputed_value=1, solver=solver)
        model.fit(skills, responses, features)
        edges = build_graph(sparse.csr_array(filled.T @ features), model.settings.graph, 0).edges
        plain = fused_regression(skills, responses, edges + edges.T, model.penalty).expertise
        assert distance(model.expertise, plain) < 0.04
        if last is not None:  # a skipped round would leave the last one's expertise
            assert distance(model.expertise, plain) < distance(last, plain) / 2
        last = model.expertise
        predicted = np.where(responses > 0, -np.inf, skills @ last)
        filled = responses.copy()
        np.put_along_axis(filled, np.argsort(-predicted, axis=1)[:, :3], 1, axis=1)


def imputed(market, count):
    likeliest = imputation.likeliest_workers(training_set(market), np.ones((6, 40)), count, seed=0)
    return imputation.imputed_responses(likeliest, 1, workers=40)


def test_only_missing_responses_are_imputed(market):
    assert (imputed(market, 400).toarray() == 1 - market[1]).all()


def test_past_the_budget_a_sample_of_jobs_is_imputed(market, monkeypatch):
    monkeypatch.setattr(imputation, "MOST_PREDICTIONS", 50 * 40)
    assert sorted(imputed(market, 2).sum(axis=1)) == [0] * 250 + [2] * 50


@pytest.mark.parametrize("centred", [False, True])
def test_reglms_is_ridge_regression(market, centred):
    data = training_set(market, centred)
    skills = market[0] - centred * market[0].mean(axis=0)
    plain = np.linalg.solve(skills.T @ skills + data.scale * np.eye(6), skills.T @ market[1])
    assert ridge_regression(data, 1.0) == pytest.approx(plain, abs=1e-5)


def test_lr_reaches_the_least_log_loss(market):
    data = training_set(market, centred=True)

    def loss(weights, worker):
        margins = (market[0] @ weights[1:] + weights[0]) * (2 * market[1][:, worker] - 1)
        return np.logaddexp(0, -margins).sum() + 5 * data.scale / 300 * (weights[1:] ** 2).sum()

    fitted = np.vstack(logistic_regression(data, 10.0, seed=0)[::-1])
    for worker in range(4):
        least = optimize.minimize(loss, np.zeros(7), args=(worker,)).fun
        assert loss(fitted[:, worker], worker) == pytest.approx(least, abs=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y, f: IGLMS().fit(x, y.T, f), "one row for every job"),
        (lambda x, y, f: IGLMS().fit(x * np.nan, y, f), "X holds NaN"),
        (lambda x, y, f: IGLMS().fit(x, y * 0, f), "all zeros"),
        (lambda x, y, f: IGLMS().fit(x, y, f[:, 0]), "F has shape"),
        (lambda x, y, f: IGLMS().fit(x, y, f).predict(f), "6 skills"),
        (lambda x, y, f: IGLMS().expertise, "not fitted"),
        (lambda x, y, f: IGLMS(strenght=1), "strenght"),
        (lambda x, y, f: IGLMS(rounds=-1), "rounds"),
    ],
)
def test_mistakes_are_named(market, call, message):
    with pytest.raises(WhoknowsError, match=message):
        call(*market)


@pytest.mark.parametrize("seed", range(8))
def test_topics_that_no_job_has_do_not_make_a_centred_fit_run_away(seed):
    generator = np.random.default_rng(seed)
    shares = np.full((30, 40), 0.004, np.float32)
    shares[:, :20] = generator.dirichlet(np.full(20, 0.1), 30) * 0.92
    shares[:, 20:] *= 1 + 1e-5 * generator.random((30, 20))
    responses = np.eye(7)[generator.integers(7, size=30)]
    model = IGLMS(centre=True, rounds=0).fit(shares, responses, shares)
    assert model.converged
    assert np.abs(model.predict(np.full((1, 40), 1 / 40))).max() < 100


def test_workers_in_groups_still_get_their_own_trade(market):
    settings = Settings(iglms={"rounds": 1, "strength": 2}, graph={"dimensions": 4})
    fitted = fit_rounds(training_set(market, centred=True), settings, groups=3)
    assert fitted.converged
    assert (fitted.expertise.argmax(axis=0) == np.arange(40) % 4).mean() > 0.9


def test_the_default_strength_falls_as_workers_answer_more(market):
    busy = training_set((market[0], np.ones_like(market[1]), market[2]))
    assert strength_of(Settings(), busy) < strength_of(Settings(), training_set(market))
    assert strength_of(Settings(iglms={"strength": 7}), busy) == 7
