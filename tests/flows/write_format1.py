"""Writes format1.zip, a small workspace in format 1. Run it from a checkout of commit 596b1c5:

    PYTHONPATH=. .venv/bin/python PATH/TO/write_format1.py PATH/TO/format1.zip

It holds a made-up forum's fetched history, two models, preferences, and who was asked.
"""

import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

import whoknows
from tests.digest.services import Hooks
from tests.servers.discourse import Discourse
from whoknows import cli
from whoknows.sources import http

START, HOUR = 1_700_000_000, 3600
SUBJECTS = {"kiln": "cone shelf element", "glaze": "crawl sieve gloss", "wheel": "pedal bat belt"}


def post(forum, numbers):
    for number in numbers:
        rng, subject = random.Random(number), list(SUBJECTS)[number % 3]
        title = f"{subject} {' '.join(rng.sample(SUBJECTS[subject].split(), 2))} {number}"
        forum.ask(number, START + number * HOUR, 50 + number % 7, title=title, tags=[subject])
        if number % 10:
            expert = 10 * (1 + number % 3) + rng.randrange(3)
            forum.reply(number, 1000 + number, START + number * HOUR + 600, expert, cooked=title)


def main(archive):
    http.clock.sleep = lambda seconds: None
    os.chdir(tempfile.mkdtemp())
    with Discourse(port=18_431) as forum, Hooks() as hooks:
        run = ["run", forum.url, "--community", "pottery", "--set", "lda.topics=3"]
        for numbers in (range(1, 61), range(61, 91)):
            post(forum, numbers)
            cli.main([*run, "--set", "iglms.imputation=damped"])
        os.environ["HOOK"] = hooks.address("/pottery")
        Path("workspace/state/pottery/preferences.toml").write_text(
            'send_to = "$HOOK"\nopt_out = ["10"]\n'
        )
        cli.main(["digest", "--send"])
    named = [expert.user_id for expert in whoknows.load().ask("glaze crawl", top=3).experts]
    Path("workspace/named.json").write_text(json.dumps(named))
    for folder in Path("workspace/artifacts").iterdir():  # the rest is a cache of experiments
        if folder.name.split("-")[0] not in (
            "parse",
            "skills",
            "encode",
            "fit",
            "refit",
            "catalogue",
        ):
            shutil.rmtree(folder)
    shutil.make_archive(str(archive.with_suffix("")), "zip", "workspace")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
