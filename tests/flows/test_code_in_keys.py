"""The cache notices code, and what is stored does not depend on where code lives."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import whoknows
from tests.exports import Desk, train_quickly
from whoknows.tasks import code, text

SCRIPT = """
import json, sys, whoknows
from tests.exports import train_quickly

named = whoknows.load("w").ask("vpn token").experts[0].user_id
stages = train_quickly("desk.csv", "w")["stages"]
print(json.dumps([named, [name for name, state in stages.items() if state == "Completed"]]))
"""


def test_an_edit_reruns_the_stages_that_run_it_and_no_others(tmp_path):
    train_quickly(Desk(tmp_path / "desk.csv").save(), tmp_path / "w")
    package = shutil.copytree(Path(whoknows.__file__).parent, tmp_path / "whoknows")

    def rerun():
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        ran = subprocess.run(
            [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, capture_output=True
        )
        assert ran.returncode == 0, ran.stderr
        named, computed = json.loads(ran.stdout)
        assert named.startswith("vpn-expert")
        return set(computed)

    def append(path, line):
        (package / path).write_text((package / path).read_text() + line)

    append("web/templates/base.html", "<!-- new -->")
    append("web/app.py", "# new\n")
    assert rerun() == set()

    append("text/words.py", "LONGEST_TERM = 6\n")
    (package / "text" / "topics.py").rename(package / "text" / "themes.py")
    for path in package.rglob("*.py"):
        if "text.topics" in path.read_text():
            path.write_text(path.read_text().replace("text.topics", "text.themes"))
    computed = rerun()
    assert {"tokenise", "tfidf", "lda", "router"} <= computed
    assert not computed & {"download", "parse"}


@pytest.mark.parametrize(("stage", "notices"), [(text.lda, True), (text.tokenise, False)])
def test_a_new_version_of_a_library_reruns_the_stages_that_use_it(monkeypatch, stage, notices):
    before, version = code.fingerprint(stage.function), code._version
    monkeypatch.setattr(code, "_version", lambda name: "99" if name == "gensim" else version(name))
    assert (code.fingerprint.__wrapped__(stage.function) != before) == notices


def test_every_library_that_a_stage_may_import_has_a_known_version():
    sources = (path.read_text() for path in code.PACKAGE.rglob("*.py"))
    names = {name.partition(".")[0] for source in sources for name in code._imports(source)}
    installed = {name for name in names if name and importlib.util.find_spec(name)}
    assert {
        name for name in installed - sys.stdlib_module_names if not code._version(name)
    } == set()
