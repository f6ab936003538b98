"""IGLMS for any jobs and workers (Xie et al., SDM 2016)."""

from typing import Any, Self

import numpy as np
from pydantic import ValidationError
from scipy import sparse

from whoknows.models.iglms.defaults import PAPER_IGLMS
from whoknows.models.iglms.rounds import Round, fit_rounds
from whoknows.models.iglms.training_set import TrainingSet
from whoknows.settings import Settings
from whoknows.settings.expertise import GraphSettings
from whoknows.solver.arguments import MAX_SKILLS, BadArgument, check_finite, matrix

LARGEST = 1e12  # products of such values still fit float32


class IGLMS:
    """Iterative graph-fused least mean squares.

    It takes the settings of the groups `iglms` and `graph` by name, and searches for none of them.
    `strength` is λ on a scale that suits any data, `imputed` is k, `imputed_value` is τ, and
    with `rounds=0` this is GLMS. Unless they say otherwise it follows the paper: three rounds of
    imputation around the regression of `fused_regression`.
    """

    def __init__(self, *, seed: int = 0, **settings: Any) -> None:
        graph = {
            name: settings.pop(name) for name in GraphSettings.model_fields if name in settings
        }
        iglms = PAPER_IGLMS | settings
        try:
            self.settings = Settings.model_validate({"seed": seed, "graph": graph, "iglms": iglms})
        except ValidationError as error:
            first = error.errors()[0]
            raise BadArgument(f"IGLMS cannot take {first['loc'][-1]}: {first['msg']}.") from None
        self._fitted: Round | None = None

    def fit(self, X: Any, Y: Any, F: Any) -> Self:
        """Learn from three matrices, dense or sparse, that each have a row for every job.

        X holds the skills that jobs call for, Y each worker's response (0 where it is missing),
        and F the features of jobs, from which the workers' profiles are summed.
        """
        skills, responses, features = _matrix("X", X), _matrix("Y", Y), _matrix("F", F)
        rows = skills.shape[0], responses.shape[0], features.shape[0]
        if len(set(rows)) > 1:
            raise BadArgument(
                "X, Y and F each need one row for every job, but have {}, {} and {}. "
                "Y is jobs × workers.".format(*rows)
            )
        if skills.shape[1] > MAX_SKILLS:
            raise BadArgument(f"X has too many skills. Reduce them to {MAX_SKILLS:,} or fewer.")
        responses = sparse.csr_array(responses, copy=True)
        responses.sum_duplicates()
        responses.eliminate_zeros()
        if not responses.nnz:
            raise BadArgument("Y is all zeros. Give each job that a worker did a response.")
        dense = skills.toarray() if sparse.issparse(skills) else skills
        data = TrainingSet(dense, responses, sparse.csr_array(features), self.settings.iglms.centre)
        self._fitted = fit_rounds(data, self.settings)
        self._intercepts = data.intercepts(self._fitted.expertise)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Jobs × workers: the response to expect on new jobs."""
        skills = _matrix("X", X)
        if skills.shape[1] != len(self.expertise):
            raise BadArgument(
                f"X needs the {len(self.expertise)} skills of the fit, but has {skills.shape[1]}."
            )
        return skills @ self.expertise + self._intercepts

    @property
    def expertise(self) -> np.ndarray:
        """B: skills × workers."""
        return self._last_round().expertise.astype(float)

    @property
    def penalty(self) -> float:
        """The paper's λ in the last round."""
        return self._last_round().penalty

    @property
    def converged(self) -> bool:
        return self._last_round().converged

    def _last_round(self) -> Round:
        if self._fitted is None:
            raise BadArgument("This IGLMS is not fitted. Call fit(X, Y, F) first.")
        return self._fitted


def _matrix(name: str, given: Any) -> Any:
    values = matrix(name, given)
    if 0 in values.shape:
        raise BadArgument(f"{name} has shape {values.shape}. Give it rows and columns.")
    check_finite(name, values if isinstance(values, np.ndarray) else values.data, LARGEST)
    return values.astype(np.float32, copy=False)
