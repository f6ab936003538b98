"""A published model, ready to say who should answer. Commands, HTTP and Python all ask it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.history import History, Questions, rows_of
from whoknows.models.candidates import Candidates
from whoknows.serving.catalogue import Catalogue
from whoknows.serving.opt_outs import OptOuts
from whoknows.serving.published import ROUTER, Published
from whoknows.serving.reasons import Expert, Explainer
from whoknows.serving.requests import MAX_TOP, BadRequest, Question, questions_from
from whoknows.settings import Settings
from whoknows.storage.latest_read import latest_read
from whoknows.storage.releases import Release, read_releases
from whoknows.storage.workspace import DEMO, Home
from whoknows.text.encoder import Encoder
from whoknows.text.tfidf import tfidf
from whoknows.work import blocks, progress

# IGLMS is made to rank questions for a person; across people it mostly follows who answers most.
EXPERTISE = "ql"
UNKNOWN_WORDS = (
    "No word or tag of this question has been seen in the community, so there is no telling "
    "who knows about it. Add detail or tags."
)
NOBODY = "Nobody is left to ask: everyone who has answered here is the asker or has opted out."
_SCORES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Routing:
    """Who should answer one question, best first. `note` says why, when nobody is named."""

    id: str | None
    experts: list[Expert]
    note: str | None = None


@dataclass(frozen=True)
class Suggestion:
    """An open question for one person. `expert` has their chance of answering it, and why."""

    id: str
    title: str
    url: str | None
    created: datetime
    tags: list[str]
    expert: Expert


class Advisor:
    """It keeps to one release. Opt-outs and withdrawn posts are looked for on every call."""

    def __init__(self, home: Home, release: Release | None = None) -> None:
        self.home = home
        # Taken first, so that a change is never missed.
        self._stamps = _stamp(home.releases_file), _stamp(home.latest_read_file)
        release = release or read_releases(home).current
        if release is None or not release.artifacts:
            raise WhoknowsError(f"{home.name} has no model yet. Train one with `whoknows run`.")
        self.release: Release = release
        self.published = Published(home, release, latest_read(home))
        self._successor: Advisor | None = None
        self._looked_at = self._stamps[1]

    def is_current(self) -> bool:
        """False once a run, a refresh or a rollback has changed what is published or shown."""
        return self._stamps == (_stamp(self.home.releases_file), _stamp(self.home.latest_read_file))

    def successor(self) -> "Advisor | None":
        """If the source has since withdrawn something shown here: this model on the latest read."""
        if (stamp := _stamp(self.home.latest_read_file)) != self._looked_at:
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

        An asker who has answered here may also be given by name.
        """
        if isinstance(asker_id, str) and (row := self._row_of(asker_id)) is not None:
            asker_id = self.catalogue.people["id"][row]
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
        else:
            table = questions_from(questions)
        routings = []
        for rows in progress(blocks(table.height, 2000), "Routing"):
            routings += self.rank(self.encoder.encode(table[rows]), top=top, model=model)
        return routings

    def rank(self, questions: Questions, *, top: int = 5, model: str = ROUTER) -> list[Routing]:
        """`route` for questions that are already encoded."""
        _check_top(top)
        if newer := self.successor():
            return newer.rank(questions, top=top, model=model)
        people, scores = self._top(model, questions, top)
        routings = []
        for row, (id_, vector) in enumerate(
            zip(questions.table["id"], self._vectors(questions), strict=True)
        ):
            named = people[row] >= 0
            if vector is None or not named.any():
                routings.append(Routing(id_, [], UNKNOWN_WORDS if vector is None else NOBODY))
                continue
            best = people[row, named], scores[row, named]
            routings.append(Routing(id_, self.explainer.experts(vector, *best, model == ROUTER)))
        return routings

    def suggest(self, person: str, *, top: int = 5, days: float | None = None) -> list[Suggestion]:
        """The open questions that this person, given by id or name, is likeliest to answer."""
        _check_top(top)
        if newer := self.successor():
            return newer.suggest(person, top=top, days=days)
        row = self.find_person(person)
        rows = self.open_rows(days)
        askers = self.catalogue.questions["asker_id"].gather(rows)
        rows = rows[askers.ne_missing(self.catalogue.people["id"][row]).to_numpy()]
        questions = self.history.questions[rows]
        chances = np.zeros(len(rows), np.float32)
        for block, scores in self.scores(ROUTER, questions):
            chances[block] = scores[:, row]
        best = np.argsort(-chances, kind="stable")
        best = best[np.diff(questions.words.indptr)[best] > 0][:top]
        shown = self.catalogue.questions[rows[best]].select("id", "title", "url", "created", "tags")
        return [
            Suggestion(
                *facts, *self.explainer.experts(vector, np.array([row]), chances[[at]], True)
            )
            for at, facts, vector in zip(
                best, shown.rows(), self._vectors(questions[best]), strict=True
            )
            if vector is not None
        ]

    def open_rows(self, days: float | None = None) -> np.ndarray:
        """Rows of the catalogue's open questions, oldest first."""
        return self.catalogue.open_rows(self.settings.digest.open_days if days is None else days)

    def find_person(self, person: str) -> int:
        """The catalogue's row for an id, or else for a name in any letter case."""
        if (row := self._row_of(person := str(person))) is not None:
            return row
        holds_it = pl.col("name").str.to_lowercase().str.contains(person.lower(), literal=True)
        near = _offered(self.catalogue.people.filter(self.allowed(), holds_it))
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
        for block in blocks(len(questions), max(1, _SCORES_AT_ONCE // len(self.catalogue.people))):
            yield block, self.model(model).score(questions[block])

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

    def _row_of(self, person: str) -> int | None:
        """Someone who has opted out is not found."""
        people, wanted = self.catalogue.people.with_row_index("row"), person.strip()
        found = people.filter(id=wanted)
        if found.is_empty():
            found = people.filter(pl.col("name").str.to_lowercase() == wanted.lower())
        found = found.filter(self.allowed()[found["row"].to_numpy()])
        if found.height > 1:
            raise BadRequest(
                f"{found.height} people are called {wanted!r}. Give the id of {_offered(found)}."
            )
        return found["row"][0] if found.height else None

    def _top(self, model: str, questions: Questions, count: int) -> tuple[np.ndarray, np.ndarray]:
        allowed = self.allowed()
        if model == ROUTER:
            return self.model(ROUTER).top(questions, count, allowed)
        askers = rows_of(questions.table["asker_id"], self.catalogue.people["id"])
        people, best = [], []
        for block, scores in self.scores(model, questions):
            leaders, their_scores = Candidates(askers[block], allowed=allowed).best(scores, count)
            people.append(leaders)
            best.append(their_scores)
        return np.concatenate(people), np.concatenate(best)

    def _vectors(self, questions: Questions) -> Iterator[np.ndarray | None]:
        """Each question's tf-idf as a dense vector, or None if it has no known word."""
        vectors = tfidf(questions.words, self.encoder.vocabulary.idf)
        for start, stop in zip(vectors.indptr, vectors.indptr[1:], strict=False):
            vector = np.zeros(vectors.shape[1], np.float32)
            vector[vectors.indices[start:stop]] = vectors.data[start:stop]
            yield vector if stop > start else None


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
