"""The flow from a source to a trained, published and evaluated model."""

from typing import Any

from whoknows.flows.engine import engine_for, whoknows_flow
from whoknows.flows.training import StageName, train
from whoknows.settings import Settings


@whoknows_flow("train")
def pipeline(
    source: str,
    workspace: str | None = None,
    community: str | None = None,
    settings: Settings = Settings(),  # noqa: B008  (frozen; Prefect shows it as the form's defaults)
    force: list[StageName] = [],  # noqa: B006
    evaluate: bool = True,
) -> dict[str, Any]:
    """Trains and publishes a community's model, and then evaluates. Cached stages do no work.

    Args:
        source: A site name, a URL, an archive, a folder or a file.
        workspace: The folder that holds artifacts and state.
        community: A name for the community, if not the one taken from the source.
        settings: All settings of whoknows.
        force: Stages to rerun. Later ones rerun if the output changed. Forcing `publish` puts
            a model into service that would be held back.
        evaluate: Measure the models after publishing.
    """
    with engine_for(settings) as engine:
        return train(engine, source, workspace, community, settings, force, evaluate)
