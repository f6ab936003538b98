"""IGLMS for any jobs and workers (Xie et al., SDM 2016)."""

from typing import Any, Self

import numpy as np
from pydantic import ValidationError
from scipy import sparse

from whoknows.errors import WhoknowsError
from whoknows.models.jobs import Jobs
from whoknows.models.rounds import Round, fit_rounds
from whoknows.settings import Settings
from whoknows.settings.expertise import GraphSettings


class IGLMS:
    """Iterative graph-fused least mean squares.

    `strength` is λ on a scale that suits any data, `imputed` is k, `imputed_value` is τ, and
    with no `rounds` this is GLMS. Any other setting of the groups `iglms` and `graph` may be
    given by name, such as `smoothing`, `dimensions` or `edge_share`.
    """

    def __init__(
        self,
        *,
        strength: float = 20.0,
        rounds: int = 3,
        imputed: int = 5,
        imputed_value: float = 0.1,
        seed: int = 0,
        **others: Any,
    ) -> None:
        graph = {name: others.pop(name) for name in GraphSettings.model_fields if name in others}
        iglms = others | {"strength": strength, "rounds": rounds}
        iglms |= {"imputed": imputed, "imputed_value": imputed_value}
        try:
            self.settings = Settings.model_validate({"seed": seed, "graph": graph, "iglms": iglms})
        except ValidationError as error:
            first = error.errors()[0]
            raise WhoknowsError(f"IGLMS cannot take {first['loc'][-1]}: {first['msg']}.") from None
        self._fitted: Round | None = None

    def fit(self, X: Any, Y: Any, F: Any) -> Self:
        """Learn from three matrices, dense or sparse, that each have a row for every job.

        X holds the skills that jobs call for, Y each worker's response (0 where it is missing),
        and F the features of jobs, from which the workers' profiles are summed.
        """
        skills, responses, features = _matrix("X", X), _matrix("Y", Y), _matrix("F", F)
        rows = skills.shape[0], responses.shape[0], features.shape[0]
        if len(set(rows)) > 1:
            raise WhoknowsError(
                "X, Y and F each need one row for every job, but have {}, {} and {}. "
                "Y is jobs × workers.".format(*rows)
            )
        responses = sparse.csr_array(responses, copy=True)
        responses.sum_duplicates()
        responses.eliminate_zeros()
        if not responses.nnz:
            raise WhoknowsError("Y is all zeros. Give each job that a worker did a response.")
        dense = skills.toarray() if sparse.issparse(skills) else skills
        self._fitted = fit_rounds(Jobs(dense, responses, sparse.csr_array(features)), self.settings)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Jobs × workers: the response to expect on new jobs."""
        skills = _matrix("X", X)
        if skills.shape[1] != len(self.expertise):
            raise WhoknowsError(
                f"X needs the {len(self.expertise)} skills of the fit, but has {skills.shape[1]}."
            )
        return skills @ self.expertise

    @property
    def expertise(self) -> np.ndarray:
        """B: skills × workers."""
        return self._last_round().expertise

    @property
    def penalty(self) -> float:
        """The paper's λ in the last round."""
        return self._last_round().penalty

    @property
    def converged(self) -> bool:
        return self._last_round().converged

    def _last_round(self) -> Round:
        if self._fitted is None:
            raise WhoknowsError("This IGLMS is not fitted. Call fit(X, Y, F) first.")
        return self._fitted


def _matrix(name: str, given: Any) -> Any:
    try:
        convert = sparse.csr_array if sparse.issparse(given) else np.asarray
        matrix = convert(given, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise WhoknowsError(f"{name} must be a matrix of numbers: {error}") from None
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise WhoknowsError(f"{name} must have rows and columns, but its shape is {matrix.shape}.")
    if not np.isfinite(matrix.data if sparse.issparse(matrix) else matrix).all():
        raise WhoknowsError(f"{name} holds NaN or infinity. Write what is missing as 0.")
    return matrix
