"""Digests on a community's own site, and which messages carry a person's link."""

import re
import time
from datetime import UTC, datetime, timedelta

import pytest

import whoknows
from tests.communities import refresh, train
from tests.digest.records import most_asked, recorded, settings_with
from tests.digest.services import DISCORD
from tests.exports import IT, QUICK
from tests.servers.base import Answer
from tests.servers.markdown import mentions
from tests.servers.rig import DAY, HOUR, clock, forum, repository, write_keys  # noqa: F401
from whoknows.digest.addresses import check_addresses
from whoknows.digest.links import PATH, BadLink, holder_of, link_for, revoke_links
from whoknows.digest.sharing import deliver
from whoknows.errors import WhoknowsError
from whoknows.settings import Settings

PAGES = "https://ask.example.org"
LINKED = settings_with(page_url=PAGES)


def links_in(text):
    return re.findall(rf"{PAGES}{PATH}([\w.-]+)", str(text))


@pytest.fixture
def site(request, write_keys, clock, tmp_path):  # noqa: F811
    """A trained community with two open questions, and settings that post to it."""
    rig = request.getfixturevalue(request.param)
    clock.now = time.time()
    start = int(clock.now) - 10 * DAY
    for number in range(1, 33):
        subject = list(IT)[number % 3]
        rig.server.ask(number, start + number * HOUR, 50, title=f"{subject} {IT[subject]}")
        if number <= 30:
            rig.server.reply(number, 1000 + number, start + number * HOUR + 60, 3 + number % 6)
    settings = Settings(**QUICK.model_dump(include={"lda", "iglms"}), live=rig.live)
    train(rig.source, tmp_path / "w", settings, evaluate=False)
    switch = {"forum": "discourse_messages", "repository": "github_mentions"}[request.param]
    rig.settings = Settings(live=rig.live, digest={switch: True, "page_url": PAGES})
    rig.advisor = whoknows.load(tmp_path / "w")
    rig.posts = lambda: [call for call in rig.server.calls if b"Automatic message" in call.body]
    return rig


@pytest.mark.parametrize("site", ["forum"], indirect=True)
def test_a_private_message_needs_no_address_and_carries_that_persons_link(site, monkeypatch):
    home = site.advisor.home
    with pytest.raises(WhoknowsError, match="Nobody has an address"):
        check_addresses(home, site.source, Settings(digest={"github_mentions": True}))
    check_addresses(home, site.source, site.settings)
    report = deliver(site.advisor, site.settings)
    assert len(site.server.messages) == len(report.digests) > 0 and not links_in(report)[0].strip(
        "."
    )
    for topic in site.server.messages:
        (token,) = links_in(topic["posts"][0]["cooked"])
        assert holder_of(home.workspace, token, datetime.now(UTC)) == (
            home,
            str(*topic["recipients"]),
        )
    monkeypatch.delenv("DISCOURSE_WRITE_KEY")
    with pytest.raises(WhoknowsError, match="DISCOURSE_WRITE_KEY"):
        check_addresses(home, site.source, site.settings)


@pytest.mark.parametrize("site", ["repository"], indirect=True)
def test_a_mention_is_public_so_it_carries_no_link_and_it_answers_nothing(site):
    deliver(site.advisor, site.settings)
    for user, question in recorded(site.advisor):
        (comment,) = site.server.threads[int(question)]["children"]
        assert mentions(comment["bodyHTML"]) == [f"René{user}"] and not links_in(comment)
    root = site.advisor.home.workspace.root
    refresh(site.source, root, settings=site.settings)
    again = deliver(whoknows.load(root), site.settings)
    assert (again.open_questions, again.digests, len(site.posts())) == (2, [], 2)


@pytest.mark.parametrize("site", ["forum", "repository"], indirect=True)
def test_a_dry_run_posts_nothing_and_a_message_that_may_have_gone_is_not_repeated(site):
    tried = deliver(site.advisor, site.settings, dry_run=True)
    assert tried.digests and not (tried.failed or site.posts() or recorded(site.advisor))
    for status, is_recorded in ((403, False), (502, True)):
        site.server.mend()
        answer = Answer(status=status)
        site.server.fault = lambda call, a=answer: a if b"Automatic message" in call.body else None
        assert deliver(site.advisor, site.settings).failed
        assert bool(recorded(site.advisor)) == is_recorded
    tried = recorded(site.advisor)
    site.server.mend()
    sent = deliver(site.advisor, site.settings).digests
    assert not tried & {(one.user_id, item.id) for one in sent for item in one.items}


@pytest.mark.parametrize(
    ("entry", "has_link"),
    [
        ('send_to = "$HOOK/own"', True),
        ("cap = 5", False),
        ('send_to = "${HOOK}/all"', False),
        ('send_to = "$HOOK/own"\nprivate = false', False),
        ('send_to = "$HOOK/own"\nprivate = true\n[people.x]\nsend_to = "${HOOK}/own"', False),
        (f'send_to = "{DISCORD}"', False),
        (f'send_to = "{DISCORD}"\nprivate = true', True),
    ],
)
def test_only_a_private_address_gets_a_link(advisor, prefer, hooks, entry, has_link):
    prefer(f"[people.{most_asked(advisor)}]\n{entry}")
    deliver(advisor, LINKED)
    assert hooks.payloads() and bool(links_in(hooks.payloads())) == has_link
    assert not links_in(hooks.payloads("/all"))


@pytest.mark.parametrize("has_page", [True, False])
def test_mail_has_an_unsubscribe_header(advisor, prefer, mail, has_page):
    prefer(f'[people.{most_asked(advisor)}]\nsend_to = "{mail.address}&to=a@example.org"', None)
    deliver(advisor, settings_with(page_url=PAGES if has_page else None, contact="m@example.org"))
    (message,) = mail.messages
    target, one_click = message["List-Unsubscribe"].strip(), message["List-Unsubscribe-Post"]
    if has_page:
        assert target == f"<{PAGES}{PATH}{links_in(message.get_content())[0]}/stop>"
        assert one_click == "List-Unsubscribe=One-Click"
    else:
        assert target.startswith("<mailto:m@example.org?") and not one_click


def test_a_link_is_one_persons_and_works_until_it_expires_or_is_revoked(advisor):
    home, now = advisor.home, datetime.now(UTC)
    ada, bo = (links_in(link_for(home, id_, LINKED.digest, now))[0] for id_ in ("Åda/1", "bo"))

    def holder(token, days=29):
        return holder_of(home.workspace, token, now + timedelta(days=days))[1]

    assert (holder(ada), holder(bo)) == ("Åda/1", "bo")
    assert (home.state / "links.key").stat().st_mode & 0o077 == 0
    with pytest.raises(BadLink, match="expired"):
        holder(ada, days=31)
    revoke_links(home, "bo")
    mixed = f"{ada.partition('.')[0]}.{bo.partition('.')[2]}"
    for token in (bo, mixed, ada[:-1], ada.partition(".")[0], ada[5:], "", "é.é"):
        with pytest.raises(BadLink):
            holder(token)
    assert holder(ada) == "Åda/1"
    assert holder(links_in(link_for(home, "bo", LINKED.digest, now))[0]) == "bo"
    (home.state / "links.key").unlink()
    with pytest.raises(BadLink):
        holder(ada)
