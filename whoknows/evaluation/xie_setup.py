"""What the experiments of the Xie study share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from whoknows.evaluation.worker_auc import Trained, auc_by_person, auc_row, cases_of
from whoknows.history import History
from whoknows.measures.auc import Cases
from whoknows.measures.intervals import RESULTS
from whoknows.measures.splits import Split
from whoknows.models.iglms.defaults import PAPER_GRAPH, PAPER_IGLMS, with_graph, with_values
from whoknows.models.iglms.rounds import Round, graph_of
from whoknows.models.iglms.tuning import Validation, tune_glms
from whoknows.settings import Settings
from whoknows.skill_matrix import SkillMatrix

PARTS = "validation", "test"


@dataclass(frozen=True)
class Setup:
    """A split history, on which variants are fitted to the training answers and judged."""

    history: History
    split: Split
    trained: Trained
    settings: Settings

    @cached_property
    def validation(self) -> Validation:
        return Validation.of(self.history, self.split, self.settings)

    @cached_property
    def cases(self) -> dict[str, Cases]:
        """The validation cases are those that settings are chosen on."""
        test = cases_of(self.history, self.split, self.settings)
        return {"validation": self.validation.cases, "test": test}

    @cached_property
    def glms(self) -> Round:
        """The fit before any imputation. If λ is unset, it is chosen on validation."""
        graph = graph_of(self.validation.data, self.settings)
        return tune_glms(self.validation, graph, self.settings)[1]

    def settled(self) -> "Setup":
        """The same setup, with the choices that training made."""
        settings = self.trained.settled(self.settings)
        return self if settings == self.settings else replace(self, settings=settings)

    def changed(
        self, skills: SkillMatrix | None = None, graph: dict[str, Any] | None = None, **iglms: Any
    ) -> "Setup":
        """The same setup with other skills, or other settings of the groups `graph` and `iglms`."""
        questions = replace(self.history.questions, skills=skills or self.history.questions.skills)
        history = replace(self.history, questions=questions)
        settings = with_graph(with_values(self.settings, **iglms), **(graph or {}))
        return replace(self, history=history, settings=settings)

    def as_printed(self) -> "Setup":
        """The same setup with the paper's skills, graph and regression. `trained` stays ours."""
        shares = self.history.questions.skills.of_topics(roots=False)
        return self.changed(shares, PAPER_GRAPH, **PAPER_IGLMS)

    def trained_aucs(self, model: str) -> np.ndarray:
        return auc_by_person(self.history, self.cases["test"], self.trained.models[model])

    def aucs(self, expertise: np.ndarray, part: str = "test") -> np.ndarray:
        """Each person's AUC, for skills × the people with a training answer."""
        cases = self.cases[part]
        columns = self.validation.workers.searchsorted(cases.people)
        return cases.linear_auc(self.history.questions.skills, expertise[:, columns])

    def row(self, model: str, aucs: np.ndarray, part: str = "test", **labels: Any) -> dict:
        return auc_row(model, aucs, self.cases[part], self.settings, part=part, **labels)

    def rows(self, model: str, expertise: np.ndarray, **labels: Any) -> list[dict]:
        """A validation row and a test row."""
        return [self.row(model, self.aucs(expertise, part), part, **labels) for part in PARTS]

    def compared(
        self, model: str, aucs: np.ndarray, usual: np.ndarray, part: str = "test", **labels: Any
    ) -> list[dict]:
        """A variant's `auc`, and its paired `auc-change` from the usual."""
        change = self.row(model, aucs - usual, part, metric="auc-change", **labels)
        return [self.row(model, aucs, part, **labels), change]


def frame(rows: list[dict], **columns: type[pl.DataType]) -> pl.DataFrame:
    """Rows of results with `part`, which is validation or test, and further columns."""
    return pl.DataFrame(rows, schema={**RESULTS, "part": pl.String, **columns})
