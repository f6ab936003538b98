"""The router beside `recent`, on questions that it has not learnt from."""

from datetime import timedelta

import numpy as np
import polars as pl

from whoknows.history import History
from whoknows.measures.intervals import estimate, lead_over, results
from whoknows.models.baselines.activity import Recent
from whoknows.models.model import Model
from whoknows.models.outcomes import Cases, outcomes, reciprocal
from whoknows.models.router.examples import holdout_of

MOST_QUESTIONS = 600  # enough to see a loss of .03 of MRR
FEWEST_FOR_INTERVAL = 20  # a bootstrap of fewer questions is too sure of itself
WAITING, WAIT = "waiting 1 day", timedelta(days=1)
_QUESTIONS = {None: "new questions", WAITING: "questions that have waited a day"}


def validate(router: Model, history: History, seed: int) -> pl.DataFrame:
    """Rows of RESULTS: the MRR of both and the router's lead, on new and on waiting questions."""
    holdout, recent, rows = holdout_of(history), Recent.of(history), []
    asked = np.arange(holdout.start, holdout.stop)
    kinds = {None: Cases.new(history, asked), WAITING: Cases.waiting(history, asked, WAIT)}
    for variant, cases in kinds.items():
        cases = cases.answered(MOST_QUESTIONS)
        ours, theirs = (reciprocal(outcomes(model, cases)["rank"]) for model in (router, recent))
        for model, label, values in (
            ("router", variant, ours),
            ("recent", variant, theirs),
            ("router", lead_over("recent", variant), ours - theirs),
        ):
            row = {"protocol": "validation", "metric": "mrr", "model": model, "variant": label}
            row |= estimate(values, seed)
            if len(values) < FEWEST_FOR_INTERVAL:
                row |= {"low": None, "high": None, "note": "too few for an interval"}
            rows.append(row)
    return results(rows)


def objection(validation: pl.DataFrame) -> str | None:
    for variant, questions in _QUESTIONS.items():
        leads = validation.filter(pl.col("high") < 0, variant=lead_over("recent", variant))
        for lead in leads.to_dicts():
            return (
                f"On validation it loses to counting recent answers on {questions}, by "
                f"{-lead['value']:.3f} of MRR (95% interval {-lead['high']:.3f} to "
                f"{-lead['low']:.3f})."
            )
    return None
