"""Communities and histories for tests, made in memory."""

import polars as pl

from whoknows.community import SCHEMAS, Community
from whoknows.settings import Settings
from whoknows.text.encoder import Encoder, index_history
from whoknows.text.lda import fit_topics
from whoknows.text.skills import Skills
from whoknows.text.tfidf import fit_vocabulary, question_words
from whoknows.text.words import Tokeniser, tokenise


def gather(batches):
    batches = list(batches)
    tables = {name: pl.concat([getattr(batch, name) for batch in batches]) for name in SCHEMAS}
    for posts in ("questions", "answers"):
        tables[posts] = tables[posts].sort("created", "id")
    return Community(**tables)


def encode(community, settings=None, cut=None, embeddings=None):
    """The whole community's history, and its encoder, fitted on the questions before `cut`."""
    settings = settings or Settings()
    asked = community.questions["created"]
    known = len(asked) if cut is None else int((asked < cut).sum())
    tokens = tokenise(community, Tokeniser.of(settings.text))
    vocabulary = fit_vocabulary(tokens, known, settings.tfidf)
    words = question_words(tokens, vocabulary.terms)[:known]
    topics = fit_topics(words, settings.lda, settings.seed)
    seen = None if embeddings is None else embeddings[:known]
    skills = Skills.fit(words, vocabulary, topics, seen, settings)
    encoder = Encoder(tokens.tokeniser, vocabulary, skills)
    return encoder.add_skills(index_history(community, tokens, vocabulary), embeddings), encoder
