from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest

from whoknows.digest.topics import TopicFilter, TopicRule
from whoknows.digest.volunteers import Volunteers
from whoknows.errors import WhoknowsError
from whoknows.serving.preferences import read_preferences
from whoknows.storage.choices import choose
from whoknows.storage.named import remember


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


@pytest.fixture
def volunteers(advisor):
    """For preferences in which FIRST and SECOND stand for the ids of the first two people."""

    def of(text):
        for word, id_ in zip(("FIRST", "SECOND"), advisor.catalogue.people["id"], strict=False):
            text = text.replace(word, id_)
        advisor.home.preferences_file.write_text(text)
        return Volunteers.of(advisor)

    return of


def test_away_dates_of_either_source_include_both_ends(advisor, volunteers):
    away = date(2030, 1, 3), date(2030, 1, 4)
    choose(advisor.home, advisor.catalogue.people["id"][0], away=away)
    found = volunteers("[people.FIRST]\naway = [{ from = 2030-01-02, until = 2030-01-02 }]")
    assert [day for day in range(1, 6) if found.absent(date(2030, 1, day))[0]] == [2, 3, 4]


def test_a_chosen_cap_replaces_the_usual_one_but_not_a_lower_one_of_the_operator(
    advisor, volunteers
):
    for id_ in advisor.catalogue.people["id"][:3]:
        choose(advisor.home, id_, per_week=7)
    found = volunteers("[people.FIRST]\nper_week = 3\n[people.SECOND]\nper_week = 9\ncap = 1")
    assert found.weekly_caps(np.full(len(found.excused), 2))[:4].tolist() == [3, 7, 7, 2]
    assert found.period_caps(5)[:3].tolist() == [5, 1, 5]


def test_unknown_and_shared_names_are_noted_and_namesakes_left_alone(advisor, volunteers):
    ids = advisor.catalogue.people["id"][:2].to_list()
    remember(advisor.home, {"sam": ids})
    found = volunteers("[people.Adda]\n[people.Sam]\ncap = 1")
    assert found.excused.nonzero()[0].tolist() == [0, 1]
    assert "'Adda'" in found.notes[0] and ", ".join(ids) in found.notes[1]


def test_an_entry_follows_its_person_through_a_rename(advisor, volunteers):
    remember(advisor.home, {"old name": [advisor.catalogue.people["id"][3]]})
    assert volunteers('[people."Old Name"]\ncap = 1').entries[3].cap == 1


def test_two_entries_for_one_person_are_refused(advisor, volunteers):
    with pytest.raises(WhoknowsError, match="two entries"):
        volunteers(f'[people.FIRST]\n[people."{advisor.catalogue.people["name"][0]}"]')


def test_a_topic_that_no_question_has_is_noted(advisor, volunteers):
    tag = min(advisor.catalogue.tags).upper()
    (note,) = volunteers(f'[people.FIRST]\ntopics = ["{tag}"]\nnot_topics = ["qqq"]').notes
    assert "'qqq'" in note


@pytest.mark.parametrize(
    ("title", "tags", "unwilling"),
    [
        ("", ["fluid-dynamics"], []),
        ("Fluid dynamics", ["c++"], [0]),
        ("", ["fluid-dynamics", "c"], [1]),
        ("Is fluid dynamics hard in C?", [], [1]),
        ("Circles", [], [0]),
        ("My homework", ["fluid-dynamics"], [1]),
    ],
)
def test_a_topic_is_a_tag_or_else_words_of_the_title(title, tags, unwilling):
    rules = [TopicRule(0, ["Fluid Dynamics"], []), TopicRule(1, [], ["c", "homework"])]
    catalogue = SimpleNamespace(tags={"fluid-dynamics", "c", "c++"})
    assert TopicFilter(catalogue, rules).unwilling(title, tags) == unwilling
