"""From a community's tables to the history that models read."""

from datetime import datetime

from whoknows.history import COLUMNS_READ, History
from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact
from whoknows.storage.tables import Tables
from whoknows.tasks.stage import stage
from whoknows.text import embeddings, words
from whoknows.text.embeddings import Embeddings
from whoknows.text.encoder import Encoder, index_history
from whoknows.text.lexicon import Lexicon
from whoknows.text.skills import Skills
from whoknows.text.tfidf import Vocabulary, fit_vocabulary
from whoknows.text.topics import Topics
from whoknows.text.words import Tokeniser, Tokens


def _terms(tokens: Tokens) -> str:
    counts = tokens.titles, tokens.bodies, tokens.answers
    return f"{sum(int(part.matrix.sum()) for part in counts):,} words"


def _posts(history: History) -> str:
    return f"{len(history.questions):,} questions, {history.answers.height:,} answers"


@stage(_terms, reads=("text",))
def tokenise(tables: Tables, *, settings: Settings) -> Tokens:
    """Counts the terms of each post."""
    return words.tokenise_pieces(tables.pieces(), settings.text).take(tables.order)


@stage(_terms, reads=("text",))
def tokenise_shard(tables: Tables, shard: int, shards: int, *, settings: Settings) -> Tokens:
    """One worker's share of `tokenise`."""
    return words.tokenise_pieces(tables.pieces(shard, shards), settings.text)


@stage(_terms)
def join_shards(tables: Tables, shards: list[Tokens]) -> Tokens:
    """Joins the counts that the workers of a cluster made."""
    return Tokens.join(shards).take(tables.order)


@stage(lambda embedded: f"{len(embedded.vectors):,} vectors")
def embed(tables: Tables, model: str, *, earlier: Artifact | None) -> Embeddings:
    """Embeds the questions that are new or were edited."""
    known = earlier.load(Embeddings) if earlier else None
    return embeddings.embed(tables.table("questions"), model, known)


@stage(lambda vocabulary: f"{len(vocabulary.terms):,} words in the vocabulary", reads=("tfidf",))
def tfidf(
    tables: Tables, tokens: Tokens, cut: datetime | None, *, settings: Settings
) -> Vocabulary:
    """Chooses the vocabulary, and weighs its words."""
    asked = tables.scan("questions").select("created").collect().to_series()
    return fit_vocabulary(tokens, int((asked < cut).sum()) if cut else len(asked), settings.tfidf)


@stage(_posts)
def index(tables: Tables, tokens: Tokens, vocabulary: Vocabulary) -> History:
    """Numbers the posts and people, and puts the posts into the vocabulary's words."""
    return index_history(tables.outline(COLUMNS_READ), tokens, vocabulary)


@stage(lambda topics: f"{topics.weights.shape[1]:,} topics", reads=("lda", "seed"))
def lda(indexed: History, vocabulary: Vocabulary, *, settings: Settings) -> Topics:
    """Learns topics from the questions."""
    from whoknows.text.lda import fit_topics

    return fit_topics(indexed.questions[: vocabulary.questions].words, settings.lda, settings.seed)


@stage(lambda _: "the encoder of new questions", reads=("skills", "text", "seed"))
def skills(
    indexed: History,
    vocabulary: Vocabulary,
    topics: Topics,
    embedded: Embeddings | None,
    *,
    settings: Settings,
) -> Encoder:
    """Fits what describes a question to IGLMS, and to the reasons that people are shown."""
    known = slice(vocabulary.questions)
    vectors = embedded.vectors[known] if embedded else None
    fitted = Skills.fit(indexed.questions[known].words, vocabulary, topics, vectors, settings)
    tokeniser = Tokeniser.of(settings.text)
    return Encoder(
        tokeniser, vocabulary, fitted, Lexicon.fit(indexed.questions, vocabulary, tokeniser)
    )


@stage(_posts)
def encode(indexed: History, encoder: Encoder, embedded: Embeddings | None) -> History:
    """Gives each question its skills."""
    return encoder.add_skills(indexed, embedded.vectors if embedded else None)


@stage(_posts)
def catch_up(tables: Tables, encoder: Encoder, older: History) -> History:
    """Brings a history up to newer tables."""
    return encoder.newer_history(tables.outline(COLUMNS_READ), older, tables.rows)
