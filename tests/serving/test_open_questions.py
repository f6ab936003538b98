import polars as pl
import pytest

from tests.serving.threads import Forum, day
from whoknows.serving import intent
from whoknows.serving.open_questions import in_subject, matching, open_rows
from whoknows.settings.open import OpenSettings

NOTICES = {
    "Free Webinar: glazing for profit": "Join us on Friday. Any questions? Write to the office.",
    "Forum maintenance on Saturday": "We will be offline for an hour, to fix some issues.",
    "My first teapot": "I wanted to share the result: https://youtu.be/tea. Hope you like it!",
    "Kilns at 20% off": "Buy now, while stocks last.",
}
QUESTIONS = {
    "Is the webinar recorded?": "I missed it. Does anyone have a link?",
    "Kiln stops at 900 degrees": "The light stays on and the fan runs. It began on Monday.",
    "Free fall": None,
    "Mein Ofen geht aus, Demo im Video": "Der Ofen bleibt stehen, siehe https://youtu.be/ofen",
    "窑炉不工作 demo": "请帮忙 https://youtu.be/kiln",
}


def open_ids(catalogue, days=100, at=None, **settings):
    rows = open_rows(catalogue, days, OpenSettings(**settings), at and day(at))
    return set(catalogue.texts["id"].gather(rows))


def test_notices_stay_out_of_a_forum_and_questions_in_any_language_stay_in():
    forum = Forum()
    for title, body in (NOTICES | QUESTIONS).items():
        forum.ask(title, 5, title, body=body)
    forum.ask("pinned", 5, pinned=True)
    forum.ask("board", 5, category="Announcements")
    everything = {*NOTICES, *QUESTIONS, "pinned", "board"}
    assert open_ids(forum.catalogue()) == set(QUESTIONS)
    assert open_ids(forum.catalogue(), skip_announcements=False) == everything
    assert open_ids(forum.catalogue("tracker")) == everything


def test_settings_name_what_is_never_routed():
    forum = Forum()
    forum.rows["people"] = [{"id": "7", "name": "Zoë Groß", "handle": "zoe"}]
    forum.ask("category", 5, category="Site Feedback")
    forum.ask("tag", 5, tags=["kiln", "Off-Topic"])
    forum.ask("author", 5, asker_id="7")
    forum.ask("nobody's", 5, asker_id=None)
    catalogue = forum.catalogue()
    for setting, name, gone in [
        ("skip_categories", "site-feedback", "category"),
        ("skip_tags", "off topic", "tag"),
        ("skip_authors", "@Zoe", "author"),
        ("skip_authors", "zoe gross", "author"),
    ]:
        assert open_ids(catalogue) - open_ids(catalogue, **{setting: [name]}) == {gone}


def test_only_a_reply_that_could_be_an_answer_ends_the_routing():
    forum = Forum()
    for id_ in ("echo", "bot", "answered", "commented", "self-solved", "still broken"):
        forum.ask(id_, 5)
    forum.ask("closed", 5, closed=True)
    forum.ask("renamed", 5, "[SOLVED] Why does my kiln cone fail?")
    forum.answer("echo", 6, "stranger", "<p>Same problem here, anyone?</p>")
    forum.answer("bot", 6, None, by_bot=True)
    forum.answer("answered", 6, "stranger", "I had the same problem. Try a new relay.")
    forum.comment("commented", 6, "stranger", "That worked for my other kiln.")
    forum.comment("self-solved", 6, "ann", "Never mind, I figured it out.")
    forum.comment("still broken", 6, "ann", "That worked once, but it fails again.")
    assert open_ids(forum.catalogue(), at=20) == {"echo", "bot", "commented", "still broken"}


def test_where_solutions_are_marked_a_quiet_unsolved_question_opens_again():
    forum = Forum(marks_solutions=True)
    for id_, more in {"unsolved": {}, "solved": {"accepted": True}, "liked": {"score": 2}}.items():
        forum.answer(forum.ask(id_, 5), 6, "kiln-expert", **more)
    forum.answer(forum.ask("elsewhere", 5, category="Lounge"), 6, "kiln-expert")
    forum.comment("unsolved", 7, "ann", "It is still cold.")
    forum.answer("unsolved", 9, "stranger", "Any update?")
    catalogue = forum.catalogue()
    assert open_ids(catalogue, at=4) == set()
    assert open_ids(catalogue, at=5.5) == {"unsolved", "solved", "liked", "elsewhere"}
    assert open_ids(catalogue, at=9.9) == open_ids(catalogue) == set()
    assert open_ids(catalogue, at=10) == open_ids(catalogue, quiet_days=2) == {"unsolved"}
    assert open_ids(catalogue, at=20, days=14) == set()


def test_open_questions_are_found_by_subject_and_by_search():
    forum = Forum()
    forum.ask("1", 5, tags=["Kiln"], body="<p>The <b>café</b> has one.</p>")
    forum.ask("2", 5, "Which glaze?", tags=["glaze"])
    catalogue = forum.catalogue()
    rows = open_rows(catalogue, 100, OpenSettings())
    assert in_subject(catalogue, rows, "KILN").tolist() == [rows[0]]
    for search, found in {"CAFE cone": [rows[0]], "#2": [rows[1]], "cafe glaze": []}.items():
        assert matching(catalogue, rows, search).tolist() == found


@pytest.mark.parametrize(
    ("text", "is_echo"),
    [
        ("+1", True),
        ("Did you ever find a solution?", True),
        ("Ich habe das gleiche Problem.", True),
        ("Same issue here. Reinstalling helped.", False),
        ("Ersetze das Relais.", False),
        ("", False),
    ],
)
def test_an_echo_adds_nothing(text, is_echo):
    assert intent.is_echo(pl.Series([text]))[0] == is_echo
