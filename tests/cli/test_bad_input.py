from dataclasses import replace

import py7zr
import pytest

from tests.communities import write_source


@pytest.fixture(scope="module")
def bad(source, community, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    with py7zr.SevenZipFile(folder / "whole.7z", "w") as archive:
        archive.write(source / "Posts.xml", "Posts.xml")
    whole = (folder / "whole.7z").read_bytes()
    (folder / "cut-off.7z").write_bytes(whole[: len(whole) // 2])
    (folder / "corrupt.7z").write_bytes(whole[:5000] + bytes(50) + whole[5050:])
    (folder / "notes.xml").write_text("<notes><note>Buy milk</note></notes>")
    write_source(replace(community, answers=community.answers.clear()), folder / "unanswered")
    return folder


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("used", [False, True])
@pytest.mark.parametrize(
    ("name", "more", "cause"),
    [
        ("missing.7z", [], "No file or folder"),
        ("cut-off.7z", [], "cut-off.7z"),
        ("corrupt.7z", [], "corrupt.7z"),
        ("notes.xml", [], "notes.xml"),
        ("unanswered", [], "no answer"),
        ("whole.7z", ["--set", "lda.topcs=10"], "Did you mean lda.topics?"),
        ("whole.7z", ["--set", "lda.topics=many"], "lda.topics is not valid"),
        ("whole.7z", ["--force", "ldaa"], "Did you mean lda?"),
    ],
)
def test_bad_input_gives_one_message_and_leaves_the_workspace_as_it_was(
    command, bad, tmp_path, request, used, name, more, cause
):
    workspace = request.getfixturevalue("own_workspace") if used else tmp_path / "new"
    was = snapshot(tmp_path)
    finished = command("run", bad / name, "--workspace", workspace, *more)
    assert finished.code == 1 and finished.out == ""
    assert finished.err.count("error: ") == 1
    assert cause in finished.err.splitlines()[-1]
    assert snapshot(tmp_path) == was


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "bread", "--model", "routr"], "Did you mean router?"),
        (["ask", "bread", "--top", "0"], "from 1 to 100"),
        (["ask", "bread", "--community", "plantd"], "Did you mean planted?"),
        (["ask", "b" * 10_001], "Check the title of the question"),
        (["status", "--community", "plantd"], "Did you mean planted?"),
        (["suggest", "Nobody", "Atall"], "Nobody with the id or name 'Nobody Atall'"),
        (["route", "no-such-file.csv"], "no-such-file.csv"),
        (["schedule", "synthetic-demo", "--cron", "nightly"], "five cron fields"),
        (["schedule", "synthetic-demo", "--timezone", "Berlin"], "such as Europe/Berlin"),
    ],
)
def test_mistakes_name_their_cure(command, workspace, arguments, cause):
    finished = command(*arguments, "--workspace", workspace)
    assert finished.code == 1 and cause in finished.err


def test_asking_before_training_says_how_to_train(command, tmp_path):
    assert "whoknows run SOURCE" in command("ask", "bread", "--workspace", tmp_path).err
