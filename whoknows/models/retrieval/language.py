"""The three language models of Liu, Croft and Koll (CIKM 2005).

Each scores a question by its log likelihood ratio per word: a profile against the collection.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import ClassVar, Self

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.asof.moments import moments_of
from whoknows.history import History, Questions, rows_of
from whoknows.matrices import row_numbers
from whoknows.models.retrieval.holdout import Holdout
from whoknows.models.retrieval.profiles import Profiles, WeighedProfiles, shares, with_last_column
from whoknows.settings import Settings
from whoknows.settings.retrieval import RetrievalSettings
from whoknows.text.clusters import cluster, membership
from whoknows.text.tfidf import tfidf

HOLDOUT_QUESTIONS = 500
SMOOTHING = tuple(10 ** (step / 2) for step in range(13))
FEEDBACK_WEIGHTS = (0.1, 0.25, 0.5, 0.75, 1.0)
CLUSTER_WEIGHTS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9)
DEFAULTS = {"smoothing": 1000.0, "feedback_weight": 0.5, "cluster_weight": 0.1}  # with no holdout


@dataclass(frozen=True)
class QueryLikelihood:
    """P(w|d) = (count + μ·P(w|collection)) / (length + μ)."""

    CHOICES: ClassVar[dict[str, tuple[float, ...]]] = {"smoothing": SMOOTHING}

    settings: RetrievalSettings  # with a value for each of CHOICES
    profiles: Profiles
    collection: np.ndarray  # P(w|collection), as fitted

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        if cls._unset(settings):
            settings = cls.tune(Holdout.latest(history, HOLDOUT_QUESTIONS), settings)
        return cls._fit(history, settings)

    @classmethod
    def tune(cls, holdout: Holdout, settings: Settings, plain: float | None = None) -> Settings:
        """The settings, with the value that ranks the holdout best for each that is unset.

        `plain` is the smoothing that query likelihood chooses on this holdout, if that is known.
        """
        unset = cls._unset(settings)
        chosen = settings.retrieval.model_copy(update={name: DEFAULTS[name] for name in unset})
        if unset and len(holdout.questions):
            model = cls._fit(holdout.past, settings.model_copy(update={"retrieval": chosen}))
            if holdout.present is not holdout.past:
                model = model.observe(holdout.present)
            chosen = model._search(unset, holdout, plain)
        return settings.model_copy(update={"retrieval": chosen})

    def observe(self, history: History) -> Self:
        return replace(self, profiles=Profiles.of(history, self.settings.profile))

    def score(self, questions: Questions) -> np.ndarray:
        ratios = self._ratios(self._queries(questions), moments_of(questions))
        parts = [self.profiles.best(block) for block in ratios]
        empty = np.empty((0, self.profiles.people), np.float32)
        scores = parts[0] if len(parts) == 1 else np.concatenate([empty, *parts])
        scores[np.diff(questions.words.indptr) == 0] = 0
        return scores

    @classmethod
    def _unset(cls, settings: Settings) -> list[str]:
        return [name for name in cls.CHOICES if getattr(settings.retrieval, name) is None]

    @classmethod
    def _fit(cls, history: History, settings: Settings) -> Self:
        profiles = Profiles.of(history, settings.retrieval.profile)
        return cls(settings.retrieval, profiles, _collection(profiles))

    def _search(self, names: list[str], holdout: Holdout, plain: float | None) -> RetrievalSettings:
        """Choose the smoothing as for plain query likelihood, then the model's own weight.

        Each is found coarsely and then finely. Last, the smoothing may move a step to suit.
        """
        mrr = cache(lambda settings: holdout.mrr(replace(self, settings=settings).score))

        def best(start: RetrievalSettings, name: str, values: Sequence[float]) -> RetrievalSettings:
            return max((start.model_copy(update={name: value}) for value in values), key=mrr)

        def refine(start: RetrievalSettings, name: str) -> RetrievalSettings:
            place = self.CHOICES[name].index(getattr(start, name))
            return best(start, name, self.CHOICES[name][max(0, place - 1) : place + 2])

        chosen = self.settings.model_copy(update=dict.fromkeys(names, 0.0))
        for name in names:
            if name == "smoothing" and plain:
                chosen = chosen.model_copy(update={name: plain})
            else:
                chosen = refine(best(chosen, name, self.CHOICES[name][::2]), name)
        return refine(chosen, names[0]) if len(names) > 1 else chosen

    def _queries(self, questions: Questions) -> sparse.csr_array:
        """The distribution of words that each question is scored by."""
        return shares(questions.words)

    def _pseudo_counts(self, words: np.ndarray, profiles: np.ndarray) -> np.ndarray:
        """What smoothing adds to the count of each word in its profile: μ·background."""
        return self._smoothing_by_word[words]

    @cached_property
    def _smoothing_by_word(self) -> np.ndarray:
        """It ends with μ itself, which is what smoothing adds to a profile's length."""
        return (self.settings.smoothing * np.append(self.collection, 1)).astype(np.float32)

    def _ratios(self, queries: sparse.csr_array, moments: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks of queries × profiles. A single profile that is still empty gets -inf."""
        # log P(w|d)/background = log(1 + count/(μ·background)) − log(1 + length/μ),
        # and the first term is 0 for the many words that a profile lacks.
        return self._weighed.sums(with_last_column(queries, -1), moments)

    @cached_property
    def _weighed(self) -> WeighedProfiles:
        model = replace(self)  # a copy, since a cycle would keep the weights until it is collected

        def weigh(counts: np.ndarray, words: np.ndarray, profiles: np.ndarray) -> np.ndarray:
            weights = counts / model._pseudo_counts(words, profiles)
            if model.profiles.single:
                weights[(words == model.profiles.length_word) & (counts == 0)] = np.inf
            return np.log1p(weights, out=weights)

        return self.profiles.weighed(weigh)


class RelevanceModel(QueryLikelihood):
    """The question is first widened with the words of the profiles that fit it best."""

    CHOICES: ClassVar = {"smoothing": SMOOTHING, "feedback_weight": FEEDBACK_WEIGHTS}

    def _queries(self, questions: Questions) -> sparse.csr_array:
        asked, moments = shares(questions.words), moments_of(questions)
        if not self.settings.feedback_weight or not len(questions):
            return asked
        no_words = sparse.csr_array(asked.shape)
        lengths = self._counted.sums(with_last_column(no_words, 1), moments)
        best, sizes = [], questions.words.sum(axis=1)
        for ratios, own_lengths in zip(self._ratios(asked, moments), lengths, strict=True):
            best.append(self._best_profiles(ratios, sizes[: len(ratios)], own_lengths))
            sizes = sizes[len(ratios) :]
        # P(w|R) ∝ Σ P(question|d)·count/length over the best profiles
        mixtures = self.profiles.mixtures(sparse.vstack(best, "csr"), moments)
        likeliest = [_largest(words, self.settings.feedback_words, above=0) for words in mixtures]
        relevant = shares(sparse.vstack(likeliest, "csr"))
        return (asked + (relevant - asked) * self.settings.feedback_weight).sorted_indices()

    @cached_property
    def _counted(self) -> WeighedProfiles:
        return self.profiles.weighed(lambda counts, *_: counts)

    def _best_profiles(
        self, ratios: np.ndarray, sizes: np.ndarray, lengths: np.ndarray
    ) -> sparse.csr_array:
        """Questions × profiles: P(question|d)/length for the best, up to a factor."""
        if not self.profiles.single:  # those have it already
            np.putmask(ratios, lengths == 0, -np.inf)
        ratios[sizes == 0] = -np.inf
        best = _largest(ratios, self.settings.feedback_profiles, above=-np.inf)
        question, highest = row_numbers(best), np.full(len(ratios), -np.inf)
        np.maximum.at(highest, question, best.data)
        likelihoods = np.exp((best.data - highest[question]) * sizes[question])
        best.data = likelihoods / lengths[question, best.indices]
        return best


@dataclass(frozen=True)
class ClusterModel(QueryLikelihood):
    """A profile is smoothed with its cluster, and the cluster with the collection.

    A profile that began after the fit is in no cluster, and is smoothed with the collection.
    """

    CHOICES: ClassVar = {"smoothing": SMOOTHING, "cluster_weight": CLUSTER_WEIGHTS}

    cluster_words: sparse.csr_array  # clusters × vocabulary: P(w|cluster)
    names: pl.Series  # per profile
    clusters: np.ndarray  # per profile, or -1

    @classmethod
    def _fit(cls, history: History, settings: Settings) -> Self:
        profiles = Profiles.of(history, settings.retrieval.profile)
        counts = profiles.counts()
        clusters = cluster(tfidf(counts, history.idf), settings.retrieval.clusters, settings.seed)
        words = shares(membership(clusters) @ counts)
        names = _names(profiles, history)
        return cls(settings.retrieval, profiles, _collection(profiles), words, names, clusters)

    def observe(self, history: History) -> Self:
        profiles = Profiles.of(history, self.settings.profile)
        names = _names(profiles, history)
        clusters = np.append(self.clusters, -1)[rows_of(names, self.names)]
        return replace(self, profiles=profiles, names=names, clusters=clusters)

    @cached_property
    def _backgrounds(self) -> np.ndarray:
        """Vocabulary × clusters, and a last column for profiles in none."""
        pull = (self.cluster_words.toarray() - self.collection) * self.settings.cluster_weight
        return np.column_stack([(self.collection + pull).T, self.collection])

    @cached_property
    def _cluster_ratios(self) -> np.ndarray:
        return np.ascontiguousarray(np.log(self._backgrounds / self.collection[:, None]))

    @cached_property
    def _smoothing_by_word(self) -> np.ndarray:
        backgrounds = np.pad(self._backgrounds, ((0, 1), (0, 0)), constant_values=1)
        return (self.settings.smoothing * backgrounds).astype(np.float32)

    def _pseudo_counts(self, words: np.ndarray, profiles: np.ndarray) -> np.ndarray:
        return self._smoothing_by_word[words, self.clusters[profiles]]

    def _ratios(self, queries: sparse.csr_array, moments: np.ndarray) -> Iterator[np.ndarray]:
        by_cluster = (queries @ self._cluster_ratios).astype(np.float32)
        for ratios in super()._ratios(queries, moments):
            ratios += by_cluster[: len(ratios)].take(self.clusters, axis=1)
            by_cluster = by_cluster[len(ratios) :]
            yield ratios


def _collection(profiles: Profiles) -> np.ndarray:
    counts = profiles.totals() + 1
    return counts / counts.sum(dtype=np.float64)


def _names(profiles: Profiles, history: History) -> pl.Series:
    """What identifies each profile from one state of the history to the next."""
    if not profiles.single:
        return history.people
    firsts = profiles.entries.filter("first").sort("profile")
    questions = history.questions.table["id"].gather(firsts["question"])
    return history.people.gather(firsts["person"]) + "\0" + questions


def _largest(values: np.ndarray, count: int, above: float) -> sparse.csr_array:
    """Each row's `count` largest values `above` a floor, and any that tie."""
    values = values.astype(np.float32)  # so that rounding breaks no tie
    least = np.full((len(values), 1), np.nextafter(np.float32(above), np.inf))
    if count < values.shape[1]:
        least = np.maximum(least, np.partition(values, -count, axis=1)[:, [-count]])
    kept = np.flatnonzero(values >= least)
    starts = np.searchsorted(kept, np.arange(len(values) + 1) * values.shape[1])
    cells = values.ravel()[kept], (kept % values.shape[1]).astype(np.int32), starts.astype(np.int32)
    return sparse.csr_array(cells, shape=values.shape)
