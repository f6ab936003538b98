"""What our departures from Xie et al. are worth, and what other variants would be."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from whoknows.evaluation.xie_setup import Setup, frame
from whoknows.models.iglms.defaults import PAPER_IGLMS
from whoknows.text.counts import Counts
from whoknows.text.skills import Projection


def departures(setup: Setup) -> pl.DataFrame:
    """GLMS with the departure in `variant` switched off. A negative change means that it helps."""
    skills, switch = setup.history.questions.skills, partial(partial, setup.changed)
    variants: dict[str, Callable[[], Setup]] = {
        "unscaled profiles": switch(graph={"unit_rows": False}),
        "profiles without answers": switch(graph={"answer_words": False}),
        "topics alone": switch(skills.of_topics(skills.roots)),
        "plain topic shares": switch(replace(skills, roots=False)),
        "scores as responses": switch(responses="score"),
        "no intercept": switch(centre=False),
        "no ridge": switch(shrinkage=0),
        "less smoothing": switch(smoothing=PAPER_IGLMS["smoothing"]),
        "all as printed": setup.as_printed,
    }
    return _against_the_usual(setup, variants)


def richer_skills(setup: Setup) -> pl.DataFrame:
    """GLMS when the commonest tags join the skills."""

    def with_tags() -> Setup:
        questions = setup.history.questions
        tags = Counts.of(questions.table["tags"]).matrix
        ones, skills = np.ones(tags.shape[1], np.float32), questions.skills
        more = Projection.onto_tags(tags, ones, ones > 0, setup.settings.skills.columns).of(tags)
        return setup.changed(
            replace(skills, codes=np.hstack([skills.codes, skills.codes_of(more)]))
        )

    return _against_the_usual(setup, {"with tags": with_tags})


def _against_the_usual(setup: Setup, variants: Mapping[str, Callable[[], Setup]]) -> pl.DataFrame:
    """GLMS's test `auc` and `auc-change` on each variant, with λ chosen again for it.

    The row with no `variant` is the run's own. Variants are made one at a time, to save memory.
    """
    usual = setup.trained_aucs("glms")
    rows = [setup.row("glms", usual)]
    for name, make in variants.items():
        variant = make()
        rows += setup.compared("glms", variant.aucs(variant.glms.expertise), usual, variant=name)
    return frame(rows)
