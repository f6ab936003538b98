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
from whoknows.models.retrieval.holdout import Trial
from whoknows.models.retrieval.profiles import Profiles, shares
from whoknows.settings import Settings
from whoknows.settings.retrieval import RetrievalSettings
from whoknows.text.clusters import cluster, membership
from whoknows.text.tfidf import tfidf

TRIAL_QUESTIONS = 500
SMOOTHING = tuple(10 ** (step / 2) for step in range(13))
FEEDBACK_WEIGHTS = (0.1, 0.25, 0.5, 0.75, 1.0)
CLUSTER_WEIGHTS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9)
USUAL = {"smoothing": 1000.0, "feedback_weight": 0.5, "cluster_weight": 0.1}  # with no trial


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
            settings = cls.tune(Trial.latest(history, TRIAL_QUESTIONS), settings)
        return cls._fit(history, settings)

    @classmethod
    def tune(cls, trial: Trial, settings: Settings, plain: float | None = None) -> Settings:
        """The settings, with the value that ranks the trial best for each that is unset.

        `plain` is the smoothing that query likelihood chooses on this trial, if that is known.
        """
        unset = cls._unset(settings)
        chosen = settings.retrieval.model_copy(update={name: USUAL[name] for name in unset})
        if unset and len(trial.questions):
            model = cls._fit(trial.past, settings.model_copy(update={"retrieval": chosen}))
            if trial.present is not trial.past:
                model = model.observe(trial.present)
            chosen = model._search(unset, trial, plain)
        return settings.model_copy(update={"retrieval": chosen})

    def observe(self, history: History) -> Self:
        return replace(self, profiles=Profiles.of(history, self.settings.profile))

    def score(self, questions: Questions) -> np.ndarray:
        scores = np.empty((len(questions), self.profiles.people), np.float32)
        for rows, ratios in self._ratios(self._queries(questions), moments_of(questions)):
            scores[rows] = self.profiles.best(ratios)
        scores[np.diff(questions.words.indptr) == 0] = 0
        return scores

    @classmethod
    def _unset(cls, settings: Settings) -> list[str]:
        return [name for name in cls.CHOICES if getattr(settings.retrieval, name) is None]

    @classmethod
    def _fit(cls, history: History, settings: Settings) -> Self:
        profiles = Profiles.of(history, settings.retrieval.profile)
        return cls(settings.retrieval, profiles, _collection(profiles))

    def _search(self, names: list[str], trial: Trial, plain: float | None) -> RetrievalSettings:
        """Choose the smoothing as for plain query likelihood, then the model's own weight.

        Each is found coarsely and then finely. Last, the smoothing may move a step to suit.
        """
        mrr = cache(lambda settings: trial.mrr(replace(self, settings=settings).score))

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

    def _background(self, words: np.ndarray, profiles: np.ndarray) -> np.ndarray:
        """The probability that smoothing gives each word in its profile."""
        return self.collection[words]

    def _ratios(
        self, queries: sparse.csr_array, moments: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of queries × profiles. A single profile that is still empty gets -inf."""
        smoothing = self.settings.smoothing

        # log P(w|d)/background = log(1 + count/(μ·background)) − log(1 + length/μ),
        # and the first term is 0 for the many words that a profile lacks.
        def weigh(counts: np.ndarray, words: np.ndarray, profiles: np.ndarray) -> np.ndarray:
            return np.log1p(counts / smoothing / self._background(words, profiles))

        def dilute(lengths: np.ndarray) -> np.ndarray:
            return np.log1p(lengths / smoothing)

        dilution_at = self.profiles.lengths(moments, dilute, np.inf if self.profiles.single else 0)
        for rows, ratios in self.profiles.sums(queries, moments, weigh):
            ratios -= dilution_at(rows)
            yield rows, ratios


class RelevanceModel(QueryLikelihood):
    """The question is first widened with the words of the profiles that fit it best."""

    CHOICES: ClassVar = {"smoothing": SMOOTHING, "feedback_weight": FEEDBACK_WEIGHTS}

    def _queries(self, questions: Questions) -> sparse.csr_array:
        asked, moments = shares(questions.words), moments_of(questions)
        if not self.settings.feedback_weight:
            return asked
        sizes = questions.words.sum(axis=1)
        lengths_at = self.profiles.lengths(moments, lambda length: length)
        best = [
            self._best_profiles(ratios, sizes[rows], lengths_at(rows))
            for rows, ratios in self._ratios(asked, moments)
        ]
        # P(w|R) ∝ Σ P(question|d)·count/length over the best profiles
        mixtures = self.profiles.mixtures(sparse.vstack(best, "csr"), moments)
        likeliest = [_largest(words, self.settings.feedback_words, above=0) for words in mixtures]
        relevant = shares(sparse.vstack(likeliest, "csr"))
        return asked + (relevant - asked) * self.settings.feedback_weight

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

    def _background(self, words: np.ndarray, profiles: np.ndarray) -> np.ndarray:
        return self._backgrounds[words, self.clusters[profiles]]

    def _ratios(
        self, queries: sparse.csr_array, moments: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray]]:
        by_cluster = queries @ self._cluster_ratios
        for rows, ratios in super()._ratios(queries, moments):
            ratios += by_cluster[rows].take(self.clusters, axis=1)
            yield rows, ratios


def _collection(profiles: Profiles) -> np.ndarray:
    counts = np.ones(profiles.texts.shape[0], np.float32) @ profiles.texts + 1
    return counts / counts.sum(dtype=np.float64)


def _names(profiles: Profiles, history: History) -> pl.Series:
    """What identifies each profile from one state of the history to the next."""
    if not profiles.single:
        return history.people
    firsts = profiles.entries.unique("profile", keep="first", maintain_order=True)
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
