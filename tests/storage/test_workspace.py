import os
import shutil
import time

import pytest

import whoknows
from whoknows.errors import WhoknowsError
from whoknows.settings.operations import OperationsSettings
from whoknows.storage.cleanup import clean_up, needed_by
from whoknows.storage.workspace import DEMO, Workspace


def spare(workspace, name, days_old, size=10):
    artifact, _ = workspace.artifacts.put(f"spare-{name}", str(name).encode().ljust(size))
    os.utime(artifact.manifest, (time.time() - days_old * 86_400,) * 2)
    return artifact


def test_clean_up_removes_old_spares_and_leftovers_but_nothing_needed(own_workspace):
    workspace = Workspace.at(own_workspace)
    needed = needed_by(workspace.home("planted"), OperationsSettings())
    for artifact in needed:
        os.utime(artifact.manifest, (0, 0))
    old, young = spare(workspace, "old", 8), spare(workspace, "young", 1)
    [part] = old.parts()
    (draft := workspace.artifacts.parts / ".spill-killed").mkdir()
    clean_up(workspace, OperationsSettings())
    assert len(needed) > 20 and all(artifact.is_whole() for artifact in (*needed, young))
    assert not any(path.exists() for path in (old.manifest.parent, part.path, draft))


def test_past_the_budget_the_oldest_spares_go_but_not_one_just_used(own_workspace):
    workspace = Workspace.at(own_workspace)
    spares = [spare(workspace, days, days, size=100_000) for days in (0, 1, 2)]
    clean_up(workspace, OperationsSettings(spare_gb=0.00025))
    assert [artifact.is_whole() for artifact in spares] == [True, True, False]
    clean_up(workspace, OperationsSettings(spare_gb=0))
    assert [artifact.is_whole() for artifact in spares] == [True, False, False]


def test_nothing_is_cleaned_up_while_a_run_is_under_way(own_workspace):
    workspace = Workspace.at(own_workspace)
    old = spare(workspace, "old", 30)
    with workspace.in_use():
        clean_up(workspace, OperationsSettings())
    assert old.is_whole()


def test_nothing_is_cleaned_up_while_it_is_unknown_what_a_community_needs(own_workspace):
    workspace = Workspace.at(own_workspace)
    old = spare(workspace, "old", 30)
    workspace.home("planted").releases_file.write_text("")
    clean_up(workspace, OperationsSettings())
    assert old.is_whole()


def test_a_workspace_that_lost_its_marker_gets_it_back(own_workspace):
    (marker := own_workspace / "workspace.json").unlink()
    release = whoknows.load(own_workspace).release
    assert marker.exists() and whoknows.load(own_workspace).release == release


def test_someone_elses_artifacts_folder_is_not_taken_over(tmp_path):
    (tmp_path / "artifacts" / "build-1" / "logs").mkdir(parents=True)
    with pytest.raises(WhoknowsError, match="folder of its own"), Workspace.at(tmp_path).in_use():
        pass


def test_a_newer_workspace_is_refused(tmp_path):
    (tmp_path / "workspace.json").write_text('{"format": 99}')
    with pytest.raises(WhoknowsError, match="newer whoknows"):
        Workspace.at(tmp_path)


def test_a_name_is_needed_only_among_several_real_communities(own_workspace):
    workspace, state = Workspace.at(own_workspace), own_workspace / "state"
    shutil.copytree(state / "planted", state / DEMO)
    assert workspace.pick(None).name == "planted"
    shutil.copytree(state / "planted", state / "other")
    with pytest.raises(WhoknowsError, match="other, planted"):
        workspace.pick(None)
    assert workspace.pick("other").name == "other"


@pytest.mark.parametrize("name", ["../up", "a/b", ".hidden", ""])
def test_a_community_name_cannot_leave_the_workspace(name, tmp_path):
    with pytest.raises(WhoknowsError, match="cannot name a community"):
        Workspace.at(tmp_path).home(name)
