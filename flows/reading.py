"""The stages that flows share: from a source to the history, and to the models that serve."""

import logging
import math
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.flows.run import Run, Submitted
from whoknows.serving.preferences import remember_names
from whoknows.sources.locate import top_up_service
from whoknows.storage.artifacts import Artifact
from whoknows.storage.attempts import latest_attempts
from whoknows.storage.files import locked, now
from whoknows.storage.latest_read import home_continued, latest_read, record_read
from whoknows.storage.origin import Origin
from whoknows.storage.tables import Tables
from whoknows.tasks import replay, serving, sources, text

log = logging.getLogger(__name__)

POSTS_PER_SHARD = 100_000


@dataclass(frozen=True)
class Parsed:
    tables: Submitted
    data: dict[str, Any]  # their summary


@dataclass(frozen=True)
class Tokenised:
    tables: Submitted
    tokens: Submitted
    embeddings: Submitted | None


@dataclass(frozen=True)
class Indexed:
    vocabulary: Submitted
    indexed: Submitted  # the history without skills, for stages that need no topics
    cut: Submitted | None  # for replay, words and topics are learnt from the posts before this


@dataclass(frozen=True)
class Encoded(Indexed):
    encoder: Submitted
    history: Submitted


def parse(run: Run, source: str) -> Parsed:
    """Download and parse a source, and top it up if the settings say so."""
    origin = Origin.of(source, run.home, run.settings, afresh="download" in run.force)
    tables = _download_and_parse(run, origin, None, "")
    if service := origin.source and top_up_service(origin.source, run.settings):
        since = datetime.fromisoformat(run.result(tables).load(Tables).summary.last)
        api = replace(origin, source=service, since=since)
        tables = _download_and_parse(run, api, tables, ":top-up")
    summary = run.result(tables).load(Tables).summary
    age = (datetime.now(UTC) - datetime.fromisoformat(summary.last)).days
    log.info(
        f"{summary.questions:,} questions, and {summary.answers:,} answers by "
        f"{summary.answerers:,} people. The newest is from {summary.last[:10]}, "
        f"{max(0, age):,} days ago."
    )
    for note in summary.notes:
        log.warning(note)
    return Parsed(tables, asdict(summary))


def read_for_service(run: Run, source: str, named: bool) -> Parsed:
    """`parse`, as the read that decides from now on what the community may be shown and sent.

    Unless the user has `named` the community, a file goes to the one whose history it continues.
    """
    state = run.home.state
    # One read at a time, so that a slow one cannot bring back what a later one found withdrawn.
    with locked(state / ".read.lock") if state.is_dir() else nullcontext():
        parsed = parse(run, source)
        origin, tables = Origin.of(source, run.home, run.settings), run.result(parsed.tables)
        try:
            home = home_continued(tables.load(Tables), run.home, origin.is_file and not named)
        except WhoknowsError:
            if origin.source and "publish" not in run.force:
                raise
            home = run.home
        if home != run.home:
            log.info(f"This source continues the history of {home.name}.")
        run.move_to(home)
        remember_names(home)  # as they were, since this read may bring a rename
        record_read(home, origin.address, tables)
        remember_names(home)
    run.attempt.read = now()
    return parsed


def tokenise(run: Run, parsed: Parsed) -> Tokenised:
    tables = parsed.tables
    count = math.ceil((parsed.data["questions"] + parsed.data["answers"]) / POSTS_PER_SHARD)
    if count > 1 and run.settings.operations.dask:
        shards = [
            run(text.tokenise_shard, tables, n, count, label=f"tokenise:{n + 1}")
            for n in range(count)
        ]
        tokens = run(text.join_shards, tables, shards, label="tokenise")
    else:
        tokens = run(text.tokenise, tables)
    model = run.settings.skills.embedding_model_needed
    embeddings = run(text.embed, tables, model, earlier=_last_embeddings(run)) if model else None
    return Tokenised(tables, tokens, embeddings)


def index(run: Run, posts: Tokenised, for_replay: bool = False) -> Indexed:
    suffix = ":replay" if for_replay else ""
    cut = run(replay.cut, posts.tables) if for_replay else None
    vocabulary = run(text.tfidf, posts.tables, posts.tokens, cut, label=f"tfidf{suffix}")
    indexed = run(text.index, posts.tables, posts.tokens, vocabulary, label=f"index{suffix}")
    return Indexed(vocabulary, indexed, cut)


def encode(run: Run, posts: Tokenised, for_replay: bool = False) -> Encoded:
    """`index`, and then the topics and skills."""
    suffix, words = ":replay" if for_replay else "", index(run, posts, for_replay)
    indexed, vocabulary = words.indexed, words.vocabulary
    topics = run(text.lda, indexed, vocabulary, label=f"lda{suffix}")
    encoder = run(
        text.skills, indexed, vocabulary, topics, posts.embeddings, label=f"skills{suffix}"
    )
    history = run(text.encode, indexed, encoder, posts.embeddings, label=f"encode{suffix}")
    return Encoded(vocabulary, indexed, words.cut, encoder, history)


def served_models(run: Run, tables: Submitted, whole: Encoded) -> dict[str, Submitted]:
    """All that a release consists of, by role."""
    return {
        "encoder": whole.encoder,
        "history": whole.history,
        "iglms": run(serving.fit, "iglms", whole.history, label="refit", model="iglms"),
        "router": run(serving.fit, "router", whole.indexed, label="router", model="router"),
        "ql": run(serving.fit, "ql", whole.indexed, label="ql", model="ql"),
        "catalogue": run(serving.catalogue, tables, whole.indexed, whole.encoder),
    }


def _download_and_parse(run: Run, origin: Origin, dump: Submitted | None, suffix: str) -> Submitted:
    content = run(sources.download, label=f"download{suffix}", origin=origin)
    site_url = origin.source and origin.source.site_url
    label, earlier = f"parse{suffix}", _last_tables(run)
    return run(sources.parse, content, site_url, dump, label=label, origin=origin, earlier=earlier)


def _last_tables(run: Run) -> Artifact | None:
    with suppress(WhoknowsError):  # they only spare work, so a damaged record stops nothing here
        if read := latest_read(run.home):
            return run.home.workspace.artifacts.named(read.tables)
    return None


def _last_embeddings(run: Run) -> Artifact | None:
    names = (name for attempt in latest_attempts(run.home).values() for name in attempt.artifacts)
    made = map(run.home.workspace.artifacts.named, names)
    return next((artifact for artifact in made if artifact.stage == "embed"), None)
