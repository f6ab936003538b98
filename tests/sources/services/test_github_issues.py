from tests.servers.rig import DAY, START, row
from whoknows.storage.fetched import changes_since


def answerers(community):
    return community.answers.select("question_id", "author_id").rows()


def resolve(tracker, *numbers, by=7):
    for number in numbers:
        tracker.server.assign(number, by)
        tracker.server.close(number, START + DAY + number)


def test_where_assignees_resolve_issues_they_answered_and_comments_are_comments(tracker):
    tracker.fill(5)
    resolve(tracker, 1, 2)
    tracker.server.assign(2, 7, 8)
    tracker.server.assign(3, 9)  # still open
    tracker.server.assign(4, 9)
    tracker.server.close(4, START + DAY, "NOT_PLANNED")
    tracker.server.reply(1, 1, START + DAY, 2)
    community = tracker.fetch()
    assert answerers(community) == [("1", "7"), ("2", "7"), ("2", "8")]
    assert community.answers["created"][0].timestamp() == START + DAY + 1
    assert community.comments["author_id"].to_list() == list("333332")
    assert community.people["handle"].to_list() == ["René2", "René3", "René7", "René8"]
    assert community.questions["closed"].to_list() == [True, True, False, True, False]
    assert tracker.summary.kind == "tracker"


def test_otherwise_replies_are_answers_and_a_setting_decides(tracker):
    tracker.fill(3)
    resolve(tracker, 1)
    for number in (2, 3):
        tracker.server.close(number, START + DAY)
    assert answerers(tracker.fetch()) == [("1", "3"), ("2", "3"), ("3", "3")]
    assert answerers(tracker.tables(answered_by="resolver")) == [("1", "7")]


def test_a_reopened_issue_has_no_resolver(tracker):
    tracker.fill(2)
    resolve(tracker, 1, 2)
    tracker.sync()
    tracker.server.threads[1].update(closed=False, stateReason="REOPENED")
    assert answerers(tracker.fetch()) == [("2", "7")]


def test_changes_cannot_be_told_across_a_change_of_rule(tracker):
    tracker.fill(4)
    by_replies = tracker.sync()
    resolve(tracker, 1, 2)
    by_resolvers = tracker.sync()
    assert changes_since(tracker.folder, by_replies) is None
    assert changes_since(tracker.folder, by_replies, "replies").ids == ["1", "2"]
    resolve(tracker, 3)
    tracker.sync()
    changes = changes_since(tracker.folder, by_resolvers)
    assert [answerers(batch) for batch in changes.batches] == [[("3", "7")]]
    assert (changes.totals.kind, changes.totals.reading.answered_by) == ("tracker", "resolver")


def test_pull_requests_discussions_bots_and_minimised_comments_stay_out(tracker):
    server = tracker.server
    server.ask(1, START, 2, issueType={"name": "Bug"})
    server.pinned = {1}
    server.reply(1, 1, START + 1, -2)
    server.reply(1, 2, START + 2, 4, author={"__typename": "User", "login": "acme-ci-robot"})
    server.reply(1, 3, START + 3, 4, isMinimized=True)
    for comment_id in range(10, 50):
        server.reply(1, comment_id, START + comment_id, 5)
    server.ask(2, START, -2)
    for number, kind in ((3, "PullRequest"), (4, "Discussion")):
        server.type = kind
        server.ask(number, START, 2)
    community = tracker.fetch()
    assert community.questions["id"].to_list() == ["1"]
    assert answerers(community) == [("1", "5")] * 40
    question = row(community.questions, 1)
    assert (question["category"], question["pinned"]) == ("Bug", True)
    assert tracker.summary.skipped == {"written by a bot": 3, "deleted or hidden reply": 1}


def test_an_old_issue_that_is_deleted_or_transferred_goes_at_once(tracker, short_pages):
    tracker.fill(25)
    tracker.sync()
    assert tracker.calls() == 1
    tracker.server.delete(2)
    assert tracker.ids() == set(range(1, 26)) - {2}
