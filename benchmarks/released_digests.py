"""The requests of the released version under its defaults: its own router, and hourly digests.

`benchmarks.digests` runs this file with that version's Python, so the imports are its modules.
The arguments are a source, the first moment, the number of days and a Parquet file to write.
"""

import sys
import tempfile
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from whoknows.digest.preferences import Preferences
from whoknows.digest.roster import Roster
from whoknows.digest.situation import Situation
from whoknows.routing.catalogue import Catalogue
from whoknows.routing.router import Router

from whoknows.digest.planning import plan
from whoknows.evaluation.replay import cut_of
from whoknows.flows.reading import encode, read_posts
from whoknows.flows.run import Run
from whoknows.settings import Settings
from whoknows.storage.asked import ASKS
from whoknows.storage.workspace import Workspace
from whoknows.tasks import routing
from whoknows.tasks.sources import Origin


def requests(source: str, start: datetime, days: int) -> pl.DataFrame:
    settings = Settings()
    with tempfile.TemporaryDirectory() as folder:
        origin = Origin.of(source, Workspace.at(folder), None, settings)
        run = Run(origin.home, settings)
        posts = read_posts(run, origin)
        past = encode(run, posts, for_replay=True)
        catalogue = run(routing.catalogue, posts.tables, past.history, past.encoder).load()
        history = past.history.load()
    created = catalogue.questions["created"]
    router = Router.fit(history.before(cut_of(created, settings)), settings).observe(history)
    first = start - timedelta(days=settings.digest.open_days)
    rows = created.is_between(first, start + timedelta(days=days)).arg_true().to_numpy()
    scores = router.score(history.questions[rows].known_at(pl.col("created")))
    roster, asks = Roster.of(Preferences(), catalogue.people), ASKS.to_frame()
    for hours in range(1, 24 * days + 1):
        now = start + timedelta(hours=hours)
        situation = Situation(as_of(catalogue, now), roster, asks, settings.digest, now)
        pairs = plan(situation, lambda wanted: iter([scores[np.searchsorted(rows, wanted)]]))
        asks = situation.after(pairs).asks
    return asks.select("user_id", "question_id", "at")


def as_of(whole: Catalogue, now: datetime) -> Catalogue:
    answers = whole.answers.filter(pl.col("created") < now)
    asked = whole.questions.filter(pl.col("created") < now)
    answered = np.bincount(answers["question"], minlength=asked.height) > 0
    latest = answers.group_by("person").agg(last_answer=pl.col("created").max())
    people = whole.people.select("id", "name", person=pl.int_range(pl.len(), dtype=pl.Int32))
    return replace(
        whole,
        questions=asked.with_columns(open=pl.Series(~answered)),
        people=people.join(latest, on="person", how="left", maintain_order="left"),
        answers=answers,
        newest=now,
    )


if __name__ == "__main__":
    source, start, days, path = sys.argv[1:]
    requests(source, datetime.fromisoformat(start), int(days)).write_parquet(path)
