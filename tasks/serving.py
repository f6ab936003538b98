"""The models that are published, and what people are shown beside their scores."""

from whoknows.history import History
from whoknows.models.model import Model
from whoknows.models.registry import model_class
from whoknows.models.router.model import Router
from whoknows.serving.catalogue import Catalogue
from whoknows.serving.cataloguing import catalogue_of
from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact
from whoknows.storage.tables import Tables
from whoknows.tasks.stage import stage
from whoknows.text.encoder import Encoder


@stage(lambda model: f"{type(model).__name__}, fitted", reads=("seed",))
def fit(model: str, history: History, *, settings: Settings) -> Model:
    """Fits a model to the whole history."""
    return model_class(model).fit(history, settings)


@stage(lambda router: f"{len(router.people):,} people")
def observe(router: Router, history: History) -> Router:
    """Brings the router up to a newer history, without training."""
    return router.observe(history)


@stage(lambda shown: f"{len(shown.questions):,} titles, {len(shown.people):,} names")
def catalogue(
    tables: Tables, history: History, encoder: Encoder, *, earlier: Artifact | None = None
) -> Catalogue:
    """Gathers the names, titles and links that people are shown."""
    return catalogue_of(tables, history, encoder, earlier)
