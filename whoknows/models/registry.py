"""Every model, by name. A model's module loads only when it is asked for."""

import pkgutil
from typing import TYPE_CHECKING

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.settings import Settings

if TYPE_CHECKING:
    from whoknows.models.model import Model

_GRAPH = ("graph", "iglms")

# Each model's class, then the groups of settings that it reads.
MODELS = {
    "router": ("whoknows.models.router.model:Router", "router"),
    "iglms": ("whoknows.models.iglms.expertise:Iglms", *_GRAPH),
    "glms": ("whoknows.models.iglms.expertise:Glms", *_GRAPH),
    "reglms": ("whoknows.models.iglms.expertise:RegLms", *_GRAPH),
    "lr": ("whoknows.models.iglms.expertise:Lr", *_GRAPH),
    "lda": ("whoknows.models.iglms.expertise:Lda", *_GRAPH),
    "ql": ("whoknows.models.retrieval.language:QueryLikelihood", "retrieval"),
    "rm": ("whoknows.models.retrieval.language:RelevanceModel", "retrieval"),
    "cbdm": ("whoknows.models.retrieval.language:ClusterModel", "retrieval"),
    "bm25": ("whoknows.models.retrieval.bm25:Bm25", "retrieval"),
    "tuef": ("whoknows.models.tuef.model:Tuef", "tuef"),
    "most-answers": ("whoknows.models.baselines.activity:MostAnswers",),
    "recent": ("whoknows.models.baselines.activity:Recent",),
    "recent-in-tag": ("whoknows.models.baselines.activity:RecentInTag",),
    "pagerank": ("whoknows.models.baselines.competition:PageRank",),
    "hits": ("whoknows.models.baselines.competition:Hits",),
}
PUBLISHED = "router", "ql", "iglms"  # stored with a release; the others are fitted when asked for


def is_foreign(name: str) -> bool:
    """Whether it names a class of the user's own, as `package.module:Class`."""
    return ":" in name


def reads_skills(name: str) -> bool:
    """The others need no topics, and so are spared their time and memory."""
    return is_foreign(name) or "iglms" in MODELS[name]


def model_class(name: str, or_foreign: bool = False) -> "type[Model]":
    """Naming a foreign class runs its module, so a name that came over HTTP never may."""
    if or_foreign and is_foreign(name):
        return _foreign_class(name)
    if name not in MODELS:
        raise WhoknowsError(f"There is no model {name!r}. {did_you_mean(name, MODELS)}")
    return pkgutil.resolve_name(MODELS[name][0])


def code_and_settings_of(name: str) -> tuple[str, ...]:
    """Its module, and then the groups of settings that it reads."""
    if is_foreign(name):
        return "", *Settings.model_fields
    path, *groups = MODELS[name]
    return path.partition(":")[0], *groups


def _foreign_class(name: str) -> "type[Model]":
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise WhoknowsError(
            f"The model {name} cannot be loaded: {error}. Give it as package.module:Class, "
            "installed or in the current folder."
        ) from error
    if lacking := [one for one in ("fit", "observe", "score") if not hasattr(found, one)]:
        raise WhoknowsError(f"{name} is no model: it lacks {', '.join(lacking)}.")
    return found
