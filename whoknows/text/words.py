"""From posts to terms: stop words out, stemmed, and with code, LaTeX and tags left whole."""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np
import polars as pl
import Stemmer
from scipy import sparse

from whoknows.community import Community
from whoknows.settings.text import TextSettings
from whoknows.text.counts import Counts
from whoknows.text.markup import plain_text
from whoknows.text.patterns import compiled, replace_in_column, replace_in_text
from whoknows.work import blocks, in_threads

TAG_MARK = "#"  # the tag `python` is another term than the word
LONGEST_TERM = 40  # longer ones are hashes and encoded data
TEXTS_AT_ONCE = 10_000
TOKENS_REMEMBERED = 100_000

# Scripts that put no space between words. Pairs of characters stand in for their words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_PART = rf"[\p{{L}}\p{{M}}\p{{N}}--{_UNSPACED}]+"
_TOKEN = "|".join(
    [
        r"\\[a-z]+",  # \hbar
        r"`[a-z]+`",  # `while`
        f"[{_UNSPACED}]+",
        rf"{_PART}(?:[._-]{_PART})*(?:\+\+|#)?",  # word, node.js, max_size, c++, c#
    ]
)
_REPLACEMENTS = (r"https?://[!-~]+", " "), (r"(^|[\s(])\.net\b", " dotnet")
_LATEX_LAYOUT = frozenset(
    "\\" + command
    for command in (
        *("begin", "big", "cdot", "dfrac", "displaystyle", "end", "frac", "left", "mathbf"),
        *("mathrm", "qquad", "quad", "right", "tag", "text", "textbf", "tfrac"),
    )
)


@dataclass(frozen=True)
class Tokeniser:
    language: str
    stop_words: tuple[str, ...]

    @classmethod
    def of(cls, settings: TextSettings) -> "Tokeniser":
        from bm25s import stopwords

        name = "EN_PLUS" if settings.language == "english" else settings.language.upper()
        return cls(settings.language, tuple(sorted(getattr(stopwords, f"STOPWORDS_{name}", ()))))

    def count(self, texts: pl.Series, markup: bool = False) -> Counts:
        def count_block(rows: slice) -> Counts:
            return Counts.of(_tokens(plain_text(texts[rows]) if markup else texts[rows]))

        if texts.null_count() == len(texts):
            return Counts(
                pl.Series("term", [], pl.String), sparse.csr_array((len(texts), 0), dtype="f4")
            )
        tokens = Counts.stack(
            in_threads(count_block, blocks(len(texts), TEXTS_AT_ONCE), "Tokenising")
        )
        # Each distinct token is turned into terms once.
        terms_of = self._term_rule()
        lists = [terms_of(token) for token in tokens.terms.to_list()]
        occurrences = pl.Series(list(chain.from_iterable(lists)), dtype=pl.String)
        terms = Counts.of_runs(occurrences, np.array([*map(len, lists)], int))
        return Counts(terms.terms, (tokens.matrix @ terms.matrix).sorted_indices())

    def terms(self, text: str) -> list[str]:
        """The terms that `count` finds in one plain text."""
        text = text if text.isascii() else unicodedata.normalize("NFKC", text)
        tokens = compiled(_TOKEN).findall(replace_in_text(text.lower(), _REPLACEMENTS))
        return list(chain.from_iterable(map(self._remembered_terms, tokens)))

    def in_order(self, texts: pl.Series) -> pl.DataFrame:
        """For each word that has a term: its text's `row`, its `place`, its `token` and `term`."""
        tokens = _tokens(texts).to_frame("token").with_row_index("row").explode("token")
        terms_of = self._term_rule()
        lists = {token: terms_of(token) for token in tokens["token"].drop_nulls().unique()}
        terms = {token: terms[0] for token, terms in lists.items() if terms}
        term = pl.col("token").replace_strict(terms, default=None, return_dtype=pl.String)
        return tokens.with_columns(
            pl.col("token").str.strip_chars("`"), term=term, place=pl.int_range(pl.len())
        ).drop_nulls()

    @cached_property
    def _remembered_terms(self) -> Callable[[str], list[str]]:
        terms_of, lock = self._term_rule(), threading.Lock()

        def locked(token: str) -> list[str]:
            with lock:  # a stemmer serves one thread at a time
                return terms_of(token)

        return lru_cache(TOKENS_REMEMBERED)(locked)

    def _term_rule(self) -> Callable[[str], list[str]]:
        stop_words = _LATEX_LAYOUT.union(self.stop_words)
        stem = str if self.language == "none" else Stemmer.Stemmer(self.language, 0).stemWord
        unspaced, joints = re.compile(f"[{_UNSPACED}]"), re.compile("[._-]")

        def terms_of(token: str) -> list[str]:
            if unspaced.match(token):
                return [token[start : start + 2] for start in range(max(1, len(token) - 1))]
            if token.startswith("`"):
                return [token] if token[1:-1] in stop_words else terms_of(token[1:-1])
            if token in stop_words or token.isdigit() or len(token) > LONGEST_TERM:
                return []
            if len(parts := joints.split(token)) > 1:
                return [token, *(term for part in parts for term in terms_of(part))]
            return [stem(token) if token[0].isalpha() and token[-1] not in "+#" else token]

        return terms_of


def _tokens(texts: pl.Series) -> pl.Series:
    texts = texts.fill_null("")
    # Normalising costs as much as all the rest, and changes nothing in ASCII.
    beyond_ascii = (texts.str.len_bytes() > texts.str.len_chars()).arg_true()
    texts = texts.scatter(beyond_ascii, texts.gather(beyond_ascii).str.normalize("NFKC"))
    return replace_in_column(texts.str.to_lowercase(), _REPLACEMENTS).str.extract_all(_TOKEN)


_TABLES = dict.fromkeys(("titles", "bodies", "tags"), "questions") | {"answers": "answers"}


@dataclass(frozen=True)
class Tokens:
    """The terms of a community's posts, row for row with its tables."""

    tokeniser: Tokeniser
    titles: Counts
    bodies: Counts
    tags: Counts
    answers: Counts

    @classmethod
    def join(cls, shards: list["Tokens"]) -> "Tokens":
        stacked = (Counts.stack([getattr(shard, name) for shard in shards]) for name in _TABLES)
        return cls(shards[0].tokeniser, *stacked)

    def take(self, rows: Callable[[str], np.ndarray]) -> "Tokens":
        """In another order, which `rows` gives for each table."""
        return replace(
            self, **{name: getattr(self, name)[rows(table)] for name, table in _TABLES.items()}
        )


def tokenise(community: Community, tokeniser: Tokeniser) -> Tokens:
    questions = community.questions
    marked = TAG_MARK + pl.element().str.to_lowercase()
    return Tokens(
        tokeniser,
        titles=tokeniser.count(questions["title"]),
        bodies=tokeniser.count(questions["body"], markup=True),
        tags=Counts.of(questions["tags"].list.eval(marked).list.unique()),
        answers=tokeniser.count(community.answers["body"], markup=True),
    )


def tokenise_pieces(pieces: Iterable[Community], settings: TextSettings) -> Tokens:
    """Only one piece's text is in memory at a time."""
    tokeniser = Tokeniser.of(settings)
    return Tokens.join([tokenise(piece, tokeniser) for piece in pieces])
