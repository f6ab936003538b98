"""Every attempt is recorded, and `status` fails for as long as something is wrong."""

import errno
import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

import whoknows
from tests.communities import refresh
from tests.exports import Desk, train_quickly
from whoknows.storage.attempts import latest_reading
from whoknows.storage.files import locked
from whoknows.storage.workspace import Workspace, write_json

KILLED = """
import os, sys
from whoknows import cli
from whoknows.storage.origin import Origin

Origin.fetch = lambda _: os.kill(os.getpid(), 9)
cli.main(sys.argv[1:])
"""


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path / "export.csv")
    train_quickly(desk.save(), tmp_path / "w")
    return desk


@pytest.fixture
def home(desk, tmp_path):
    return Workspace.at(tmp_path / "w").pick(None)


@pytest.fixture
def status(command, tmp_path):
    def status():
        finished = command("status", "--workspace", tmp_path / "w", "--json")
        notices = json.loads(finished.out)["communities"][0]["notices"]
        assert all(datetime.fromisoformat(notice["at"]) for notice in notices)
        return finished.code, " ".join(notice["text"] for notice in notices)

    return status


@pytest.mark.parametrize("kind", ["run", "refresh"])
@pytest.mark.parametrize("fault", ["missing", "cut off", "killed"])
def test_a_failed_read_shows_until_a_good_one(desk, home, status, command, kind, fault):
    arguments = [kind, desk.path, "--workspace", home.workspace.root]
    if fault == "killed":
        assert subprocess.run([sys.executable, "-c", KILLED, *arguments]).returncode == -9
    else:
        desk.path.unlink() if fault == "missing" else desk.path.write_text("id,tit")
        assert command(*arguments).code == 1
    code, text = status()
    assert code == 1 and f"The latest {kind} failed" in text
    assert latest_reading(home).read is None
    assert "FAILING" in command("status", "--workspace", home.workspace.root).out
    refresh(desk.save(), home.workspace.root)
    assert status() == (0, "") and latest_reading(home).read


def test_a_refresh_does_not_hide_that_training_fails(desk, home, status, monkeypatch):
    desk.add(3)
    with monkeypatch.context() as patch, pytest.raises(whoknows.WhoknowsError):
        patch.setattr("whoknows.text.lda.fit_topics", lambda *_: 1 / 0)
        train_quickly(desk.save(), home.workspace.root)
    refresh(desk.path, home.workspace.root)
    assert status()[0] == 1 and "failed at lda" in status()[1]
    train_quickly(desk.path, home.workspace.root)
    assert status() == (0, "")


def test_word_of_a_shrunken_source_goes_once_it_is_whole_again(desk, home, status):
    whole = desk.path.read_bytes()
    train_quickly(desk.keep(30), home.workspace.root)
    assert status()[0] == 0 and "held back" in status()[1]
    desk.path.write_bytes(whole)
    refresh(desk.path, home.workspace.root)
    assert status() == (0, "")


def test_status_fails_when_scheduled_reads_stop(desk, home, status):
    def schedule(hours_ago):
        since = datetime.now(UTC) - timedelta(hours=hours_ago)
        write_json(home.schedule_file, {"since": since.isoformat(), "longest_gap": 3600})

    shutil.rmtree(home.state / "runs")
    with locked(home.schedule_lock):
        schedule(hours_ago=1)
        assert status() == (0, "")
        schedule(hours_ago=2)
        assert status()[0] == 1 and "though the scheduler runs" in status()[1]
    assert status()[0] == 1 and "Start `whoknows schedule` again" in status()[1]
    refresh(desk.path, home.workspace.root)  # by hand, or from a cron job of one's own
    assert status() == (0, "")


@pytest.mark.parametrize("damage", [b"", b"[1]", b'{"started": 3}', b"\xff\0"])
def test_damaged_locks_and_records_give_no_traceback(desk, home, status, damage):
    for path in [*home.workspace.root.rglob(".*lock*"), *home.workspace.root.glob(".locks/*")]:
        if path.is_file():
            path.write_bytes(damage)
    (home.state / "runs" / "run.json").write_bytes(damage)
    assert status() == (1, "The latest run failed: Its record is damaged.")
    train_quickly(desk.path, home.workspace.root)
    assert status() == (0, "")


def test_a_full_disk_is_cleaned_up_so_that_the_next_run_has_room(desk, home, monkeypatch):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    spare, _ = home.workspace.artifacts.put("lda-spare", bytes(1000))
    [part] = spare.parts()
    desk.add(3)
    monkeypatch.setattr("whoknows.storage.parts.write_atomically", no_room)
    with pytest.raises(whoknows.WhoknowsError, match="disk filled up in stage parse"):
        refresh(desk.save(), home.workspace.root)
    assert not part.path.exists()
    assert whoknows.load(home.workspace.root).ask("vpn token").experts


def test_compiled_code_finds_room_when_neither_the_install_nor_home_has_any(tmp_path):
    (package := tmp_path / "whoknows").mkdir()
    shutil.copy(whoknows.__file__, package)
    (package / "__pycache__").touch()  # not even root can write into a file
    (package / "kernel.py").write_text("import numba\none = numba.njit(cache=True)(lambda: 1)")
    environment = {"PATH": os.environ["PATH"], "HOME": str(package / "__pycache__")}
    script = "from whoknows.kernel import one; print(one())"
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True
    )
    assert ran.stdout == b"1\n", ran.stderr
