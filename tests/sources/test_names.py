from pathlib import Path

import pytest

from tests.sources.samples import save
from whoknows.errors import WhoknowsError
from whoknows.sources.names import community_name, site_url, source_files


@pytest.mark.parametrize(
    ("path", "name", "host"),
    [
        ("beer.stackexchange.com.7z", "beer", "beer.stackexchange.com"),
        ("chess.meta.stackexchange.com.7z", "chess.meta", "chess.meta.stackexchange.com"),
        ("stackoverflow.com-Posts.7z", "stackoverflow", "stackoverflow.com"),
        ("ru.stackoverflow.com.7z", "ru.stackoverflow", "ru.stackoverflow.com"),
        ("askubuntu.com/Posts.xml", "askubuntu", "askubuntu.com"),
        ("physics-2018.7z", "physics-2018", None),
        ("cardano-2021/Posts.xml", "cardano-2021", None),
        ("support.v2.csv.gz", "support.v2", None),
        ("forum.tar.xz", "forum", None),
    ],
)
def test_names_and_sites(path, name, host):
    assert community_name(Path(path)) == name
    assert site_url(Path(path)) == (host and f"https://{host}")


def listed(folder, source=""):
    return [file.relative_to(folder).as_posix() for file in source_files(folder / source)]


def test_a_dump_is_its_four_tables(tmp_path):
    names = ["Posts.xml", "Comments.xml", "Users.xml", "Votes.xml"]
    save(tmp_path, dict.fromkeys([*names, "Badges.xml", "notes.csv", "site.7z"], ""))
    assert listed(tmp_path) == listed(tmp_path, "Posts.xml") == names


def test_a_folder_is_its_tables_and_nothing_else(tmp_path):
    others = ["README.md", "._a.csv", ".git/a.json", "q/_SUCCESS", "out/artifacts/a/b.parquet"]
    tables = ["a.csv", "q/part-0.parquet", "q/state/texas.csv"]
    save(tmp_path, dict.fromkeys([*tables, "out/workspace.json", *others], ""))
    (tmp_path / "q" / "loop").symlink_to(tmp_path)
    assert listed(tmp_path) == tables
    assert listed(tmp_path, "out") == ["out/workspace.json"]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(WhoknowsError, match="nowhere does not exist"):
        source_files(tmp_path / "nowhere")
