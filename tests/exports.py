"""A small help desk whose export a test can change, and quick ways to train on it."""

import random
from datetime import UTC, datetime, timedelta

import polars as pl

from tests.communities import train
from whoknows.settings import Settings

QUICK = Settings(lda={"topics": 3, "passes": 2}, iglms={"strength": 10, "rounds": 0})
IT = {"printer": "toner tray jam", "laptop": "battery dock screen", "vpn": "token tunnel drop"}
HR = {"salary": "raise bonus slip", "leave": "sick parental days", "visa": "permit sponsor form"}


class Desk:
    """Each title ends in a mark of its own, such as `ref17x`. One question in five is open."""

    def __init__(self, path, subjects=IT, questions=60):
        self.path, self.subjects, self.rows, self.made = path, subjects, {}, 0
        self.start = datetime.now(UTC) - timedelta(days=10)
        self.add(questions)

    def add(self, count):
        for number in range(self.made, self.made + count):
            rng, subject = random.Random(number), list(self.subjects)[number % 3]
            words = " ".join(rng.sample(self.subjects[subject].split(), 2))
            self.rows[number] = {
                "id": number,
                "title": f"{subject} {words} ref{number}x",
                "tags": subject,
                "asker": f"asker{number % 7}",
                "created": (self.start + timedelta(hours=number)).strftime("%Y-%m-%d %H:%M:%S"),
                "answerer": f"{subject}-expert{rng.randrange(2)}" if number % 5 else None,
                "answer": f"Check the {words}." if number % 5 else None,
                "private": False,
            }
        self.made += count

    def titles(self):
        return {row["title"] for row in self.rows.values() if not row["private"]}

    def save(self, path=None):
        path = path or self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(list(self.rows.values()), infer_schema_length=None).write_csv(path)
        return path

    def keep(self, count):
        """Delete all but the newest."""
        self.rows = dict(list(self.rows.items())[-count:])
        return self.save()


def train_quickly(source, workspace, **parameters):
    return train(source, workspace, QUICK, evaluate=False, **parameters)
