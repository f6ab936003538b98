"""Every model, by name. A model's module loads only when it is asked for."""

import pkgutil

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.models.model import Model

MODELS = {
    "router": "whoknows.routing.router:Router",
    "iglms": "whoknows.models.expertise:Iglms",
    "glms": "whoknows.models.expertise:Glms",
    "reglms": "whoknows.models.expertise:RegLms",
    "lr": "whoknows.models.expertise:Lr",
    "lda": "whoknows.models.expertise:Lda",
    "ql": "whoknows.models.language:QueryLikelihood",
    "rm": "whoknows.models.language:RelevanceModel",
    "cbdm": "whoknows.models.language:ClusterModel",
    "bm25": "whoknows.models.bm25:Bm25",
    "tuef": "whoknows.routing.tuef:Tuef",
    "most-answers": "whoknows.routing.activity:MostAnswers",
    "recent": "whoknows.routing.activity:Recent",
    "recent-in-tag": "whoknows.routing.activity:RecentInTag",
    "pagerank": "whoknows.models.competition:PageRank",
    "hits": "whoknows.models.competition:Hits",
}


def model_class(name: str) -> type[Model]:
    if name not in MODELS:
        raise WhoknowsError(f"There is no model {name!r}. {did_you_mean(name, MODELS)}")
    return pkgutil.resolve_name(MODELS[name])
