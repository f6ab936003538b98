"""What our departures from Xie et al. are worth, and what other variants would be."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from whoknows.evaluation.xie_bench import Bench, frame
from whoknows.models.iglms.defaults import PAPER_GRAPH, PAPER_IGLMS
from whoknows.text.counts import Counts
from whoknows.text.skills import Projection


def departures(bench: Bench) -> pl.DataFrame:
    """GLMS with the departure in `variant` switched off. A negative change means that it helps."""
    skills, switch = bench.history.questions.skills, partial(partial, bench.changed)
    shares = skills.of_topics(roots=False)
    variants = {
        "unscaled profiles": switch(graph={"unit_rows": False}),
        "profiles without answers": switch(graph={"answer_words": False}),
        "topics alone": switch(skills.of_topics(skills.roots)),
        "plain topic shares": switch(replace(skills, roots=False)),
        "scores as responses": switch(responses="score"),
        "no intercept": switch(centre=False),
        "no ridge": switch(shrinkage=0),
        "less smoothing": switch(smoothing=PAPER_IGLMS["smoothing"]),
        "all as printed": switch(shares, PAPER_GRAPH, **PAPER_IGLMS),
    }
    return _against_the_usual(bench, variants)


def richer_skills(bench: Bench) -> pl.DataFrame:
    """GLMS when the commonest tags join the skills."""

    def with_tags() -> Bench:
        questions = bench.history.questions
        tags = Counts.of(questions.table["tags"]).matrix
        ones, skills = np.ones(tags.shape[1], np.float32), questions.skills
        more = Projection.onto_tags(tags, ones, ones > 0, bench.settings.skills.columns).of(tags)
        return bench.changed(
            replace(skills, codes=np.hstack([skills.codes, skills.codes_of(more)]))
        )

    return _against_the_usual(bench, {"with tags": with_tags})


def _against_the_usual(bench: Bench, variants: Mapping[str, Callable[[], Bench]]) -> pl.DataFrame:
    """GLMS's test `auc` and `auc-change` on each variant, with λ chosen again for it.

    The row with no `variant` is the run's own. Variants are made one at a time, to save memory.
    """
    usual = bench.trained_aucs("glms")
    rows = [bench.row("glms", usual)]
    for name, make in variants.items():
        variant = make()
        rows += bench.compared("glms", variant.aucs(variant.glms.expertise), usual, variant=name)
    return frame(rows)
