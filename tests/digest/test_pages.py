"""A volunteer's own page, and the impact page."""

from datetime import UTC, date, datetime, timedelta
from html import unescape

import pytest

from tests.digest.records import most_asked, pairs_of, settings_with
from tests.web.serving import TOKEN, serving
from whoknows.digest.links import link_for
from whoknows.digest.sharing import deliver
from whoknows.storage.asked import Record
from whoknows.storage.choices import Choices, read_choices

PAGES = "https://ask.example.org"
LINKED = settings_with(page_url=PAGES)
OPERATOR = {"Authorization": f"Bearer {TOKEN}"}


class Volunteer:
    def __init__(self, advisor, client):
        self.home, self.client, self.id = advisor.home, client, most_asked(advisor)
        self.sent = deliver(advisor, LINKED)
        self.items = next(one.items for one in self.sent.digests if one.user_id == self.id)
        self.path = self.link(datetime.now(UTC))

    def link(self, at):
        return link_for(self.home, self.id, LINKED.digest, at).removeprefix(PAGES)

    def post(self, action, **form):
        return self.client.post(f"{self.path}/{action}", data=form, follow_redirects=True)

    @property
    def choices(self):
        return read_choices(self.home).get(self.id, Choices())


@pytest.fixture
def ada(advisor, prefer):
    with serving(advisor.home.workspace.root, TOKEN) as client:
        yield Volunteer(advisor, client)


def test_the_link_shows_ones_own_questions_changes_nothing_and_opens_nothing_else(ada):
    def state():
        return {path: path.read_bytes() for path in ada.home.state.iterdir() if path.is_file()}

    before, shown = state(), unescape(ada.client.get(ada.path).text)
    for one in ada.sent.digests:
        assert all((f'value="{item.id}"' in shown) == (one.user_id == ada.id) for item in one.items)
        assert (one.name in shown) == (one.user_id == ada.id)
    assert all(item.title in shown and item.why in shown for item in ada.items)
    for action in ("stop", "start", "revoke", "reply?question=1&reply=taken", "wishes"):
        ada.client.get(f"{ada.path}/{action}", follow_redirects=True)
    assert state() == before and not ada.client.cookies
    assert {ada.client.get(path).status_code for path in ("/people", "/api/impact")} == {401}


def test_a_reply_is_kept_can_be_undone_and_touches_no_other_request(ada):
    def replies():
        return Record(ada.home).asks().drop_nulls("reply").select("user_id", "question_id", "reply")

    own = ada.items[0].id
    ada.post("reply", question=min(q for u, q in pairs_of(ada.sent) if u != ada.id), reply="taken")
    assert "You are taking this one" in ada.post("reply", question=own, reply="taken").text
    assert replies().rows() == [(ada.id, own, "taken")]
    assert ada.post("reply", question=own, reply="other").status_code == 422
    ada.post("reply", question=own, reply="undo")
    assert replies().is_empty()


def test_wishes_are_saved_and_a_slip_is_explained_with_the_form_kept(ada):
    tag = ada.items[0].tags[0]
    form = {"away_from": "2030-07-01", "away_until": "2030-07-14", "per_week": "2"}
    assert "Saved." in ada.post("wishes", **form, topics=f" {tag}, ", not_topics="<b>").text
    saved = Choices(
        away=(date(2030, 7, 1), date(2030, 7, 14)), per_week=2, topics=(tag,), not_topics=("<b>",)
    )
    assert ada.choices == saved and "<b>" not in ada.client.get(ada.path).text
    for slip in (
        {"topics": "qqq"},
        {"away_until": "2030-06-01"},
        {"away_until": ""},
        {"per_week": "-1"},
    ):
        reply = ada.post("wishes", **form | slip)
        assert reply.status_code == 422 and "not saved" in reply.text and "2030-07-01" in reply.text
    assert ada.choices == saved
    ada.post("wishes")
    assert ada.choices == Choices()


def test_a_mail_programs_unsubscribe_takes_effect_at_once_everywhere(ada):
    def is_listed():
        return ada.client.get("/person", params={"id": ada.id}, headers=OPERATOR).is_success

    assert is_listed()
    reply = ada.client.post(f"{ada.path}/stop", data={"List-Unsubscribe": "One-Click"})
    assert reply.status_code == 200 and not is_listed()
    assert "are stopped" in ada.client.get(ada.path).text
    ada.post("start")
    assert is_listed()


def test_an_expired_or_revoked_link_does_nothing(ada, digest):
    def is_refused(path):
        return {ada.client.get(path).status_code, ada.client.post(f"{path}/stop").status_code} == {
            403
        }

    assert is_refused(ada.link(datetime.now(UTC) - timedelta(days=31)))
    assert "cancelled" in ada.post("revoke").text and is_refused(ada.path)
    new = (
        digest("--link", ada.id, "--set", f"digest.page_url={PAGES}")
        .out.strip()
        .removeprefix(PAGES)
    )
    assert ada.client.get(new).is_success
    assert digest("--revoke-links", ada.id).code == 0 and is_refused(new)
    assert not ada.choices.opt_out


def test_the_api_gives_what_the_command_prints(ada, command):
    printed = command("impact", "--workspace", ada.home.workspace.root, "--json").json()
    assert ada.client.get("/api/impact", headers=OPERATOR).json() == printed
    assert printed["weeks"][-1]["requests"] == len(pairs_of(ada.sent))
    assert printed["verdict"][0] in ada.client.get("/impact", headers=OPERATOR).text


def test_a_server_that_volunteers_reach_needs_a_token_for_its_other_pages(command, workspace):
    refused = command("serve", "--workspace", workspace, "--set", f"digest.page_url={PAGES}")
    assert refused.code == 1 and "WHOKNOWS_TOKEN" in refused.err
