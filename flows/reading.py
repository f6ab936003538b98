"""The stages that every flow begins with: from a source to the history that models read."""

import logging
import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from whoknows.errors import WhoknowsError
from whoknows.flows.run import Run
from whoknows.sources.locate import Local, top_up_service
from whoknows.storage.artifacts import Artifact
from whoknows.tasks import routing, sources, text
from whoknows.tasks.sources import Origin

log = logging.getLogger(__name__)

POSTS_PER_SHARD = 100_000


@dataclass(frozen=True)
class Posts:
    tables: Artifact
    tokens: Artifact
    embeddings: Artifact | None


@dataclass(frozen=True)
class Encoded:
    indexed: Artifact  # the history without skills, for stages that need no topics
    encoder: Artifact
    history: Artifact
    cut: Artifact | None


def read_posts(run: Run, origin: Origin) -> Posts:
    tables = read_tables(run, origin)
    return Posts(tables, tokenise(run, tables), embed(run, tables))


def embed(run: Run, tables: Artifact) -> Artifact | None:
    """The last run's embeddings spare all but the new and edited questions."""
    if not (model := run.settings.skills.embedding_model_needed):
        return None
    names = [name for record in run.home.last_runs().values() for name in record["artifacts"]]
    made = (run.home.workspace.artifacts.named(name) for name in names if name.startswith("embed-"))
    earlier = None if "embed" in run.force else next(filter(Artifact.is_whole, made), None)
    return run(text.embed, tables, model, earlier=earlier)


def read_tables(run: Run, origin: Origin) -> Artifact:
    tables = _download_and_parse(run, origin, None, "")
    if service := origin.source and top_up_service(origin.source, run.settings):
        since = datetime.fromisoformat(tables.load()["last"])
        api = replace(origin, source=service, since=since)
        tables = _download_and_parse(run, api, tables, ":top-up")
    summary = tables.load()
    age = (datetime.now(UTC) - datetime.fromisoformat(summary["last"])).days
    log.info(
        f"{run.home.name}: {summary['questions']:,} questions, {summary['answers']:,} answers by "
        f"{summary['answerers']:,} people; the newest is from {summary['last'][:10]}, "
        f"{age:,} days ago"
    )
    for note in summary["notes"]:
        log.warning(note)
    return tables


def tokenise(run: Run, tables: Artifact) -> Artifact:
    summary = tables.load()
    count = math.ceil((summary["questions"] + summary["answers"]) / POSTS_PER_SHARD)
    if count == 1 or not run.settings.operations.dask:
        return run(text.tokenise, tables)
    shards = run.together(
        partial(run, text.tokenise, tables, shard, count, label=f"tokenise:{shard + 1}")
        for shard in range(count)
    )
    return run(text.join_shards, shards, label="tokenise")


def encode(run: Run, posts: Posts, for_replay: bool = False) -> Encoded:
    """For replay the history is whole too, but its words and topics are learnt before the cut."""
    suffix = ":replay" if for_replay else ""
    cut = run(routing.cut, posts.tables) if for_replay else None
    vocabulary = run(text.tfidf, posts.tables, posts.tokens, cut, label=f"tfidf{suffix}")
    indexed = run(text.index, posts.tables, posts.tokens, vocabulary, label=f"index{suffix}")
    topics = run(text.lda, indexed, vocabulary, label=f"lda{suffix}")
    parts = indexed, posts.tokens, vocabulary, topics, posts.embeddings
    encoder = run(text.skills, *parts, label=f"skills{suffix}")
    history = run(text.encode, indexed, encoder, posts.embeddings, label=f"encode{suffix}")
    return Encoded(indexed, encoder, history, cut)


def _download_and_parse(run: Run, origin: Origin, dump: Artifact | None, suffix: str) -> Artifact:
    content = run(sources.download, label=f"download{suffix}", origin=origin)
    site_url = origin.source and origin.source.site_url
    try:
        return run(sources.parse, content, site_url, dump, label=f"parse{suffix}", origin=origin)
    except WhoknowsError as error:
        # A file that cannot be read leaves the workspace as it was.
        if isinstance(origin.source, Local) and isinstance(error.__cause__, WhoknowsError):
            run.artifacts.clear()
            if run.stages["download"] == "Completed":
                run.home.workspace.artifacts.discard(content)
        raise
