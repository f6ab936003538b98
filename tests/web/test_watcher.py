import gc
import os
import shutil
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

from tests.waiting import PATIENCE, eventually
from tests.web.serving import BREAD, health_once, home_of, republish, serving
from whoknows.serving.advisor import Advisor
from whoknows.serving.published import Published
from whoknows.storage.releases import read_releases, roll_back
from whoknows.web.directory import Directory
from whoknows.web.follower import PUBLISHING_SECONDS, Follower


def model_id(client):
    return client.post("/api/route", json=BREAD).raise_for_status().headers["Whoknows-Model"]


def test_it_starts_without_a_model_and_picks_one_up(workspace, tmp_path):
    empty = tmp_path / "later"
    with serving(empty) as client:
        health = client.get("/api/health")
        assert (health.status_code, health.json()["status"]) == (200, "waiting")
        for reply in (client.get("/"), client.post("/api/route", json=BREAD)):
            assert reply.status_code == 503 and f"run SOURCE --workspace {empty}" in reply.text
        assert not empty.exists()
        shutil.copytree(workspace, tmp_path / "copy").rename(empty)
        health = health_once(client, lambda health: health["status"] == "ok")
        assert model_id(client) == health["model"]["id"]


def test_the_old_model_answers_until_the_new_one_is_warm(own_client, own_workspace, monkeypatch):
    old, warming, go_on = model_id(own_client), threading.Event(), threading.Event()
    monkeypatch.setattr(Directory, "warm", lambda *_: warming.set() or go_on.wait(PATIENCE))
    republish(own_workspace, id="newer")
    assert warming.wait(PATIENCE)
    assert model_id(own_client) == old
    go_on.set()
    health_once(own_client, lambda health: health["model"]["id"] == "newer")
    assert model_id(own_client) == "newer"


def test_eight_clients_get_the_same_replies_through_a_swap(own_client, own_workspace):
    expected = own_client.post("/api/route", json=BREAD).json()

    def is_swapped():
        reply = own_client.post("/api/route", json=BREAD)
        assert reply.json() == expected
        return reply.headers["Whoknows-Model"] == "newer"

    with ThreadPoolExecutor(8) as pool:
        swapped = pool.map(lambda _: eventually(is_swapped, pause=0), range(8))
        republish(own_workspace, id="newer")
        assert all(swapped)


def test_a_damaged_release_leaves_the_old_one_answering(own_client, own_workspace):
    old = read_releases(home_of(own_workspace)).current
    republish(own_workspace, id="broken", artifacts=old.artifacts | {"router": "gone/gone"})
    health = health_once(own_client, lambda health: health["status"] == "stale")
    assert "damaged" in health["problem"] and "damaged" in own_client.get("/quality").text
    assert model_id(own_client) == old.id
    roll_back(home_of(own_workspace))
    health_once(own_client, lambda health: health["status"] == "ok")


def test_a_loaded_model_needs_its_files_no_more(own_client, own_workspace):
    shutil.rmtree(own_workspace / "artifacts")
    own_client.post("/api/route", json=BREAD).raise_for_status()
    assert own_client.get("/api/open").json()["items"][0]["experts"]


def test_a_swap_loads_only_the_models_in_use_and_frees_the_old_ones(own_workspace, monkeypatch):
    follower, loaded, load = Follower(home_of(own_workspace)), set(), Published.model
    follower.current().route([BREAD], 5, "ql")
    old = weakref.ref(follower.current().catalogue)
    monkeypatch.setattr(Published, "model", lambda self, name: loaded.add(name) or load(self, name))
    republish(own_workspace, id="newer")
    gc.disable()  # as good as it is under `serve`
    try:
        follower.look()
        follower.look()
    finally:
        gc.enable()
    assert old() is None and loaded == {"router", "ql"}


def test_new_posts_wait_a_little_for_their_model(own_workspace):
    follower = Follower(home := home_of(own_workspace))
    old = follower.current()
    home.latest_read_file.touch()
    follower.look()
    assert follower.current() is old
    os.utime(home.latest_read_file, (time.time() - PUBLISHING_SECONDS,) * 2)
    follower.look()
    assert follower.current() is not old


def test_health_answers_while_requests_wait_out_a_withdrawal(own_client, monkeypatch):
    warming, go_on = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(Directory, "warm", lambda *_: warming.set() or go_on.wait(PATIENCE))
        monkeypatch.setattr(Follower, "ready", lambda _: None)
        monkeypatch.setattr(Advisor, "is_current", lambda _: go_on.is_set())
        assert warming.wait(PATIENCE)
        waiting = pool.submit(model_id, own_client)
        assert own_client.get("/api/health").json()["status"] == "ok"
        assert not waiting.done()
        go_on.set()
        assert waiting.result()
