import runpy
from pathlib import Path

import pytest

from whoknows.errors import WhoknowsError
from whoknows.settings.loading import load_settings, setting_fields


def test_the_command_line_beats_the_folder_which_beats_the_workspace(tmp_path, monkeypatch):
    (workspace := tmp_path / "workspace").mkdir()
    (workspace / "whoknows.toml").write_text("seed = 1\n[lda]\ntopics = 10\npasses = 2\n")
    (tmp_path / "whoknows.toml").write_text("\ufeffseed = 2\r\nlda.topics = 20\r\n")
    monkeypatch.chdir(tmp_path)
    settings = load_settings(workspace, ["lda.topics = 30", "text.language=German"])
    assert (settings.seed, settings.lda.topics, settings.lda.passes) == (2, 30, 2)
    assert settings.text.language == "german"


@pytest.mark.parametrize("value", ["topics,tags", "[topics, tags]", '["topics", "tags"]'])
def test_a_list_needs_no_brackets(tmp_path, value):
    assert load_settings(tmp_path, [f"skills.parts={value}"]).skills.parts == ("topics", "tags")


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("lda.topcs=3", "no setting lda.topcs. Did you mean lda.topics"),
        ("ldaa.topics=3", "Did you mean lda.topics"),
        ("topics=3", "Did you mean lda.topics"),
        ("whoknows.seed=3", "Did you mean seed"),
        ("lda.topics", "has no value"),
        ("=3", "has no name"),
        ("lda=3", "group of settings.*lda.topics"),
        ("skills.parts=topic", "skills.parts is not valid: input should be 'topics'"),
        ("source.columns.autor=Von", "no field autor.*Did you mean author"),
        ("source.columns=Von", "write a table"),
        ("source.url=example.org", "such as https://"),
        ("source.timezone=localtime", "such as Europe/Berlin"),
        ("lda.topics=1", "greater than or equal to 2"),
        ("text.language=englsh", "Did you mean english"),
    ],
)
def test_a_mistake_is_named(tmp_path, assignment, message):
    with pytest.raises(WhoknowsError, match=message):
        load_settings(tmp_path, [assignment])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[source]\ntimezone = Europe/Berlin", "line 2.*straight quotes"),
        ("seed = 1".encode("utf-16"), "UTF-8"),
        (b"seed = " + b"[" * 5000, "not valid TOML"),
        (b'skills.parts = "topics"', "write a list"),
        (b'"lda.topics" = 3', "without the quotes"),
        (b'[source.columns]\nBetreff = "title"', "field goes left.*Choose from"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_mistake_in_the_file_is_named(tmp_path, content, message):
    (tmp_path / "whoknows.toml").write_bytes(content)
    with pytest.raises(WhoknowsError, match=message):
        load_settings(tmp_path)


def test_every_setting_is_described():
    assert [name for name, field in setting_fields().items() if not field.description] == []


def test_the_page_of_settings_is_current():
    maker = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "make_settings.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["page"]()
