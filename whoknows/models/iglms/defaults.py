"""What stands in for a setting that is unset, and the settings under which IGLMS is the paper's."""

import math
from collections.abc import Sequence

from whoknows.models.iglms.training_set import TrainingSet
from whoknows.settings import Settings

# Values that do well on most communities: where a search starts, and what stands in for one.
DEFAULTS = {
    "rounds": 0,
    "imputed": 5,
    "imputed_value": 0.2,
    "ridge": 10.0,
    "logistic_ridge": 100.0,
}
# The more that workers have answered, the less they need their neighbours. On eight communities
# the best strength was about this over the mean count of a worker's responses.
STRENGTH_AT_ONE_RESPONSE = 400
GRIDS: dict[str, Sequence[float]] = {
    "strength": (0.2, 0.6, 2.0, 6.0, 20.0, 60.0, 200.0, 600.0),
    "imputed": (5, 10, 15),
    "imputed_value": (0.1, 0.2, 0.3),
    "ridge": (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0),
    "logistic_ridge": (1.0, 10.0, 100.0, 1000.0, 10_000.0, 100_000.0),
}

PAPER_ROUNDS = 3  # of imputation: the paper converges in four fits, of which the first is GLMS
PAPER_IGLMS = {
    "centre": False,
    "shrinkage": 0,
    "smoothing": 1e-4,
    "responses": "score",
    "rounds": PAPER_ROUNDS,
}
PAPER_GRAPH = {"unit_rows": False, "answer_words": False}


def value_of(settings: Settings, name: str) -> float:
    """A setting of the group `iglms`, or its default where it is unset."""
    value = getattr(settings.iglms, name)
    return DEFAULTS[name] if value is None else value


def strength_of(settings: Settings, data: TrainingSet) -> float:
    """The setting `strength`, or the value of its grid that suits the data."""
    wanted = STRENGTH_AT_ONE_RESPONSE * data.responses.shape[1] / data.responses.nnz
    nearest = min(GRIDS["strength"], key=lambda value: abs(math.log(value / wanted)))
    return settings.iglms.strength or nearest


def with_values(settings: Settings, **values: object) -> Settings:
    """The settings with some of the group `iglms` replaced."""
    return settings.model_copy(update={"iglms": settings.iglms.model_copy(update=values)})


def with_graph(settings: Settings, **values: object) -> Settings:
    """The same for the group `graph`."""
    return settings.model_copy(update={"graph": settings.graph.model_copy(update=values)})
