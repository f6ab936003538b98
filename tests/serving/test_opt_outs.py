import os
from dataclasses import replace

import polars as pl
import pytest

import whoknows
from tests.communities import refresh, write_source
from whoknows.digest.notices import all_notices
from whoknows.errors import WhoknowsError
from whoknows.serving.opt_outs import OptOuts
from whoknows.storage.choices import choose
from whoknows.storage.workspace import Workspace

PEOPLE = pl.DataFrame(
    {
        "id": [*"1234", "e@example.org"],
        "name": ["Ada L.", "Zoë Groß", "Sam", "sam", None],
        "handle": ["countess", None, None, None, None],
    }
)


@pytest.fixture
def home(tmp_path):
    home = Workspace.at(tmp_path).home("forum")
    home.state.mkdir(parents=True)
    return home


def rows(opt_outs):
    return opt_outs.mask().nonzero()[0].tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ('opt_out = [1, "4"]', [0, 3]),
        ('\ufeffopt_out = [\r\n" ada  l. ",\r\n]\r\n', [0]),
        ('opt_out = ["ZOE\u0308 GROSS"]', [1]),
        ('opt_out = ["@sam", "\u200eAda L.\u200b"]', [0, 2, 3]),
        ('opt_out = ["@Countess"]', [0]),
        ('opt_out = ["Eve <E@example.org>", "Ada L. <ada@example.org>"]', [0, 4]),
        ('[people.3]\nopt_out = true\n[people."Ada L."]\nopt_out = false', [2]),
    ],
)
def test_opting_out_by_id_handle_or_name(home, text, expected):
    home.preferences_file.write_bytes(text.encode())
    assert rows(OptOuts(home, PEOPLE)) == expected


def test_an_opt_out_in_either_file_wins(home):
    opt_outs = OptOuts(home, PEOPLE)
    home.preferences_file.write_text("opt_out = [1]\n[people.2]\nopt_out = false")
    choose(home, "1", opt_out=False)
    choose(home, "2", opt_out=True)
    assert rows(opt_outs) == [0, 1]
    choose(home, "2", opt_out=False)
    assert rows(opt_outs) == [0]


def test_no_file_is_no_opt_out_but_one_that_cannot_be_read_is_an_error(home):
    opt_outs = OptOuts(home, PEOPLE)
    assert rows(opt_outs) == []
    home.preferences_file.symlink_to(home.state / "moved")
    with pytest.raises(WhoknowsError, match="cannot be read"):
        opt_outs.mask()
    home.preferences_file.unlink()
    home.choices_file.touch()
    with pytest.raises(WhoknowsError, match="damaged"):
        opt_outs.mask()
    assert [notice.failing for notice in all_notices(home)] == [True]


def test_an_edit_holds_even_with_the_same_size_and_time(home):
    opt_outs = OptOuts(home, PEOPLE)
    for row in range(2):
        home.preferences_file.write_text(f"opt_out = [{row + 1}]")
        os.utime(home.preferences_file, (0, 0))
        assert rows(opt_outs) == [row]


def test_an_opt_out_survives_a_rename_in_the_very_next_read(own_workspace, community, tmp_path):
    advisor = whoknows.load(own_workspace)
    id_, name = advisor.catalogue.people.select("id", "name").row(0)
    advisor.home.preferences_file.write_text(f'opt_out = ["{name}"]')
    names = pl.when(pl.col("id") == id_).then(pl.lit("Renamed")).otherwise("name")
    renamed = replace(community, people=community.people.with_columns(name=names))
    refresh(write_source(renamed, tmp_path / "planted"), own_workspace)
    advisor = whoknows.load(own_workspace)
    assert "Renamed" in advisor.catalogue.people.filter(~advisor.allowed())["name"]
    assert not all_notices(advisor.home)
    assert name not in advisor.home.named_file.read_text()


def test_status_reports_an_opt_out_that_matches_nobody(own_workspace, community, command):
    only_asks = community.questions.filter(
        ~pl.col("asker_id").is_in(community.answers["author_id"].implode())
    )["asker_id"][0]
    home = Workspace.at(own_workspace).pick(None)
    home.preferences_file.write_text(f'opt_out = ["Nobody Here", "{only_asks}"]')
    (status,) = command("status", "--workspace", own_workspace, "--json").json()["communities"]
    (notice,) = status["notices"]
    assert "'Nobody Here' matches nobody" in notice["text"]
