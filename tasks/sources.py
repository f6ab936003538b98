"""From a source to the community's tables."""

from typing import Any

from whoknows.errors import TooLittleHistory
from whoknows.settings import Settings
from whoknows.sources.failures import Unavailable
from whoknows.storage.artifacts import Artifact
from whoknows.storage.origin import Origin
from whoknows.storage.tables import Tables
from whoknows.tasks.stage import stage


@stage(
    lambda content: f"files: {len(content['files']):,}" if "files" in content else "threads",
    kind="looks",
    retries_on=Unavailable,
)
def download(*, origin: Origin) -> dict[str, Any]:
    """Brings the source to this machine, and takes the checksums of its content."""
    return origin.fetch()


@stage(
    lambda tables: "{questions:,} questions, {answers:,} answers".format(**vars(tables.summary)),
    reads=("source",),
    is_outdated=lambda artifact: artifact.load(Tables).is_outdated(),
)
def parse(
    content: dict[str, Any],
    site_url: str | None,
    dump: Tables | None,
    *,
    settings: Settings,
    origin: Origin,
    earlier: Artifact | None,
) -> Tables:
    """Reads the source into tables. `site_url` is here for the key, and `dump` to be topped up."""
    tables = origin.tables(content, dump, earlier.load(Tables) if earlier else None)
    if not tables.summary.answerers:
        raise TooLittleHistory(
            f"The source has {tables.summary.questions:,} questions but no answer with a known "
            "author, so there is nobody to learn about. Give a source that includes the answers."
        )
    return tables
