from datetime import date

import polars as pl
import pytest

from whoknows.digest.roster import Roster
from whoknows.digest.tastes import Tastes
from whoknows.errors import WhoknowsError
from whoknows.serving.preferences import read_preferences

PEOPLE = pl.DataFrame({"id": list("12345"), "name": ["Ada L.", "Zoë Groß", "Sam", "sam", None]})


@pytest.fixture
def read(tmp_path):
    def write_and_read(text):
        (tmp_path / "preferences.toml").write_bytes(text.encode())
        return read_preferences(tmp_path / "preferences.toml")

    return write_and_read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("opt_out = [Ada]", "not valid TOML.*line 1"),
        ("optout = [1]", "Did you mean opt_out"),
        ("[people.1]\nopt-out = true", "people.1.opt-out .* Did you mean opt_out"),
        ("[people.1]\ncap = 1\nopt_out = [2]", "people.1.opt_out is not valid"),
        ('opt_out = "Ada, Sam"', "must be a list"),
        ("opt_out = [true]", "opt_out.0 is not valid"),
        ("[[people]]\nid = 1", "must be a table"),
        ("[people.ada.l]\ncap = 1", "Start each person"),
        ("[people.1]\ncap = -1", "people.1.cap"),
        ("[people.1]\naway = [2030-01-01, 2030-01-05]", "Write away = "),
        ('[people.1]\naway = [{ until = "01/02/2030" }]', "Write away = "),
        ("[people.1]\naway = [{ from = 2030-02-01, until = 2030-01-01 }]", "is before"),
        ('[people.1]\nsendto = "json://secret"', "Did you mean send_to"),
    ],
)
def test_a_faulty_file_is_an_error_that_names_the_place(read, text, message):
    with pytest.raises(WhoknowsError, match=message) as caught:
        read(text)
    assert "secret" not in str(caught.value).split("preferences.toml")[1]


def test_caps_follow_away_dates_inclusively(read):
    text = "[people.1]\ncap = 9\naway = [{ from = 2030-01-02, until = 2030-01-03 }]"
    roster = Roster.of(read(text), PEOPLE)
    assert [roster.caps(5, date(2030, 1, day))[0] for day in range(1, 5)] == [9, 0, 0, 9]


def test_unknown_and_shared_names_are_noted_and_namesakes_left_alone(read):
    roster = Roster.of(read('opt_out = ["Adda"]\n[people.Sam]\ncap = 1'), PEOPLE)
    assert roster.caps(5, date(2030, 1, 1)).tolist() == [5, 5, 0, 0, 5]
    assert "'Adda'" in roster.notes[0]
    assert "3, 4" in roster.notes[1]


def test_two_entries_for_one_person_are_refused(read):
    with pytest.raises(WhoknowsError, match="two entries"):
        Roster.of(read('[people.1]\ncap = 1\n[people."ada l."]\ncap = 2'), PEOPLE)


@pytest.mark.parametrize(
    ("title", "tags", "unwilling"),
    [
        ("", ["fluid-dynamics"], []),
        ("Fluid dynamics", ["c++"], [0]),
        ("", ["fluid-dynamics", "c"], [1]),
        ("Is fluid dynamics hard in C?", [], [1]),
        ("Circles", [], [0]),
    ],
)
def test_topics_are_tags_or_words_of_an_untagged_title(read, title, tags, unwilling):
    text = '[people.1]\ntopics = ["Fluid Dynamics"]\n[people.2]\nnot_topics = ["c"]'
    assert Tastes(Roster.of(read(text), PEOPLE)).unwilling(title, tags) == unwilling


def test_a_topic_that_no_question_has_is_noted(read):
    questions = pl.DataFrame({"title": ["Homework", "On optics"], "tags": [["Homework-help"], []]})
    text = '[people.1]\ntopics = ["optics", "homework help"]\nnot_topics = ["homework"]'
    (note,) = Tastes(Roster.of(read(text), PEOPLE)).notes(questions)
    assert "'homework'" in note
