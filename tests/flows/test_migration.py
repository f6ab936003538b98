"""A workspace that the released commit wrote, opened with its source gone."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import whoknows
from whoknows.settings.operations import OperationsSettings
from whoknows.storage.asked import Record
from whoknows.storage.cleanup import clean_up
from whoknows.storage.fetched import stored_batches
from whoknows.storage.workspace import FORMAT, Workspace

KILLED_AT = """
import os, pathlib, signal, sys
import whoknows

move = pathlib.Path.replace

def move_or_die(self, target):
    if target.name == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)
    return move(self, target)

pathlib.Path.replace = move_or_die
whoknows.load(sys.argv[2])
"""


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), tmp_path / "old")
    return tmp_path / "old"


def line(folder):
    stored = json.loads((folder / "state" / "pottery" / "releases.json").read_text())
    return [
        (one["id"], one["trained"], one["results"], one["data"]["questions"])
        for one in stored["line"]
    ]


def assert_answers_as_before(folder):
    advisor = whoknows.load(folder)
    experts = advisor.ask("glaze crawl", top=3).experts
    assert {one.user_id for one in experts} == set(json.loads((folder / "named.json").read_text()))
    assert experts[0].basis == "knowledge"
    assert "10" not in [one.user_id for one in advisor.ask("kiln shelf", top=9).experts]


def test_it_opens_whole(old, command):
    models, state = line(old), old / "state" / "pottery"
    preferences = (state / "preferences.toml").read_bytes()
    assert_answers_as_before(old)
    assert Workspace.at(old).format() == FORMAT and line(old) == models
    home = Workspace.at(old).pick(None)
    assert home.preferences_file.read_bytes() == preferences
    assert set(Record(home).asks()["question_id"]) == {str(n) for n in range(10, 91, 10)}
    assert sum(batch.questions.height for batch in stored_batches(home.fetched)) == 90
    assert command("status", "--workspace", old).code == 0

    clean_up(home.workspace, OperationsSettings())
    assert not list(old.glob("artifacts/*/*/manifest.json"))
    assert command("rollback", "--workspace", old).code == 0
    assert whoknows.load(old).release.data["questions"] == 60
    assert_answers_as_before(old)


@pytest.mark.parametrize("gone", ["the earlier", "all"])
def test_models_whose_tables_were_cleaned_up_are_refitted_from_what_is_left(old, gone):
    models = line(old)
    stored = json.loads((old / "state" / "pottery" / "releases.json").read_text())["line"]
    for release in stored if gone == "all" else stored[:1]:
        shutil.rmtree(next(old.glob(f"artifacts/parse-*/{release['tables']}")))
    assert_answers_as_before(old)
    assert line(old) == models and len(whoknows.load(old).open_rows()) == 9


@pytest.mark.parametrize("moment", ["releases.json", "workspace.json"])
def test_a_kill_in_the_middle_loses_nothing(old, moment):
    models, before = line(old), {path: path.read_bytes() for path in old.glob("artifacts/*/*/*")}
    killed = subprocess.run([sys.executable, "-c", KILLED_AT, moment, old], capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    clean_up(Workspace.at(old), OperationsSettings())
    assert all(path.read_bytes() == content for path, content in before.items())
    assert_answers_as_before(old)
    assert line(old) == models
