import json
import logging
import re

import pytest

from tests.digest.services import DISCORD, SLACK, TEAMS
from tests.servers.base import Answer
from whoknows.digest.sending import BREAK, Address, send

LOUD = "<!channel> <@123> <@&45> @everyone <at>ada</at> <https://a.test|me> [me](https://a.test)"
MARKED = "**bold** _x_ ||spoiler|| `code` <b>tag</b> {{DATE(2030-01-01T00:00:00Z)}}"
LINK = "https://example.org/questions/1?a=b"


def strings(payload):
    if isinstance(payload, dict):
        payload = list(payload.values())
    if isinstance(payload, list):
        return [text for part in payload for text in strings(part)]
    return [payload] if isinstance(payload, str) else []


@pytest.mark.parametrize("options", ["", "?format=markdown"])
@pytest.mark.parametrize("address", [SLACK, DISCORD, TEAMS, "json://127.0.0.1/hook"])
def test_nothing_pings_or_labels_a_link(hooks, address, options):
    assert send(address + options, LOUD, LOUD)
    (payload,) = hooks.payloads()
    text = " ".join(strings(payload))
    assert "everyone" in text
    assert not re.search(r"<[!@\w]|@\w|\]\(", text)
    assert "mention" not in json.dumps(payload)


def test_slack_gets_entities_once_and_no_markup(hooks):
    send(SLACK, "a < b & c", "a < b & *c*")
    (payload,) = hooks.payloads()
    assert payload["mrkdwn"] is False
    assert payload["attachments"][0]["title"] == "a &lt; b &amp; c"
    assert payload["attachments"][0]["text"] == "a &lt; b &amp; *c*"


@pytest.mark.parametrize("address", [DISCORD, TEAMS])
def test_markdown_is_escaped_once_in_title_and_text(hooks, address):
    send(address, MARKED, f"{MARKED}\n# heading")
    text = "\n".join(strings(hooks.payloads()))
    assert not re.search(r"[*_|`#]|\{\{", re.sub(r"\\.", "", text))
    assert re.sub(r"\\(.)", r"\1", text).replace(BREAK, "").count(MARKED) == 2


def test_a_link_on_its_own_line_still_works(hooks):
    send(DISCORD, "Title", f"{LINK}\nhttps://example.org/@everyone/a_b")
    lines = hooks.payloads()[0]["content"].splitlines()
    assert lines[1:] == [LINK, "https://example.org/%40everyone/a_b"]


def test_teams_gets_a_link_in_the_form_that_its_cards_take(hooks):
    send(TEAMS, "Title", "https://forum.example.org/t/a_b-c/1\nhttps://example.org/a)[b](c")
    lines = "\n".join(strings(hooks.payloads())).splitlines()
    assert r"[https://forum.example.org/t/a\_b-c/1](https://forum.example.org/t/a_b-c/1)" in lines
    assert any(line.endswith("](https://example.org/a%29%5Bb%5D%28c)") for line in lines)


@pytest.mark.parametrize(
    ("address", "is_personal"),
    [
        ("mailto://127.0.0.1?from=bot@example.org&to=ada@example.org", True),
        ("mailto://127.0.0.1?from=bot@example.org&to=ada@example.org&cc=all@example.org", False),
        ("mailto://127.0.0.1?from=bot@example.org&to=ada@example.org,bo@example.org", False),
        ("slack://xoxb-1234-abcd/@U123", True),
        ("slack://xoxb-1234-abcd/#general", False),
        (f"{SLACK}/@U123", False),
        (DISCORD, False),
        (TEAMS, False),
    ],
)
def test_an_address_is_personal_only_if_its_kind_says_so(address, is_personal):
    assert Address(address).is_personal == is_personal


def test_mail_is_plain_text_with_one_subject(mail):
    assert send(f"{mail.address}&to=ada@example.org", "Zoë\r\nBcc: eve", f"<b>é</b>\n{LINK}")
    (message,) = mail.messages
    assert (message["To"], message["Subject"]) == ("ada@example.org", "Zoë Bcc: eve")
    assert message.get_content_type() == "text/plain"
    assert message.get_content().replace(BREAK, "").splitlines() == ["<b>é</b>", LINK]


def test_a_long_text_goes_in_parts_that_discord_takes(hooks):
    lines = [f"line {number} {'*' * 40}" for number in range(100)]
    assert send(DISCORD, "Title", "\n".join(lines))
    parts = [payload["content"] for payload in hooks.payloads()]
    assert max(map(len, parts)) <= 2000
    assert all(line in "\n".join(parts).replace("\\", "") for line in lines)


@pytest.mark.parametrize("address", [f"{SLACK}?blocks=yes", DISCORD, TEAMS])
@pytest.mark.parametrize("line", ["word word\n", "<@*_&>](\n", f"{LINK}\n"])
def test_what_fits_goes_as_one_message(hooks, address, line):
    channel = Address(address)
    most = max(count for count in range(600) if channel.fits("Title", line * count))
    assert channel.send("Title", line * most) is None
    assert len(hooks.calls) == 1


def test_a_rate_limit_is_waited_out(hooks):
    hooks.fail_with(Answer(status=429, headers={"Retry-After": 1}))
    assert send(DISCORD, "Title", "Text")
    assert len(hooks.payloads()) == 1


def test_a_slow_service_is_waited_for(hooks):
    send(hooks.address("/hook"), "Title", "Text")
    assert hooks.timeouts == (60, 60)


def test_a_broken_connection_is_named(hooks):
    hooks.fail_with(Answer(b"ok", cut_after=1))
    assert "connection" in Address(SLACK).send("Title", "Text")


def test_failures_are_told_and_the_address_is_never_logged(hooks, caplog):
    caplog.set_level(logging.DEBUG)
    hooks.fail_after(0, Answer(status=404))
    assert Address(f"{SLACK}?optional=yes").send("Title", "Text") == "the service answered 404"
    assert not send("nonsense://secretsecret", "Title", "Text")
    assert not send("", "Title", "Text")
    assert "secret" not in caplog.text
