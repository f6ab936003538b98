"""Every count on the pages, against the same count made from the source in plain Python."""

import re
from collections import Counter
from datetime import datetime, timedelta
from functools import cached_property

import pytest
from lxml import html

from tests.communities import train
from tests.exports import QUICK
from tests.web.serving import opt_out, serving
from tests.web.threads import make_threads, name_of, write_dump, write_forum, write_tracker

OPTED_OUT = 7  # a leader of several tags
DAY = timedelta(days=1)


class Truth:
    def __init__(self, is_tracker):
        self.threads, self.is_tracker = make_threads(), is_tracker
        self.posts = [p for t in self.threads for p in [(t.asker, t.created), *t.replies]]
        self.newest = max(at for _, at in self.posts)
        self.since = self.threads[-1000].created

    def answer_posts(self, thread):
        replies = thread.replies[: thread.solved] if self.is_tracker else thread.replies
        return [(person, at) for person, at in replies if person != thread.asker]

    def answers_to(self, thread):
        """When each person first answered it."""
        return dict(reversed(self.answer_posts(thread)))

    @cached_property
    def answers(self):
        return [(p, at, t) for t in self.threads for p, at in self.answers_to(t).items()]

    @cached_property
    def people(self):
        return {person for person, _, _ in self.answers} - {OPTED_OUT}

    def counts_of(self, person):
        times = [at for who, at, _ in self.answers if who == person]
        return len(times), sum(at > self.newest - 30 * DAY for at in times)

    def tags_of(self, person):
        return Counter(tag for who, _, t in self.answers if who == person for tag in t.tags)

    def last_active(self, person):
        return day(max(at for who, at in self.posts if who == person))

    def open_since(self, start, tag=None):
        def is_open(thread):
            is_quiet = self.answers_to(thread) and thread.replies[-1][1] <= self.newest - 3 * DAY
            is_over = thread.solved or thread.dismissed
            return not is_over and (is_quiet or not self.answers_to(thread))

        asked = (t for t in self.threads if t.created >= start and tag in (None, *t.tags))
        return list(filter(is_open, asked))


def day(time):
    return f"{time.day} {time:%b %Y}"


def text(element):
    return " ".join(element.text_content().split())


def numbers(element):
    return [int(n.replace(",", "")) for n in re.findall(r"\b\d[\d,]*\b", text(element))]


def within(element, name):
    return element.find_class(name)


def person_in(element):
    return int(text(within(element, "name")[0]).removeprefix("Potter"))


@pytest.fixture(scope="module", params=[write_dump, write_forum, write_tracker])
def site(request, tmp_path_factory):
    source, workspace = tmp_path_factory.mktemp("pottery"), tmp_path_factory.mktemp("counts")
    truth = Truth(request.param is write_tracker)
    request.param(truth.threads, source)
    train(source, workspace, QUICK)
    opt_out(workspace, name_of(OPTED_OUT))
    with serving(workspace) as client:
        yield truth, lambda path: html.fromstring(client.get(path).raise_for_status().text)


def test_ask(site):
    truth, get = site
    start = get("/")
    assert numbers(within(start, "welcome")[0].find("p")) == [1200, len(truth.people) + 1]
    assert f"Posts up to {day(truth.newest)}" in text(start.find(".//footer"))
    experts = within(get("/?title=Why does my kiln shelf fail?"), "expert")
    assert len(experts) >= 5 and any("questions with “" in text(one) for one in experts)
    for expert in experts:
        person, said = person_in(expert), text(expert)
        total, lately = truth.counts_of(person)
        assert re.search(rf"Answered {total} questions? in all, {lately} in the 30 days", said)
        assert f"Last active {truth.last_active(person)}" in said
        theirs = [thread for who, _, thread in truth.answers if who == person]
        for count, word in re.findall(r"Answered (\d+) questions with “(\w+)”", said):
            assert int(count) == sum(word in t.title or word in t.tags for t in theirs)
        tags = re.findall(r"(\w+) \((\d+)\)", said)
        assert tags and all(truth.tags_of(person)[tag] == int(count) for tag, count in tags)


def test_people(site):
    truth, get = site
    first, second = get("/people"), get("/people?offset=20")
    assert numbers(within(first, "lede")[0])[0] == len(truth.people)
    assert numbers(within(first, "pager")[0]) == [1, 20, len(truth.people)]
    rows = first.findall(".//tbody/tr") + second.findall(".//tbody/tr")
    assert {person_in(row): [text(cell) for cell in within(row, "figure")] for row in rows} == {
        person: [*map(str, truth.counts_of(person)), truth.last_active(person)]
        for person in truth.people
    }
    by_total = get("/people?sort=answers").findall(".//tbody/tr")
    totals = sorted((truth.counts_of(person)[0] for person in truth.people), reverse=True)
    assert [truth.counts_of(person_in(row))[0] for row in by_total] == totals[:20]
    found = numbers(within(get("/people?q=potter1"), "lede")[0])[0]
    assert found == sum(str(person).startswith("1") for person in truth.people)


