"""Sources on a network, through the pipeline's own stages."""

import io
from datetime import datetime

import py7zr
import pytest

from tests.communities import train
from tests.servers.archive import Archive
from tests.servers.base import Answer
from tests.servers.rig import HOUR, START, clock, forum, site  # noqa: F401
from whoknows.errors import WhoknowsError
from whoknows.flows.reading import parse
from whoknows.flows.run import Run
from whoknows.settings import Settings
from whoknows.storage.origin import likeliest_home
from whoknows.storage.status import status_of
from whoknows.storage.tables import Tables
from whoknows.storage.workspace import Workspace


@pytest.fixture
def read(tmp_path):
    def read(source, **live):
        settings = Settings(live=live)
        run = Run(
            likeliest_home(Workspace.at(tmp_path / "w"), str(source), None, settings), settings
        )
        tables = run.result(parse(run, str(source)).tables).load(Tables)
        return tables.community(), set(run.attempt.stages.values())

    return read


def packed(posts):
    with py7zr.SevenZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(posts, "Posts.xml")
    return buffer.getvalue()


def test_a_site_name_is_downloaded_once_and_its_posts_link_to_the_site(read, source):
    path = "/download/stackexchange/cooking.stackexchange.com.7z"
    with Archive({path: packed((source / "Posts.xml").read_bytes())}) as host:
        options = {"mirror": host.url, "dump": "stackexchange"}
        community, states = read("cooking", **options)
        assert states == {"Completed"}
        assert community.questions["url"][0] == "https://cooking.stackexchange.com/q/0"
        sent = host.sent
        assert read("cooking", **options)[1] == {"Cached"} and host.sent == sent


def test_a_file_at_a_url_is_read_again_when_it_changes_and_an_outage_shows(read, source):
    posts = (source / "Posts.xml").read_bytes()
    with Archive({"/dump.7z": packed(posts)}) as host:
        url = f"{host.url}/dump.7z"
        read(url)
        host.files["/dump.7z"] = packed(posts.replace(b"&lt;bread&gt;", b"&lt;baking&gt;"))
        assert ["baking"] in read(url)[0].questions["tags"].to_list()
        host.fault = lambda call: Answer(status=503)
        with pytest.raises(WhoknowsError, match="HTTP 503"):
            read(url)


def test_a_forum_stays_cached_until_someone_posts(read, forum):  # noqa: F811
    forum.fill(5)
    assert read(forum.source)[1] == {"Completed"}
    assert read(forum.source)[1] == {"Cached"}
    forum.server.reply(2, 2000, START + 99 * HOUR, 4)
    community, states = read(forum.source)
    assert states == {"Completed"} and community.answers.height == 6


def test_status_shows_a_run_that_the_service_refused(forum, source, own_workspace):  # noqa: F811
    forum.server.fault = lambda call: Answer(status=401)
    with pytest.raises(WhoknowsError):
        train(forum.source, own_workspace, community=source.name)
    last = status_of(Workspace.at(own_workspace).pick(None))["runs"]["run"]
    assert last["stages"] == {"download": "Failed"} and last["error"]


def test_a_dump_is_topped_up_from_the_api(read, source, community, site):  # noqa: F811
    later = int(datetime(2025, 1, 1).timestamp())
    site.server.ask(900_001, later, 2)
    site.server.reply(900_001, 900_002, later + 60, 3)
    topped_up, _ = read(source, top_up=site.source)
    assert topped_up.questions.height == community.questions.height + 1
    assert topped_up.answers["id"][-1] == "900002"
    assert read(source, top_up=site.source)[1] == {"Cached"}
