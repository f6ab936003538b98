"""Evidence and announcements, against model-labelled samples. See docs/reasons.md.

python -m benchmarks.evidence           # the figures
python -m benchmarks.evidence --pairs   # also the pairs that a change has left without a label
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import whoknows
from benchmarks.harness import Row, real, table
from whoknows.flows.launch import launch
from whoknows.serving.advisor import Advisor
from whoknows.settings import Settings
from whoknows.storage.tables import Tables

SITES = {
    "beer": "beer.stackexchange.com.7z",
    "devops": "devops-2020.7z",
    "urho3d": "discourse-urho3d.tar.xz",
    "slicer": "slicer-2026",
}
LABELS = Path(__file__).with_name("labels")
SAMPLE = slice(300, 900)  # of a site's shuffled odd rows; the rules were tuned on the others
PAIRS = 200


def named(advisor: Advisor, site: str) -> Iterator[dict[str, object]]:
    """A row for each person named for a sampled question, every other one by its title alone."""
    tables = advisor.home.workspace.artifacts.named(advisor.published.read.tables).load(Tables)
    posts, rng = tables.table("questions"), np.random.default_rng(0)
    rows = (~advisor.catalogue.states["announcement"] & (posts["title"] != "")).arg_true()
    rows = rng.permutation(rows.filter(rows % 2 == 1))[SAMPLE]
    for number, post in enumerate(posts[rows].to_dicts()):
        asked = post | {"created": None} if number % 2 else {"title": post["title"]}
        for expert in advisor.route([asked])[0].experts:
            why = [reason for reason in expert.why if reason.question_id != post["id"]]
            like = next((reason for reason in why if reason.kind == "answered"), None)
            yield {
                "site": site,
                "question": post["id"],
                "title": post["title"],
                "cited": like and like.question_id,
                "cited_title": like and like.title,
                "record": next((reason.text for reason in why if reason.kind == "subject"), None),
                "lot": rng.random(),
            }


def pairs_of(people: pl.DataFrame) -> pl.DataFrame:
    """For the first questions that have any: what was cited first for one of their people."""
    citing = people.drop_nulls("cited").filter(
        pl.col("lot") == pl.col("lot").min().over("question", "site")
    )
    in_turns = citing.sort(pl.int_range(pl.len()).over("site"), maintain_order=True)
    return in_turns.head(PAIRS)


def labels(name: str) -> pl.DataFrame:
    return pl.read_csv(LABELS / f"{name}.csv", infer_schema=False)


def share(what: str, hits: pl.Series, target: str = "", met: bool | None = None) -> Row:
    return Row(what, f"{hits.mean():.0%} ({hits.sum():,} of {len(hits):,})", target, met)


def announcement_rows(advisors: dict[str, Advisor]) -> list[Row]:
    judged = pl.concat(
        advisor.catalogue.questions.select("id", "announcement", forum=pl.lit(site))
        for site, advisor in advisors.items()
    ).join(labels("threads"), on=["forum", "id"])
    kept_out, lost = (judged.filter(label=x)["announcement"] for x in ("announcement", "question"))
    return [
        share("Announcements that stay out", kept_out, "80%", kept_out.mean() >= 0.8),
        share("Real questions that stay out", lost, "under 3%", lost.mean() < 0.03),
    ]


def evidence_rows(people: pl.DataFrame, pairs: pl.DataFrame) -> list[Row]:
    right = pairs["on_subject"].drop_nulls() == "yes"
    # A change to the router names other people, and so brings pairs that have no label yet.
    met = right.mean() >= 0.9 if len(right) >= 0.75 * PAIRS else None
    rows = [
        share("Cited questions on the subject, of the pairs that have a label", right, "90%", met)
    ]
    knows = pl.col("cited").is_not_null() | pl.col("record").is_not_null()
    for (site,), theirs in people.with_columns(knows=knows).group_by("site", maintain_order=True):
        questions = theirs.group_by("question").agg(pl.col("knows").any())
        rows += [
            share(f"People named with a like question, {site}", theirs["cited"].is_not_null()),
            share(f"People named with any evidence, {site}", theirs["knows"]),
            share(f"Questions for which one of five has evidence, {site}", questions["knows"]),
        ]
    return rows


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for site, name in SITES.items():
            launch("pipeline", str(real(name)), folder, site, Settings(), evaluate=False)
        advisors = {site: whoknows.load(folder, site) for site in SITES}
        rows = [row for site, advisor in advisors.items() for row in named(advisor, site)]
        people = pl.DataFrame(rows, infer_schema_length=None)
        pair = ["site", "question", "cited"]
        pairs = pairs_of(people).join(labels("pairs"), on=pair, how="left")
        if "--pairs" in sys.argv:
            print(
                pairs.filter(pl.col("on_subject").is_null())
                .select(*pair, "title", "cited_title")
                .write_csv()
            )
        return announcement_rows(advisors) + evidence_rows(people, pairs)


if __name__ == "__main__":
    print(table(measure()))
