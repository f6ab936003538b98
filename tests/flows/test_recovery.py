import json
import signal
import subprocess
import sys

import whoknows
from tests.communities import train

# The command, killed in the first stage that it has to write and that has not had a kill yet,
# when the data is written but the manifest is not.
KILLED_IN_EVERY_STAGE = """
import os, pathlib, signal, sys
from whoknows import cli

marks, move = pathlib.Path(sys.argv[1]), pathlib.Path.replace

def move_or_die(self, target):
    mark = marks / target.parent.name
    if target.parents[1].name == "artifacts" and target.suffix == ".json" and\
        not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return move(self, target)

pathlib.Path.replace = move_or_die
cli.main(sys.argv[2:])
"""
NINE = "download parse tokenise tfidf lda split graph train evaluate"


def run_arguments(source, workspace):
    return ["run", source, "--workspace", workspace, "--set", "lda.topics=16", "--json"]


def test_a_kill_in_any_stage_loses_nothing(source, own_workspace, tmp_path):
    clean = train(source, own_workspace)["results"]
    answer = whoknows.load(own_workspace).ask("sourdough starter")
    served = set(whoknows.load(own_workspace).release.artifacts.values())
    for manifest in own_workspace.glob("artifacts/*/*.json"):
        if (
            manifest.with_suffix("").relative_to(own_workspace / "artifacts").as_posix()
            not in served
        ):
            manifest.unlink()
    (marks := tmp_path / "marks").mkdir()
    # All stages publish through one piece of code, so the papers' nine stand for the rest.
    keys = sorted(folder.name for folder in (own_workspace / "artifacts").iterdir())
    for stage in {key.partition("-")[0] for key in keys}:
        of_stage = [key for key in keys if key.startswith(f"{stage}-")]
        for key in of_stage[stage in NINE.split() :]:
            (marks / key).touch()

    script = [sys.executable, "-c", KILLED_IN_EVERY_STAGE, marks]
    kills = 0
    while (
        run := subprocess.run([*script, *run_arguments(source, own_workspace)], capture_output=True)
    ).returncode:
        assert run.returncode == -signal.SIGKILL, run.stderr
        assert whoknows.load(own_workspace).ask("sourdough starter") == answer
        kills += 1
    assert kills == 9
    assert json.loads(run.stdout)["results"] == clean
    assert not list(own_workspace.glob("artifacts/*/.*.json.*"))


def test_two_runs_at_once_share_the_work(source, own_workspace, tmp_path):
    command = [sys.executable, "-m", "whoknows", *run_arguments(source, tmp_path / "both")]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(run.communicate()[0]) for run in runs)
    assert first["results"] == second["results"] == train(source, own_workspace)["results"]
    for stage in NINE.split():
        assert {first["stages"][stage], second["stages"][stage]} == {"Completed", "Cached"}


def test_a_stage_gives_the_same_bytes_when_it_is_the_first_of_its_process(source, own_workspace):
    command = [sys.executable, "-m", "whoknows", *run_arguments(source, own_workspace)]
    run = subprocess.run([*command, "--force", "skills"], capture_output=True, check=True)
    stages = json.loads(run.stdout)["stages"]
    assert [name for name, state in stages.items() if state != "Cached"] == ["skills"]
