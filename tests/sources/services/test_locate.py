import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import ValidationError

from whoknows.errors import WhoknowsError
from whoknows.settings import Settings
from whoknows.sources.locate import Local, Remote, locate, top_up_service

API = "https://api.stackexchange.com/2.3"
TEAMS = "https://api.stackoverflowteams.com/2.3"


def find(source, **live):
    return locate(source, Settings(live=live))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("source", "name", "host"),
    [
        ("cstheory", "cstheory", "cstheory.stackexchange.com"),
        ("chess.meta", "chess.meta", "chess.meta.stackexchange.com"),
        ("stackoverflow", "stackoverflow", "stackoverflow.com"),
        ("ru.stackoverflow.com", "ru.stackoverflow", "ru.stackoverflow.com"),
        ("mathoverflow", "mathoverflow", "mathoverflow.net"),
    ],
)
def test_site_names(source, name, host):
    assert find(source) == Remote(name, f"https://{host}", host=host)


def test_a_path_comes_before_a_site_name(tmp_path):
    (tmp_path / "beer").mkdir()
    assert find("beer") == Local("beer", None, tmp_path / "beer")


@pytest.mark.parametrize(
    "source",
    [
        "./beer",
        "beer/",
        "beer.7z",
        "beer.stackexchange.com.7z",
        "my_dump",
        "",
        "~nobody-at-all/x",
        "x" * 999,
    ],
)
def test_a_missing_path_is_no_site_name(source):
    with pytest.raises(WhoknowsError, match="No file or folder"):
        find(source)


@pytest.mark.parametrize(
    ("url", "kind", "name", "api_url"),
    [
        ("https://devops.stackexchange.com/", "stackexchange", "devops", API),
        (f"{API}/questions?site=devops", "stackexchange", "devops", API),
        ("https://askubuntu.com/questions/tagged/c%2b%2b", "stackexchange", "askubuntu-c++", API),
        ("https://stackoverflowteams.com/c/acme/questions", "teams", "acme", TEAMS),
        ("https://stackoverflow.com/c/acme", "teams", "acme", TEAMS),
        ("https://api.stackoverflowteams.com/v3/teams/acme", "teams", "acme", TEAMS),
        ("https://a.stackenterprise.co", "teams", "a.stackenterprise.co", None),
        ("https://a.stackenterprise.co/c/hr", "teams", "a.stackenterprise.co-hr", None),
        ("https://github.com/Acme/tool.zip", "github", "acme-tool.zip", None),
        ("https://github.com/acme/tool/discussions", "github", "acme-tool", None),
        ("https://github.com/acme/tool/issues/7", "github", "acme-tool-issues", None),
        ("https://a.ghe.com/acme/tool", "github", "acme-tool", "https://api.a.ghe.com/graphql"),
        ("https://a.org/forum/latest.json", "discourse", "a.org-forum", "https://a.org/forum"),
        ("https://a.org/t/why/12/3", "discourse", "a.org", "https://a.org"),
        ("https://a.org/c/help/6/l/top", "discourse", "a.org-help-6", "https://a.org"),
    ],
)
def test_services(url, kind, name, api_url):
    service = find(url)
    assert (service.kind, service.name) == (kind, name)
    assert api_url in (None, service.api_url)


@pytest.mark.parametrize(
    ("url", "tagged"),
    [
        (f"{API}/questions?site=devops&tagged=c%2B%2B;Linux", "c++;linux"),
        ("https://stackoverflow.com/questions/tagged/c++?tab=Newest", "c++"),
        ("https://stackoverflow.com/questions/tagged/linq+c%23", "c#;linq"),
        ("https://stackoverflow.com/tags/polars/info", "polars"),
        ("https://stackoverflowteams.com/c/acme/questions/tagged/vpn", "vpn"),
        ("https://stackoverflow.com/tags", None),
    ],
)
def test_tags_in_a_url(url, tagged):
    assert find(url).scope.get("tagged") == tagged


def test_tags_that_the_api_cannot_combine_are_refused():
    with pytest.raises(WhoknowsError, match="all the given tags"):
        find("https://stackoverflow.com/questions/tagged/pandas+or+polars")


@pytest.mark.parametrize("page", ["pulls", "pull/7", "issues?q=label%3Abug"])
def test_pull_requests_and_searches_are_refused(page):
    with pytest.raises(WhoknowsError, match="REPOSITORY/issues"):
        find(f"https://github.com/acme/tool/{page}")


def test_files_at_urls():
    assert find("https://a.org/export/help.json").name == "help"
    assert find("https://a.org/x/beer.stackexchange.com.7z").name == "beer"
    assert find("https://github.com/a/b/raw/main/help.csv.gz?raw=1").name == "help"


def test_settings_force_the_kind_and_the_address():
    service = find("https://git.acme.org/a/b", service="github")
    assert service.api_url == "https://git.acme.org/api/graphql"
    assert find("https://a.org", api_url="http://127.0.0.1:1/").api_url == "http://127.0.0.1:1"
    with pytest.raises(WhoknowsError, match="Did you mean github"):
        find("https://a.org", service="gitub")


@pytest.mark.parametrize(
    ("url", "cure"),
    [
        ("https://me:s3cret@github.com/a/b", "GITHUB_TOKEN"),
        (f"{API}/questions?site=devops&key=s3cret", "STACK_EXCHANGE_KEY"),
        ("https://a.org/latest.json?api_key=s3cret", "DISCOURSE_API_KEY"),
        ("https://a.org/posts.csv?X-Amz-Signature=s3cret", "give its path"),
        ("ftp://me:s3cret@a.org/posts.csv", "https://"),
        ("me:s3cret@a.org", "https://"),
    ],
)
def test_a_secret_in_a_url_is_refused_and_not_repeated(url, cure):
    with pytest.raises(WhoknowsError, match=cure) as error:
        find(url)
    assert "s3cret" not in str(error.value)
    for setting in ("api_url", "mirror", "top_up"):
        with pytest.raises(ValidationError):
            Settings(live={setting: url})


@example("https://", "..", "")
@given(
    st.sampled_from(["", "https://", "https://a.org/", "https://github.com/a/"]),
    st.text("a.-/\\%2e:[]?#@ é\0"),
    st.sampled_from(["", ".csv", "/...csv", "/%2e%2e%2f.7z"]),
)
def test_any_source_gives_a_safe_name_or_a_message(start, middle, end):
    try:
        name = find(start + middle + end).name
    except WhoknowsError:
        return
    assert name.strip(".") and "/" not in name


def test_topping_up(tmp_path):
    def service(source, top_up):
        return top_up_service(find(source), Settings(live={"top_up": top_up}))

    assert service("devops", False) is None
    assert service("devops", True) == find("https://devops.stackexchange.com")
    local = service("devops", "http://127.0.0.1:1/2.3")
    assert (local.api_url, local.scope) == ("http://127.0.0.1:1/2.3", {"site": "devops"})
    (tmp_path / "old.7z").touch()
    assert service("old.7z", "https://devops.stackexchange.com") == service("devops", True)
    with pytest.raises(WhoknowsError, match="which site"):
        service("old.7z", True)


def test_nothing_heavy_is_imported():
    code = "import sys, whoknows.sources.locate; print({'httpx', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
