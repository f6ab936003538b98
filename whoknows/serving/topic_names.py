"""Each question's topic, and names for the topics that mean something."""

from collections import Counter

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.text.encoder import Encoder
from whoknows.text.lexicon import SUBJECT
from whoknows.text.words import TAG_MARK
from whoknows.work import blocks

LEAST_SHARE = 0.3  # a question belongs to a topic if this much of its weight does
FEWEST_TITLES = 3  # that hold a phrase
FIRST_SHARE = 0.3  # of a topic's titles must hold its first phrase, or it means nothing
OTHER_SHARE = 0.12
LEAST_LIFT = 4  # how much commoner a phrase is in its topic than elsewhere
PAIR_SHARE = 0.6  # two words are one phrase if the word so often has that neighbour
PHRASES = 3
_TROUBLE = (
    "^(error|warning|message|problem|issue|question|using|file)s?$"  # repeated, but no subject
)


def topics_of(vectors: sparse.csr_array, encoder: Encoder) -> pl.Series:
    """The topic to which most of each question's weight goes, or null if that is little."""
    shares = encoder.skills.topics.weights
    shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
    topics = np.full(vectors.shape[0], -1, np.int16)
    for rows in blocks(len(topics), 10_000):
        weights = vectors[rows].power(2) @ shares
        topics[rows] = np.where(weights.max(axis=1) >= LEAST_SHARE, weights.argmax(axis=1), -1)
    return pl.Series("topic", topics).replace(-1, None)


def name_topics(topics: pl.Series, title_terms: pl.DataFrame, encoder: Encoder) -> pl.Series:
    """The phrases that set each topic's titles apart, or null. `title_terms` is of those titles."""
    aboutness = dict(zip(encoder.vocabulary.terms, encoder.lexicon.aboutness.tolist(), strict=True))
    follows = (pl.col("row").diff(-1) == 0) & (pl.col("place").diff(-1) == -1)
    words = title_terms.with_columns(
        topic=topics.gather(title_terms["row"]),
        aboutness=pl.col("term").replace_strict(aboutness, default=0, return_dtype=pl.Float32),
        next=pl.when(follows).then(pl.col("token").shift(-1)),
    ).with_columns(
        after=pl.col("token") + " " + pl.col("next"),
        before=(pl.col("token") + " " + pl.col("next")).shift(),
    )
    words = words.filter(
        pl.col("aboutness") >= SUBJECT, ~pl.col("token").str.contains(_TROUBLE)
    ).unique(["row", "term"], keep="first")
    sizes = topics.to_frame().group_by("topic").len("size")
    share = pl.col("titles") / pl.col("size")
    elsewhere = (pl.col("everywhere") - pl.col("titles")) / (len(topics) - pl.col("size") + 1)
    marked = (
        words.with_columns(everywhere=pl.len().over("term"))
        .drop_nulls("topic")
        .group_by("topic", "term", "everywhere")
        .agg("token", pairs=pl.col("after").append(pl.col("before")).drop_nulls(), titles=pl.len())
        .join(sizes, on="topic")
        .filter(
            pl.col("titles") >= FEWEST_TITLES, share >= OTHER_SHARE, share >= LEAST_LIFT * elsewhere
        )
        .filter(share.max().over("topic") >= FIRST_SHARE)
        .sort("titles", "term", descending=[True, False])
    )
    phrases: list[list[str]] = [[] for _ in range(encoder.skills.topics.weights.shape[1])]
    for topic, tokens, pairs in marked.select("topic", "token", "pairs").rows():
        pair, count = _commonest(pairs)
        phrase = pair if count >= PAIR_SHARE * len(tokens) else _commonest(tokens)[0]
        if not any(word in earlier for word in phrase.split() for earlier in phrases[topic]):
            phrases[topic].append(phrase)
    names = pl.Series([", ".join(its[:PHRASES]) or None for its in phrases], dtype=pl.String)
    tags = (
        encoder.vocabulary.terms.filter(encoder.lexicon.is_tag)
        .str.strip_prefix(TAG_MARK)
        .str.replace_all("-", " ")
    )
    is_just_a_tag = names.str.replace_all("-", " ").is_in(tags.implode())
    return names.scatter(is_just_a_tag.arg_true(), None)


def spell_words(title_terms: pl.DataFrame, encoder: Encoder) -> pl.DataFrame:
    """Each word of the vocabulary as titles most often spell it, or else as its stem."""
    written = title_terms.group_by("term", "token").len().sort("len", "token")
    spellings = encoder.vocabulary.terms.replace(dict(written.select("term", "token").rows()))
    return pl.DataFrame(
        {"spelling": spellings.str.strip_prefix(TAG_MARK), "is_tag": encoder.lexicon.is_tag}
    )


def _commonest(texts: list[str]) -> tuple[str, int]:
    return next(iter(Counter(sorted(texts)).most_common(1)), ("", 0))
