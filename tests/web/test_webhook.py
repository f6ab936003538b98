"""The example in the manual, run as it stands."""

import asyncio
import hmac
import json
import re
from pathlib import Path

import httpx
import pytest

from tests.web.serving import BREAD, TOKEN

MANUAL = Path(__file__).parents[2] / "docs" / "web.md"
SECRET = "shared with the forum"
POST = {
    "topic_id": 41,
    "topic_title": BREAD["title"],
    "topic_archetype": "regular",
    "post_number": 1,
    "cooked": "<p>The starter is lively.</p>",
    "user_id": 8,
    "created_at": "2024-01-02T10:00:00.000Z",
}


@pytest.fixture
def deliver(locked, monkeypatch):
    monkeypatch.setenv("DISCOURSE_SECRET", SECRET)
    monkeypatch.setenv("WHOKNOWS_TOKEN", TOKEN)
    monkeypatch.setenv("WHOKNOWS_URL", str(locked.base_url))
    example = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1], example)

    async def send(post, secret=SECRET, event="post_created"):
        body = json.dumps({"post": post}).encode()
        signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
        headers = {"X-Discourse-Event": event, "X-Discourse-Event-Signature": f"sha256={signature}"}
        async with httpx.AsyncClient(transport=httpx.ASGITransport(example["app"])) as forum:
            return await forum.post("http://hook/discourse", content=body, headers=headers)

    return lambda *post, **options: asyncio.run(send(*post, **options))


def test_a_new_topic_is_routed_to_its_experts(deliver, planted, capsys):
    assert deliver(POST).status_code == 200
    printed = json.loads(capsys.readouterr().out)
    assert printed["topic"] == "41" and "8" not in printed["ask"]
    assert planted.subject_of(next(iter(printed["ask"]))) == "bread"


def test_all_else_is_left_alone(deliver, capsys):
    assert deliver(POST, secret="another").status_code == 401
    assert deliver(POST, event="ping").status_code == 200
    assert deliver(POST | {"post_number": 2}).status_code == 200
    assert deliver(POST | {"topic_archetype": "private_message"}).status_code == 200
    assert capsys.readouterr().out == ""
