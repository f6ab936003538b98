"""A published model, ready to say who should answer. Commands, HTTP and Python all ask it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.history import History, Questions
from whoknows.serving.catalogue import Catalogue
from whoknows.serving.names import folded
from whoknows.serving.open_questions import open_rows
from whoknows.serving.opt_outs import OptOuts
from whoknows.serving.published import ROUTER, Published
from whoknows.serving.ranking import EXPERTISE, Ranking, scores_in_blocks
from whoknows.serving.reasons import LEAST_CHANCE, LEAST_CHANCE_WITHOUT_EVIDENCE, Expert, Explainer
from whoknows.serving.requests import MAX_TOP, BadRequest, Question, checked
from whoknows.serving.routing import Routing, Suggestion
from whoknows.settings import Settings
from whoknows.settings.loading import load_settings
from whoknows.settings.open import OpenSettings
from whoknows.storage.latest_read import latest_read
from whoknows.storage.releases import Release, read_releases
from whoknows.storage.workspace import DEMO, Home
from whoknows.text.encoder import Encoder
from whoknows.work import blocks, progress

_QUESTIONS_AT_ONCE = 10_000


class Advisor:
    """It keeps to one release. Opt-outs and withdrawn posts are looked for on every call."""

    def __init__(self, home: Home, release: Release | None = None) -> None:
        self.home = home
        # Taken first, so that a change is never missed.
        self._watched = home.releases_file, home.latest_read_file
        self._stamps = [*map(_stamp, self._watched)]
        release = release or read_releases(home).current
        if release is None or not release.artifacts:
            raise WhoknowsError(f"{home.name} has no model yet. Train one with `whoknows run`.")
        self.release: Release = release
        self.published = Published(home, release, latest_read(home))
        self._successor: Advisor | None = None
        self._looked_at = self._stamps[1]

    def is_current(self) -> bool:
        """False once a run, a refresh or a rollback has changed what is published or shown."""
        return self._stamps == [*map(_stamp, self._watched)]

    def successor(self) -> "Advisor | None":
        """If the source has since withdrawn something shown here: this model on the latest read."""
        if (stamp := _stamp(self._watched[1])) != self._looked_at:
            read, shown = latest_read(self.home), self.published.read
            if read and (not shown or read.withdrawals != shown.withdrawals):
                self._successor = Advisor(self.home, self.release)
            self._looked_at = stamp
        return self._successor

    @property
    def synthetic(self) -> bool:
        return self.home.name == DEMO

    def ask(
        self,
        title: str,
        body: str | None = None,
        *,
        tags: Sequence[str] = (),
        asker_id: str | None = None,
        created: datetime | str | None = None,
        top: int = 5,
        model: str = ROUTER,
        expertise_only: bool = False,
    ) -> Routing:
        """Who should answer, and why. `expertise_only` ignores whether people are still around.

        The asker may be given by id, handle or name.
        """
        question = dict(title=title, body=body, tags=tags, asker_id=asker_id, created=created)  # noqa: C408
        if expertise_only and model == ROUTER:
            model = EXPERTISE
        return self.route([question], top=top, model=model)[0]

    def route(
        self,
        questions: str | Path | pl.DataFrame | Iterable[Mapping[str, Any] | Question],
        *,
        top: int = 5,
        model: str = ROUTER,
    ) -> list[Routing]:
        """`ask` for many questions: a file, a frame or dicts, with an `id` each if you like."""
        if isinstance(questions, str | Path):
            from whoknows.sources.question_file import read_questions  # slow to import

            table = read_questions(Path(questions), self.settings.source)
            asked = table.select(*Question.model_fields).to_dicts()
        else:
            asked = checked(questions)
        _check_top(top)
        advisor, routings = self.successor() or self, []
        for rows in progress(blocks(len(asked), _QUESTIONS_AT_ONCE), "Routing"):
            ranking = Ranking(advisor.published, model, top, advisor.allowed())
            routings += ranking.of_new(asked[rows])
        return routings

    def rank_open(self, rows: np.ndarray, *, top: int = 5) -> list[Routing]:
        """Whom to ask about these rows of the catalogue. Not those who have replied already."""
        _check_top(top)
        return Ranking(self.published, ROUTER, top, self.allowed()).of_rows(rows)

    def explain(self, rows: np.ndarray, people: np.ndarray, chances: np.ndarray) -> list[Expert]:
        """For pairs of a question and a person, as rows of the catalogue: why that person."""
        pairs = zip(rows.tolist(), people.tolist(), chances.tolist(), strict=True)
        return [
            self.explainer.expert(self.explainer.evidence_for(row), person, chance, True)
            for row, person, chance in pairs
        ]

    def knowing(self, rows: np.ndarray) -> np.ndarray:
        """Those questions × people: whether `explain` would give `knowledge` as the basis."""
        return self.explainer.knowing(rows)

    def suggest(
        self,
        person: str,
        *,
        top: int = 5,
        days: float | None = None,
        settings: OpenSettings | None = None,
    ) -> list[Suggestion]:
        """The open questions that this person has a real chance of answering, likeliest first."""
        _check_top(top)
        if newer := self.successor():
            return newer.suggest(person, top=top, days=days, settings=settings)
        row, catalogue = self.find_person(person), self.catalogue
        rows = self.open_rows(days, settings)
        askers = catalogue.texts["asker_id"].gather(rows)
        rows = rows[askers.ne_missing(catalogue.people["id"][row]).to_numpy()]
        rows = np.setdiff1d(rows, catalogue.answers["question"][catalogue.answers_of(row)])
        questions = self.history.questions[rows]
        chances = np.zeros(len(rows), np.float32)
        for block, scores in self.scores(ROUTER, questions):
            chances[block] = scores[:, row]
        is_real = chances >= LEAST_CHANCE_WITHOUT_EVIDENCE
        doubtful = np.flatnonzero(~is_real & (chances >= LEAST_CHANCE))
        is_real[doubtful] = self.knowing(rows[doubtful])[:, row]
        best = np.argsort(-chances, kind="stable")
        best = best[(is_real & (np.diff(questions.words.indptr) > 0))[best]][:top]
        experts = self.explain(rows[best], np.full(len(best), row), chances[best])
        shown = catalogue.texts[rows[best]].select(
            "id", "title", "url", "created", "tags", "excerpt"
        )
        return [
            Suggestion(**facts, expert=e)
            for facts, e in zip(shown.to_dicts(), experts, strict=True)
        ]

    def open_rows(
        self,
        days: float | None = None,
        settings: OpenSettings | None = None,
        now: datetime | None = None,
    ) -> np.ndarray:
        """Rows of the catalogue's open questions, oldest first, at the newest post or `now`.

        Without `settings`, those in `whoknows.toml` hold.
        """
        catalogue = self.catalogue
        days = self.settings.digest.open_days if days is None else days
        settings = settings or load_settings(self.home.workspace.root).open
        # A source in another time zone may be ahead of the clock, and its answers still count.
        return open_rows(catalogue, days, settings, now and max(now, catalogue.newest))

    def asker_names(self, rows: np.ndarray) -> list[str | None]:
        """Who asked these questions. None for someone unknown, or who has opted out."""
        texts = self.catalogue.texts[rows]
        askers = texts.select(id="asker_id", name="asker", handle="asker_handle")
        askers = askers.drop_nulls("id").unique()
        names = dict(askers.filter(~OptOuts(self.home, askers).mask()).select("id", "name").rows())
        return [names.get(id_) for id_ in texts["asker_id"]]

    def find_person(self, person: str) -> int:
        """The catalogue's row for an id, a handle or a name. One who has opted out is not found."""
        people, allowed, person = self.catalogue.people, self.allowed(), str(person)
        found = [row for row in self.catalogue.finder.closest(person) if allowed[row]]
        if len(found) == 1:
            return found[0]
        if found:
            raise BadRequest(
                f"{len(found)} people are called {person.strip()!r}. "
                f"Give the id of {_offered(people[found])}."
            )
        wanted = folded(person)
        holds_it = np.array([wanted in folded(name) for name in people["name"]])
        near = _offered(people.filter(allowed & holds_it))
        raise BadRequest(
            f"Nobody with the id or name {person!r} has answered in {self.home.name}, or they have "
            f"opted out. {f'Did you mean {near}?' if near else 'Check the spelling.'}"
        )

    def allowed(self) -> np.ndarray:
        """Per person in the catalogue, false if they have opted out."""
        if not self.home.state.is_dir():  # and the opt-outs with it
            raise WhoknowsError(f"{self.home.state} is gone. Load the workspace again.")
        return ~self._opt_outs.mask()

    @cached_property
    def _opt_outs(self) -> OptOuts:
        return OptOuts(self.home, self.catalogue.people)

    def scores(self, model: str, questions: Questions) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of questions, each with its scores for all people."""
        return scores_in_blocks(self.published, model, questions)

    def model(self, name: str) -> Any:
        return self.published.model(name)

    @property
    def settings(self) -> Settings:
        return self.published.settings

    @property
    def encoder(self) -> Encoder:
        return self.published.encoder

    @property
    def catalogue(self) -> Catalogue:
        return self.published.catalogue

    @property
    def history(self) -> History:
        return self.published.history

    @property
    def explainer(self) -> Explainer:
        return self.published.explainer


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns
    return None


def _offered(people: pl.DataFrame) -> str:
    """The few who have answered most, told apart."""
    busiest = people.sort("answers", descending=True, maintain_order=True).head(5)
    return " or ".join(
        f"{name} (id {id_}, last active {active:%Y-%m-%d})"
        for name, id_, active in busiest.select("name", "id", "last_active").rows()
    )


def _check_top(top: int) -> None:
    if top not in range(1, MAX_TOP + 1):
        raise BadRequest(f"top is {top!r}. Give a number from 1 to {MAX_TOP}.")
