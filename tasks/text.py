"""From a community's tables to the history that models read."""

from dataclasses import replace
from typing import TYPE_CHECKING

from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact
from whoknows.tasks.stage import stage

if TYPE_CHECKING:
    from whoknows.history import History
    from whoknows.text.embeddings import Embeddings
    from whoknows.text.encoder import Encoder
    from whoknows.text.tfidf import Vocabulary
    from whoknows.text.topics import Topics
    from whoknows.text.words import Tokens


@stage(version=1, reads=("text",))
def tokenise(tables: Artifact, shard: int = 0, shards: int = 1, *, settings: Settings) -> "Tokens":
    from whoknows.text import words

    community = tables.community()
    questions, answers, comments = (
        posts[len(posts) * shard // shards : len(posts) * (shard + 1) // shards]
        for posts in (community.questions, community.answers, community.comments)
    )
    part = replace(community, questions=questions, answers=answers, comments=comments)
    return words.tokenise(part, words.Tokeniser.of(settings.text))


@stage(version=1)
def join_shards(shards: list[Artifact]) -> "Tokens":
    from whoknows.text.words import Tokens

    return Tokens.join([shard.load() for shard in shards])


@stage(version=1)
def embed(tables: Artifact, model: str, *, earlier: Artifact | None) -> "Embeddings":
    from whoknows.text import embeddings

    return embeddings.embed(
        tables.community().questions, model, earlier.load() if earlier else None
    )


@stage(version=1, reads=("tfidf",))
def tfidf(
    tables: Artifact, tokens: Artifact, cut: Artifact | None, *, settings: Settings
) -> "Vocabulary":
    from whoknows.text.tfidf import fit_vocabulary

    asked = tables.community(bodies=False).questions["created"]
    known = int((asked < cut.load()).sum()) if cut else len(asked)
    return fit_vocabulary(tokens.load(), known, settings.tfidf)


@stage(version=1)
def index(tables: Artifact, tokens: Artifact, vocabulary: Artifact) -> "History":
    from whoknows.text.encoder import index_history

    return index_history(tables.community(bodies=False), tokens.load(), vocabulary.load())


@stage(version=1, reads=("lda", "seed"))
def lda(indexed: Artifact, vocabulary: Artifact, *, settings: Settings) -> "Topics":
    from whoknows.text.lda import fit_topics

    words = indexed.load().questions.words[: vocabulary.load().questions]
    return fit_topics(words, settings.lda, settings.seed)


@stage(version=1, reads=("skills", "seed"))
def skills(
    indexed: Artifact,
    tokens: Artifact,
    vocabulary: Artifact,
    topics: Artifact,
    embeddings: Artifact | None,
    *,
    settings: Settings,
) -> "Encoder":
    from whoknows.text.encoder import Encoder
    from whoknows.text.skills import Skills

    terms = vocabulary.load()
    words = indexed.load().questions.words[: terms.questions]
    vectors = embeddings.load().vectors[: terms.questions] if embeddings else None
    fitted = Skills.fit(words, terms, topics.load(), vectors, settings)
    return Encoder(tokens.load().tokeniser, terms, fitted)


@stage(version=1)
def encode(indexed: Artifact, encoder: Artifact, embeddings: Artifact | None) -> "History":
    return encoder.load().add_skills(
        indexed.load(), embeddings.load().vectors if embeddings else None
    )


@stage(version=1)
def catch_up(tables: Artifact, encoder: Artifact, older: Artifact) -> "History":
    return encoder.load().newer_history(tables.community(), older.load().questions)
