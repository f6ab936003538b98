"""The report's chapter on routing."""

import polars as pl

from whoknows.evaluation.replay import BEYOND, FEW, FROZEN, FROZEN_QUESTIONS, WAITS
from whoknows.models.model import HORIZON
from whoknows.models.outcomes import REGULAR_DAYS, REGULARS, TOP
from whoknows.report import figures
from whoknows.report.exhibits import MRR, Chapter, Exhibit, dots, lines
from whoknows.report.findings import Findings
from whoknows.report.glossary import MEANINGS, OURS

RIVALS_SHOWN = 3
WAITED = {None: "new"} | {variant: variant.removeprefix("waiting ") for variant in WAITS}


def _replay_table(found: Findings) -> pl.DataFrame:
    table = found.headline("replay", "mrr").select("model", MRR="value")
    for metric in ("hit@1", "hit@5", "hit@10", "accepted-mrr"):
        column = found.headline("replay", metric).select("model", pl.col("value").alias(metric))
        table = table.join(column, on="model", how="left", maintain_order="left")
    return table.rename({"accepted-mrr": "accepted"})


def _load(found: Findings) -> pl.DataFrame:
    real = found.rows("replay", metric="top-ten-share", variant="real").head(1)
    real = real.with_columns(model=pl.lit("real answers"))
    return pl.concat([found.headline("replay", "top-ten-share"), real])


def _signal_groups(found: Findings) -> pl.DataFrame:
    group = pl.col("variant").str.strip_prefix("lead over router without ")
    return found.rows("signals").with_columns(group).sort("value", descending=True)


def _by_wait(found: Findings, metric: str, **wanted: str) -> pl.DataFrame:
    return pl.concat(
        found.headline("replay", metric, variant=variant, **wanted).with_columns(wait=pl.lit(wait))
        for variant, wait in WAITED.items()
    )


def _waiting(found: Findings) -> pl.DataFrame:
    """Ours, the best other model at each wait, and the best on average if there is room."""
    rows = _by_wait(found, "mrr")
    rivals = rows.filter(pl.col("model") != OURS)
    best = rivals.unique("wait", keep="first", maintain_order=True)["model"]
    usual = rivals.group_by("model").agg(pl.mean("value")).sort(-pl.col("value"), "model")["model"]
    others = list(dict.fromkeys([*best, *usual]))[: max(RIVALS_SHOWN, best.n_unique())]
    return pl.concat(rows.filter(model=model) for model in (OURS, *others))


def _calibration(found: Findings) -> pl.DataFrame:
    named = {"calibration": "first person", f"calibration@{TOP}": f"first {TOP} people"}
    return pl.concat(
        _by_wait(found, metric, model=OURS).with_columns(named=pl.lit(people))
        for metric, people in named.items()
    )


ROUTING = Chapter(
    "Routing questions",
    "The newest questions are replayed in order of time. Each model ranks everyone who had "
    "answered before, from what was known at that moment. MRR, the mean reciprocal rank, is 1 if "
    "someone who really answered always comes first, 0.5 if always second, and so on. The replay "
    "sees each question’s text and tags as last edited, and none of the deleted questions, so its "
    "figures may be higher than those of live use.",
    tuple(MEANINGS),
    [
        Exhibit(
            "Who answers next",
            "Each question is ranked at the moment it was asked. Our tuef has a far smaller search "
            "for its settings than its authors used. Where the source does not date accepted "
            "answers, which TUEF relies on, it counts every answer as accepted.",
            lambda found: found.headline("replay", "mrr"),
            dots("model", MRR),
            "questions",
        ),
        Exhibit(
            "Hits",
            "hit@5 is the share of questions with a real answerer among the first five people. "
            "“Accepted” is the MRR when only the author of the accepted answer counts.",
            _replay_table,
        ),
        Exhibit(
            "Questions that wait",
            "Each question is ranked again if it was still unanswered after an hour, a day or a "
            "week. The best other models are shown, and replay.csv has the rest.",
            _waiting,
            lines("wait", "model", "Time without an answer", MRR),
            "questions",
        ),
        Exhibit(
            "Whether the chances are true",
            f"whoknows gives each person’s chance of answering within {HORIZON.days} days. This is "
            "the sum of those chances over the answers that came. At 1 they are true, and at 2 "
            "they are twice too high.",
            _calibration,
            lambda rows, name: figures.lines(
                rows, "wait", "named", ("Time without an answer", "Chances over answers"), name, 1
            ),
            "questions",
        ),
        Exhibit(
            "Beyond the regulars",
            f"The {REGULARS} people who answered most in the last {REGULAR_DAYS} days are left out "
            "of both the ranking and the right answers.",
            lambda found: found.headline("replay", "mrr", subset=BEYOND),
            dots("model", MRR),
            "questions",
        ),
        Exhibit(
            "People with few answers",
            f"Only answerers who had {FEW} when the question was asked count as right.",
            lambda found: found.headline("replay", "mrr", subset=FEW),
            dots("model", MRR),
            "questions",
        ),
        Exhibit(
            "Between refreshes",
            "The models learn nothing after the replay starts. Its first questions are ranked, "
            f"{FROZEN_QUESTIONS} at most.",
            lambda found: found.headline("replay", "mrr", variant=FROZEN),
            dots("model", MRR),
            "questions",
        ),
        Exhibit(
            "How the load is spread",
            "The share of first places that go to a model’s ten favourite people, beside the share "
            "of real answers that the ten busiest people wrote.",
            _load,
            dots("model", "Share of the top ten people"),
        ),
        Exhibit(
            "What each group of signals adds",
            "The MRR that whoknows loses when it is trained without the group.",
            _signal_groups,
            dots("variant", "Gain in MRR, paired", zero=True),
            "questions",
            source="signals",
        ),
    ],
)
