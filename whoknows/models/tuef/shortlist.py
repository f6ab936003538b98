"""TUEF's shortlist: who answered like questions, who is central, and who is near them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.asof.moments import microseconds, moments_of
from whoknows.history import History, Questions, rows_of
from whoknows.models.retrieval.profiles import Profiles
from whoknows.models.tuef.layers import (
    GRAPH_FEATURES,
    PER_SOURCE,
    SUMMED,
    Layer,
    leaders,
    tag_groups,
)
from whoknows.models.tuef.search import Search
from whoknows.models.tuef.tags import tag_features, tag_names

FEATURES = (
    *("wins", "answers", "win rate", "layer wins", "layer answers", "layer win rate"),
    *("mean gap", "gap spread", "text hits", "text score", "tag hits", "tag score"),
    *GRAPH_FEATURES,
)


@dataclass(frozen=True)
class Shortlist:
    people: np.ndarray
    features: np.ndarray  # people × FEATURES


@dataclass(frozen=True)
class Network:
    """What is learnt once: tag groups, their graphs, and the pace at which each person answers."""

    tags: pl.Series
    groups: sparse.csr_array  # layers × tags
    layers: list[Layer]
    pace: pl.DataFrame  # `id`, then the mean and spread of the hours between their answers
    dated: bool  # a win is an accepted answer if the source dates those, and otherwise any answer

    @classmethod
    def fit(cls, history: History, seed: int) -> Self:
        dated = "accepted" in history.votes["kind"]
        tags = tag_names(history.questions)
        tagged = tag_features(history.questions, tags)
        groups = tag_groups(tagged, seed)
        knowledge = _counter(_wins(history, dated), tagged, len(history.people)).counts()
        groups = groups[np.flatnonzero(groups @ knowledge.sum(axis=0))]
        layers = [Layer.of(knowledge[:, own], history.people) for own in groups.tolil().rows]
        gaps = pl.col("created").diff().dt.total_seconds() / 3600
        pace = history.answers.group_by("person").agg(mean=gaps.mean(), spread=gaps.std())
        pace = pace.sort("person")
        pace = pace.select(history.people.gather(pace["person"]).alias("id"), "mean", "spread")
        return cls(tags, groups, layers, pace, dated)

    def columns(self, tagged: sparse.csr_array) -> sparse.csr_array:
        """Questions × layers, and a last column that every question is in."""
        everyone = sparse.csr_array(np.ones((tagged.shape[0], 1), np.float32))
        return sparse.hstack([(tagged @ self.groups.T).sign(), everyone], format="csr")


@dataclass(frozen=True)
class Shortlister:
    network: Network
    people: pl.Series
    answerers: np.ndarray  # per answer, oldest first
    answered_at: np.ndarray
    by_text: Search
    by_tags: Search
    answers: Profiles  # counts over the network's columns
    wins: Profiles

    @classmethod
    def fit(cls, history: History, seed: int) -> Self:
        network = Network.fit(history, seed)
        threads = history.answers["question"].to_numpy()
        tagged = tag_features(history.questions, network.tags)
        by_text, by_tags = Search.fit(history.questions.words[threads]), Search.fit(tagged[threads])
        return cls._index(history, network, by_text, by_tags)

    def observe(self, history: History) -> Self:
        return self._index(history, self.network, self.by_text, self.by_tags)

    @classmethod
    def _index(cls, history: History, network: Network, by_text: Search, by_tags: Search) -> Self:
        threads = history.answers["question"].to_numpy()
        tagged = tag_features(history.questions, network.tags)
        columns, people = network.columns(tagged), len(history.people)
        return cls(
            network,
            history.people,
            history.answers["person"].to_numpy(),
            microseconds(history.answers["created"]),
            by_text.over(history.questions.words[threads]),
            by_tags.over(tagged[threads]),
            _counter(history.answers, columns, people),
            _counter(_wins(history, network.dated), columns, people),
        )

    def shortlists(self, questions: Questions) -> Iterator[tuple[Shortlist, np.ndarray]]:
        """For each question, its shortlist and everyone's count of answers at the time."""
        moments = moments_of(questions)
        known = np.searchsorted(self.answered_at, moments)
        tagged = tag_features(questions, self.network.tags)
        columns = self.network.columns(tagged).toarray().astype(np.float64)
        overall = np.zeros_like(columns)
        overall[:, -1] = 1
        layered = columns - overall
        counts = [
            _rows(counter, chosen, moments)
            for chosen in (overall, layered)
            for counter in (self.wins, self.answers)
        ]
        found = self.by_text.hits(questions.words, known), self.by_tags.hits(tagged, known)
        for layers, text, tags, *tallies in zip(layered, *found, *counts, strict=True):
            content = [*self._by_person(*text), *self._by_person(*tags)]
            yield self._shortlist(np.flatnonzero(layers), content, tallies), tallies[1]

    def _by_person(self, answers: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many of the retrieved answers are each person's, and the best score among them."""
        people, best = self.answerers[answers], np.zeros(len(self.people), np.float32)
        np.maximum.at(best, people, scores)
        return np.bincount(people, minlength=len(best)), best

    def _shortlist(
        self, layers: np.ndarray, content: list[np.ndarray], tallies: list[np.ndarray]
    ) -> Shortlist:
        seeds = np.concatenate([leaders(evidence, PER_SOURCE) for evidence in content])
        walks = [self.network.layers[n].explore(self._members[n], seeds) for n in layers]
        people = np.unique(np.concatenate([seeds, *(reached for reached, _ in walks)]))
        people = people[people >= 0]
        people = people[tallies[1][people] > 0]

        graph = np.zeros((len(people), len(GRAPH_FEATURES)), np.float32)
        for number, (_, features) in zip(layers, walks, strict=True):
            places = self._places[number][people]
            inside, own = places >= 0, features[places[places >= 0]]
            graph[inside, :SUMMED] += own[:, :SUMMED]
            graph[inside, SUMMED:] = np.maximum(graph[inside, SUMMED:], own[:, SUMMED:])
        wins, answers, layer_wins, layer_answers = (tally[people] for tally in tallies)
        columns = [
            *(wins, answers, wins / answers),
            *(layer_wins, layer_answers, layer_wins / np.maximum(layer_answers, 1)),
            self._pace[people],
            *(evidence[people] for evidence in content),
            graph,
        ]
        return Shortlist(people, np.column_stack(columns).astype(np.float32))

    @cached_property
    def _members(self) -> list[np.ndarray]:
        """Per layer, each member's row among the people, or -1 if their posts have gone."""
        return [rows_of(layer.members, self.people) for layer in self.network.layers]

    @cached_property
    def _places(self) -> list[np.ndarray]:
        """Per layer, each person's row among the members, or -1."""
        return [rows_of(self.people, layer.members) for layer in self.network.layers]

    @cached_property
    def _pace(self) -> np.ndarray:
        people = self.people.to_frame("id")
        pace = people.join(self.network.pace, on="id", how="left", maintain_order="left")
        return pace.drop("id").to_numpy()


def _wins(history: History, dated: bool) -> pl.DataFrame:
    """The answers that make an expert, each with the time from which it counts as `created`."""
    if not dated:
        return history.answers
    marks = history.votes.filter(kind="accepted").unique(
        "answer", keep="first", maintain_order=True
    )
    return history.answers[marks["answer"].to_numpy()].with_columns(created=marks["at"])


def _counter(answers: pl.DataFrame, columns: sparse.csr_array, people: int) -> Profiles:
    """Profiles whose words are the columns of a matrix over questions."""
    created = microseconds(answers["created"])
    entries = answers.select("person", "question", profile="person", created=created, first=True)
    return Profiles(entries, columns, None, people, single=False)


def _rows(counter: Profiles, chosen: np.ndarray, moments: np.ndarray) -> Iterator[np.ndarray]:
    """Per question, each person's count over the chosen columns."""
    for sums in counter.weighed(lambda counts, *_: counts).sums(sparse.csr_array(chosen), moments):
        yield from sums
