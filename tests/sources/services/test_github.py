import json

import pytest

from tests.servers.base import Answer
from tests.servers.rig import DAY, START
from whoknows.errors import WhoknowsError


def test_nested_replies_page_and_the_chosen_answer_is_dated(repository):
    repository.fill(1)
    for comment_id in range(1, 41):
        repository.server.reply(1, comment_id, START + DAY, 4, under=1001)
    repository.server.reply(1, 41, START + DAY, 4, isMinimized=True)
    repository.server.reply(1, 42, START + DAY, 2, under=1001)
    repository.server.accept(1, 40, START + 2 * DAY)
    community = repository.fetch()
    assert len(community.answers) == 41
    ((post_id, kind, at),) = community.votes.rows()
    assert (post_id, kind, at.timestamp()) == ("C40", "accepted", START + 2 * DAY)


def test_only_question_categories_are_read_unless_the_url_names_another(repository):
    repository.fill(1)
    repository.server.ask(
        2, START, 2, category={"name": "Idées", "slug": "idées", "isAnswerable": False}
    )
    assert repository.fetch().questions["id"].to_list() == ["1"]
    assert repository.summary.skipped == {"discussion outside Q&A categories": 1}
    repository.source += "/discussions/categories/id%C3%A9es"
    repository.start_afresh()
    assert repository.fetch().questions["id"].to_list() == ["2"]


def test_a_discussion_has_its_category_its_pin_and_the_askers_follow_ups(repository):
    repository.fill(2)
    repository.server.reply(1, 1, START + DAY, 2, under=1001)
    repository.sync()
    repository.server.pinned = {2}
    community = repository.fetch()
    assert community.questions.select("category", "pinned").rows() == [
        ("Q&A", False),
        ("Q&A", True),
    ]
    assert community.comments.select("id", "question_id", "author_id").rows() == [("C1", "1", "2")]


def test_null_nodes_are_passed_over(repository):
    repository.fill(1)
    repository.server.threads[1]["children"].append(None)
    repository.server.threads[1]["labels"]["nodes"].append(None)
    assert len(repository.fetch().answers) == 1


def test_waits_out_each_kind_of_rate_limit(repository, clock):
    repository.fill(1)
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": clock.now + 300}
    repository.server.fail_with(
        Answer({"errors": [{"type": "RATE_LIMITED", "message": "Exceeded"}]}, headers=spent),
        Answer({"message": "Slow down"}, 403, {"retry-after": 17}),
        Answer({"message": "You have exceeded a secondary rate limit"}, 403),
    )
    assert len(repository.fetch().questions) == 1
    assert clock.pauses == [301, 17, 60]


def test_a_heavy_query_is_tried_smaller_and_its_partial_data_dropped(repository):
    repository.sync()
    repository.server.mend()
    repository.fill(1)
    error = {"type": "RESOURCE_LIMITS_EXCEEDED", "path": ["repository", "t1"]}
    partial = Answer({"data": {"repository": {"t1": None}}, "errors": [error]})
    repository.server.fail_with(None, Answer(status=502), partial)
    assert len(repository.fetch().answers) == 1
    sizes = [json.loads(call.body)["variables"]["size"] for call in repository.server.calls]
    assert sizes[1:] == [32, 16, 8]


@pytest.mark.parametrize(
    ("token", "name", "cause"),
    [
        ("", "tool", "needs a token"),
        ("old", "tool", "HTTP 401"),
        (None, "tol", "Could not resolve"),
    ],
)
def test_refusals_name_the_cause(repository, monkeypatch, token, name, cause):
    if token is not None:
        monkeypatch.setenv("GITHUB_TOKEN", token)
    repository.source = f"https://github.com/acme/{name}"
    with pytest.raises(WhoknowsError, match=f"{cause}.*GITHUB_TOKEN"):
        repository.sync()