def test_each_person(site):
    truth, get = site
    for person in sorted(truth.people)[::3]:
        page = get(f"/person?id={person}")
        head = within(page, "profile")[0].find(".//p")
        assert tuple(numbers(head)[:2]) == truth.counts_of(person)
        assert truth.last_active(person) in text(head)
        months = Counter(f"{at:%B %Y}" for who, at, _ in truth.answers if who == person)
        bars = [re.match(r"(.*): (\d+)", text(bar)) for bar in page.findall(".//rect/title")]
        assert {bar[1]: int(bar[2]) for bar in bars} == months
        peak = re.match(r"Busiest in (.*), with (\d+)", text(page.find(".//figcaption")))
        assert months[peak[1]] == int(peak[2]) == max(months.values())
        tags = page.get_element_by_id("topics").findall(".//li")
        assert {text(tag.find("a")): numbers(tag)[0] for tag in tags} == truth.tags_of(person)
        assert all(within(get(tag.find("a").get("href")), "tally") for tag in tags)
        for other in within(page.get_element_by_id("similar"), "who"):
            assert numbers(other.find(".//p"))[0] == truth.counts_of(person_in(other))[0]
            assert truth.last_active(person_in(other)) in text(other)


def test_topics_and_their_gaps(site):
    truth, get = site
    page, shares = get("/topics"), {}
    assert f"from {day(truth.since)} to {day(truth.newest)}" in text(within(page, "lede")[0])
    rows = page.xpath("//li[@class='pair']")
    assert len(rows) == 6
    for row in rows:
        tag = text(row.find(".//h2"))
        asked = [t for t in truth.threads[-1000:] if tag in t.tags and not t.dismissed]
        unanswered = sum(not truth.answers_to(thread) for thread in asked)
        waiting = truth.open_since(truth.since, tag)
        percent = round(100 * unanswered / len(asked))
        assert numbers(row.find(".//p")) == [len(asked), percent, len(waiting)]
        assert numbers(within(get(row.find(".//p/a").get("href")), "lede")[0])[0] == len(waiting)

        given = Counter(p for p, at, t in truth.answers if tag in t.tags and at >= truth.since)
        total, _ = given.total(), given.pop(OPTED_OUT, 0)
        leaders = {person_in(one): numbers(one.find("span"))[0] for one in row.findall(".//li")}
        assert leaders.items() <= given.items()
        assert list(leaders.values()) == sorted(given.values(), reverse=True)[:10]
        assert all(truth.last_active(person_in(one)) in text(one) for one in row.findall(".//li"))
        most = max(given.values())
        if most / total >= 0.5:
            assert f"{name_of(next(iter(leaders)))} gave {most / total:.0%}" in text(row)
        shares[tag] = {"neglected": [unanswered, len(asked)], "fragile": [most, total]}

    choices = numbers(page.xpath("//nav[@aria-label='Show']")[0])
    for gap, planted, count in zip(
        ("neglected", "fragile"), ("raku", "moulds"), choices, strict=True
    ):
        bars = page.get_element_by_id(gap).findall(".//li")
        assert (text(bars[0].find(".//a")), len(bars)) == (planted, count)
        for bar in bars:
            part, whole = shares[text(bar.find(".//a"))][gap]
            assert numbers(bar) == [part, whole, round(100 * part / whole)]


def test_open(site):
    truth, get = site
    page = get("/open?days=90")
    periods = [numbers(choice.find("span"))[0] for choice in page.xpath("//main//nav[1]/a[span]")]
    assert periods == [len(truth.open_since(truth.newest - n * DAY)) for n in (14, 90, 9999)]
    waiting, rows = truth.open_since(truth.newest - 90 * DAY), page.xpath("//li[@class='pair']")
    assert numbers(within(page, "lede")[0])[0] == len(waiting) and len(rows) == 20
    for thread, row in zip(waiting, rows, strict=False):
        asker = "" if thread.asker == OPTED_OUT else f"by {name_of(thread.asker)} "
        days = (truth.newest - thread.created).days
        wait = f"{days} days" if days < 60 else "(60 days|2 months)"
        facts = f"#{thread.id} · asked {asker}on {day(thread.created)} · waiting {wait}"
        assert re.match(facts, text(row.find(".//p")))
    found = numbers(within(get("/open?q=PEDAL"), "lede")[0])[0]
    assert found == sum("pedal" in t.title for t in truth.open_since(truth.threads[0].created))


def test_impact(site):
    truth, get = site
    rows = get("/impact").findall(".//tbody/tr")
    assert len(rows) == 12
    for row in rows:
        start = datetime.fromisoformat(f"{text(row[0])[:10]}T00:00Z")
        asked = [t for t in truth.threads if start <= t.created < start + 7 * DAY]
        answered = sum(bool(truth.answers_to(thread)) for thread in asked)  # none takes a week
        people = {person for person, at, _ in truth.answers if start <= at < start + 7 * DAY}
        share = f"{answered / len(asked):.0%}" if asked else "–"
        assert [text(row[at]) for at in (1, 2, 4)] == [str(len(asked)), share, str(len(people))]


def test_quality(site):
    truth, get = site
    first = {person: at for person, at, _ in sorted(truth.answers, key=lambda a: a[1])[::-1]}

    def scored(wait):
        """The replayed questions that waited this long, and then someone known answered."""
        return sum(
            min(answers.values()) > thread.created + wait
            and any(first[person] < thread.created + wait for person in answers)
            for thread in truth.threads[-240:]
            if (answers := truth.answers_to(thread))
            and (not wait or thread.created + wait + 14 * DAY <= truth.newest)
        )

    said = text(get("/quality"))
    answered = (at for t in truth.threads for _, at in truth.answer_posts(t))
    newest = max(truth.threads[-1].created, *answered)
    assert f"The newest question or answer is from {day(newest)}" in said
    assert f"the {scored(0 * DAY)} questions ({scored(0 * DAY) / 240:.0%} of those" in said
    assert f"on {scored(DAY)} past questions" in said
