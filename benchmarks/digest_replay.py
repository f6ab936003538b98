"""Digests over a community's real history, each planned from what was known at the time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from benchmarks.harness import real, tokenised
from whoknows.digest.limits import Limits
from whoknows.digest.planning import plan
from whoknows.digest.volunteers import Volunteers
from whoknows.evaluation.replay import cut_of
from whoknows.flows.reading import encode
from whoknows.history import History
from whoknows.models.router.model import Router
from whoknows.serving.catalogue import Catalogue
from whoknows.serving.open_questions import open_rows
from whoknows.serving.reasons import Explainer
from whoknows.settings import Settings
from whoknows.storage.asked import ASKS, DRAWS, tags_checksum
from whoknows.tasks import serving

# To save time, a question is scored again only once its wait has grown by this factor. A real
# digest scores it afresh, and so knows a little more.
RESCORE = 1.25


@dataclass
class Replay:
    """The router is fitted on the posts before `cut`, and takes in later ones as they come."""

    catalogue: Catalogue
    history: History
    router: Router
    cut: datetime
    _now: datetime = field(init=False)
    _explained: date | None = None
    _explainer: Explainer = field(init=False)
    _scored: dict[int, tuple[datetime, np.ndarray]] = field(default_factory=dict)
    _knowing: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str) -> "Replay":
        settings = Settings()
        with tokenised(real(name), settings) as (run, posts):
            past = encode(run, posts, for_replay=True)
            shown = run(serving.catalogue, posts.tables, past.history, past.encoder)
            catalogue = run.result(shown).load(Catalogue)
            history = run.result(past.history).load(History)
        cut = cut_of(catalogue.texts["created"], settings)
        router = Router.fit(history.before(cut), settings).observe(history)
        return cls(catalogue, history, router, cut)

    def run(
        self, start: datetime, days: int, every: timedelta, settings: Settings
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The requests and the draws. Everyone has an address, and nobody replies to a request."""
        everyone, asks = np.ones(self.catalogue.people.height, bool), ASKS.to_frame()
        draws, self._scored, self._knowing = DRAWS.to_frame(), {}, {}
        for step in range(1, timedelta(days=days) // every + 1):
            now = self._now = start + step * every
            known = self.as_of(now)
            rows = open_rows(known, settings.digest.open_days, settings.open, now)
            limits = Limits(known, rows, Volunteers(~everyone), asks, settings.digest, now, now)
            pairs, drawn = plan(limits, self, everyone, draws, settings.seed)
            draws = pl.concat([draws, drawn], rechunk=True)
            if pairs.height:
                asks = pl.concat([asks, self._as_asks(pairs)], how="diagonal", rechunk=True)
        return asks, draws

    def as_of(self, now: datetime) -> Catalogue:
        def before(frame: pl.DataFrame) -> pl.DataFrame:
            return frame.head(frame["created"].search_sorted(now, "left"))

        whole, texts = self.catalogue, before(self.catalogue.texts)
        posts = {"answers": before(whole.answers), "replies": before(whole.replies)}
        return replace(
            whole, texts=texts, states=whole.states.head(len(texts)), newest=now, **posts
        )

    def chances(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        now, scored = self._now, self._scored
        stale = np.array([row for row in rows if row not in scored or scored[row][0] <= now], int)
        if len(stale):
            scores = self.router.score(self.history.questions[stale].known_at(now))
            asked = self.catalogue.texts["created"].gather(stale)
            for row, created, its in zip(stale, asked, scores, strict=True):
                scored[row] = created + RESCORE * (now - created), its
        yield np.stack([scored[row][1] for row in rows])

    def knowing(self, rows: np.ndarray) -> np.ndarray:
        """From the answers up to the day on which a question was first due."""
        if new := [row for row in rows if row not in self._knowing]:
            if self._explained != self._now.date():
                known = replace(self.catalogue, answers=self.as_of(self._now).answers)
                self._explained, self._explainer = self._now.date(), Explainer(known)
            self._knowing |= zip(new, self._explainer.knowing(np.array(new)), strict=True)
        return np.stack([self._knowing[row] for row in rows])

    def _as_asks(self, pairs: pl.DataFrame) -> pl.DataFrame:
        questions = self.catalogue.texts.select("id", "tags")[pairs["question"]]
        return pairs.select(
            user_id=self.catalogue.people["id"].gather(pairs["person"]),
            question_id=questions["id"],
            tags=pl.Series(map(tags_checksum, questions["tags"].to_list())),
            chance="chance",
            at=pl.lit(self._now, ASKS["at"]),
        )
