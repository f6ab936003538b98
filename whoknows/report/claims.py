"""What the two papers claim, each set beside what a community shows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from whoknows.report.findings import Findings, Row
from whoknows.report.headlines import FEW_CASES

CONFIRMED, NOT_CONFIRMED, NOISY = "confirmed", "not confirmed", "too noisy to say"
THEIRS, OURS = "the paper's", "ours"  # methods
ALIKE = 0.01  # of AUC or MRR: a paired interval within this counts as no difference
CLAIMED_LEAD, NEARLY_CLAIMED = 0.34, 0.25
SMALL_GAIN = 0.002  # a gain that is surely below this counts as none
BASELINES = ["lda", "lr", "reglms"]


@dataclass(frozen=True)
class Verdict:
    word: str
    evidence: str


@dataclass(frozen=True)
class Claim:
    paper: str
    text: str
    judge: Callable[[Findings], Verdict]

    def verdicts(self, found: Findings) -> dict[str, Verdict]:
        return {THEIRS: self.judge(found.as_printed()), OURS: self.judge(found)}


NO_DATA = Verdict(NOISY, "this community has too little data for it")


def ahead(leads: list[Row]) -> Verdict:
    """Confirmed if every paired lead is above zero, and not if any is surely negligible or less."""
    if not (leads := _enough(leads)):
        return NO_DATA
    worst = min(leads, key=lambda lead: lead["high" if _refutes(leads) else "low"])
    word = NOT_CONFIRMED if _refutes(leads) else CONFIRMED if worst["low"] > 0 else NOISY
    return Verdict(word, ("at worst, " if len(leads) > 1 else "") + _difference(worst))


def alike(leads: list[Row]) -> Verdict:
    if not (leads := _enough(leads)):
        return NO_DATA
    apart = [lead for lead in leads if lead["low"] > ALIKE or lead["high"] < -ALIKE]
    widest = max(apart or leads, key=lambda lead: max(lead["high"], -lead["low"]))
    close = widest["low"] >= -ALIKE and widest["high"] <= ALIKE
    word = NOT_CONFIRMED if apart else CONFIRMED if close else NOISY
    return Verdict(word, ("at most, " if len(leads) > 1 else "") + _difference(widest))


def no_gain(changes: list[Row]) -> Verdict:
    """Confirmed if every change is surely below `ALIKE`, and not if any is surely above it."""
    if not (changes := _enough(changes)):
        return NO_DATA
    gains = [change for change in changes if change["low"] > ALIKE]
    best = max(gains or changes, key=lambda change: change["high"])
    word = NOT_CONFIRMED if gains else CONFIRMED if best["high"] <= ALIKE else NOISY
    return Verdict(word, f"with more, at best a {_difference(best)}")


def _enough(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["cases"] >= FEW_CASES]


def _refutes(leads: list[Row]) -> bool:
    return any(lead["high"] < SMALL_GAIN and lead["low"] <= 0 for lead in leads)


def _difference(row: Row) -> str:
    where = f" on D{row['min_answers']}" if row["protocol"] == "held-out-mrr" else ""
    what = f"{row['model']}’s {row['variant']}" if row["variant"] else "change"
    return f"{what}{where} {row['value']:+z.3f} ({row['low']:+z.3f} to {row['high']:+z.3f})"


def _beats_the_baselines(found: Findings) -> Verdict:
    verdict = ahead(found.leads("worker_auc", "iglms", BASELINES))
    if found.chosen["rounds"] or verdict is NO_DATA:
        return verdict
    return Verdict(verdict.word, f"{verdict.evidence}, with no imputation")


def _imputation_helps(found: Findings) -> Verdict:
    verdict = ahead(found.leads("worker_auc", "iglms", ["glms"]))
    if found.chosen["rounds"] or verdict is NO_DATA:
        return verdict
    return Verdict(NOT_CONFIRMED, "validation chose no imputation, so IGLMS is GLMS")


def _lead_of_a_third(found: Findings) -> Verdict:
    rivals = found.headline("worker_auc", "auc").filter(pl.col("model").is_in(BASELINES))
    for best in _enough(rivals.head(1).to_dicts()):
        [lead] = found.leads("worker_auc", "iglms", [best["model"]])
        value, low, high = (lead[key] / (best["value"] or 1) for key in ("value", "low", "high"))
        word = (
            NOT_CONFIRMED if high < CLAIMED_LEAD else CONFIRMED if low > NEARLY_CLAIMED else NOISY
        )
        return Verdict(word, f"{value:+.1%} over {best['model']} ({low:+.1%} to {high:+.1%})")
    return NO_DATA


def _last_round(found: Findings) -> Verdict:
    return ahead(found.rows("by_round", part="test", metric="auc-change").tail(1).to_dicts())


def _validation_tracks_test(found: Findings) -> Verdict:
    aucs = [found.rows("validation_against_test", part=part) for part in ("validation", "test")]
    if any(len(_enough(part.to_dicts())) < 4 or not part["value"].std() for part in aucs):
        return NO_DATA
    r = float(np.corrcoef(aucs[0]["value"], aucs[1]["value"])[0, 1])
    low, high = np.tanh(
        np.arctanh(r * 0.9999) + np.array([-1.96, 1.96]) / (len(aucs[0]) - 3) ** 0.5
    )
    word = CONFIRMED if low > 0 else NOT_CONFIRMED if high < 0.5 else NOISY
    return Verdict(word, f"correlation {r:.2f} ({low:.2f} to {high:.2f}) over values of λ")


def _disconnected(found: Findings) -> Verdict:
    row = found.frames["data_set"].row(0, named=True)
    word = CONFIRMED if row["components"] > 1 else NOT_CONFIRMED
    return Verdict(word, f"{row['components']:,} components among {row['workers']:,} people")


def _few_answers_each(found: Findings) -> Verdict:
    counts = found.frames["answers_per_person"]
    share = float(counts.filter(pl.col("answers") <= 5)["people"].sum()) / float(
        counts["people"].sum()
    )
    return Verdict(CONFIRMED if share > 0.5 else NOT_CONFIRMED, f"{share:.0%} have five or fewer")


def _better_with_lower_threshold(found: Findings) -> Verdict:
    rows = found.rows("held_out", model="ql", profile="all-q", variant=None).sort("min_answers")
    if len(sets := _enough(rows.to_dicts())) < 2:
        return NO_DATA
    wide, narrow = sets[0], sets[-1]
    better, worse = wide["low"] > narrow["high"], wide["high"] < narrow["low"]
    figures = (f"D{row['min_answers']} {row['value']:.3f}" for row in (wide, narrow))
    return Verdict(CONFIRMED if better else NOT_CONFIRMED if worse else NOISY, ", ".join(figures))


def _on_d2(found: Findings, model: str, rivals: list[str], profile: str = "all-q") -> list[Row]:
    return found.leads("held_out", model, rivals, profile=profile, min_answers=2)


def _among_baselines(found: Findings, models: list[str], rival: str) -> list[Row]:
    return [lead for model in models for lead in found.leads("among_baselines", model, [rival])]


XIE, LIU = "Xie et al.", "Liu et al."
CLAIMS = [
    Claim(XIE, "IGLMS beats LDA, LR and RegLMS.", _beats_the_baselines),
    Claim(XIE, "Its lead is about 34%.", _lead_of_a_third),
    Claim(XIE, "Imputation makes IGLMS better than GLMS.", _imputation_helps),
    Claim(XIE, "AUC has risen by the fourth round.", _last_round),
    Claim(
        XIE,
        "Sharing helps people with a single answer.",
        lambda f: ahead(f.leads("by_activity", "iglms", BASELINES, min_answers=1)),
    ),
    Claim(
        XIE,
        "LR is the weakest baseline.",
        lambda f: ahead(_among_baselines(f, ["lda", "reglms", "glms"], "lr")),
    ),
    Claim(
        XIE,
        "LDA and RegLMS do about the same.",
        lambda f: alike(_among_baselines(f, ["lda"], "reglms")),
    ),
    Claim(
        XIE,
        "Imputing 5 answers a question does as well as more.",
        lambda f: no_gain(f.rows("sensitivity", part="test", metric="auc-change").to_dicts()),
    ),
    Claim(
        XIE,
        "Keeping 25% of the edges beats keeping 15%.",
        lambda f: ahead(f.rows("edges_kept", metric="auc-change").to_dicts()),
    ),
    Claim(XIE, "Validation AUC tracks test AUC.", _validation_tracks_test),
    Claim(XIE, "The competition graph is not strongly connected.", _disconnected),
    Claim(XIE, "Most people have few answers.", _few_answers_each),
    Claim(
        LIU,
        "Profiles of all questions beat those of all question-and-answer pairs.",
        lambda f: ahead(_on_d2(f, "ql", ["all-qa"])),
    ),
    Claim(
        LIU,
        "Single questions and single pairs do about the same.",
        lambda f: alike(_on_d2(f, "ql", ["single-qa"], "single-q")),
    ),
    Claim(
        LIU,
        "All questions do about as well as single ones.",
        lambda f: alike(_on_d2(f, "ql", ["single-q"])),
    ),
    Claim(
        LIU,
        "Query likelihood and the cluster model do about the same.",
        lambda f: alike(_on_d2(f, "ql", ["cbdm"])),
    ),
    Claim(
        LIU,
        "Both beat the relevance model.",
        lambda f: ahead(_on_d2(f, "ql", ["rm"]) + _on_d2(f, "cbdm", ["rm"])),
    ),
    Claim(
        LIU,
        "MRR is higher when people with fewer answers are let in.",
        _better_with_lower_threshold,
    ),
]
