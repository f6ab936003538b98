"""Each page in Chromium, on a demo community whose titles, names, tags and ids hold markup."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.communities import train
from tests.waiting import PATIENCE
from tests.web.serving import BREAD, PAGES, TOKEN, serving
from whoknows.storage.workspace import DEMO
from whoknows.web.rendering import link

TITLE = ' <script>alert(1)</script><img src=x id="injected"> & {{ 7*7 }}'
NAME = '<b id="injected">Bo</b> O\'Neil ' + "W" * 40
TAG = "$x^$&"
ID = "../a/b?c=d&e#f %2F é"


@pytest.fixture(scope="module")
def site(community, tmp_path_factory):
    source, workspace = tmp_path_factory.mktemp("marked-up"), tmp_path_factory.mktemp("demo")
    busiest = community.answers.tail(150)["author_id"].mode().min()
    odd = pl.int_range(pl.len()) % 2 == 1
    community.questions.with_columns(
        pl.col("asker_id").replace(busiest, ID),
        pl.col("tags").list.eval(pl.element().replace("guitars", TAG)),
        title=pl.col("title") + TITLE,
        url=pl.when(odd).then(pl.lit("javascript:alert(1)//")).otherwise(pl.lit("https://q.test/"))
        + pl.col("id"),
    ).write_parquet(source / "questions.parquet")
    answers = community.answers.with_columns(pl.col("author_id").replace(busiest, ID))
    answers.write_parquet(source / "answers.parquet")
    community.people.with_columns(
        pl.col("id").replace(busiest, ID),
        name=pl.when(id=busiest).then(pl.lit(NAME)).otherwise("name"),
        url=pl.lit("javascript:alert(1)"),
    ).write_parquet(source / "people.parquet")
    train(source, workspace, community=DEMO)
    with serving(workspace) as client:
        yield str(client.base_url)


@pytest.fixture
def page(site, browser):
    """A tab that fails the test on a dialog, a breach of the policy or a request to elsewhere."""
    page, faults = browser.new_page(base_url=site), []
    page.set_default_timeout(1000 * PATIENCE)
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
    yield page
    page.close()
    assert not faults


def assert_sound(page):
    expect(page.locator(".synthetic")).to_contain_text("synthetic")
    facts = page.evaluate(
        """() => ({
            injected: document.querySelectorAll("#injected, script").length,
            oddLinks: [...document.links].filter(a => !/^https?:$/.test(a.protocol)).length,
            brokenImages: [...document.images].filter(image => !image.naturalWidth).length,
            unlabelled: [...document.querySelectorAll("input:not([type=hidden]), textarea")]
                .filter(field => !field.labels.length && !field.ariaLabel).length,
            overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
            otherHeadings: document.querySelectorAll("h1").length - 1,
        })"""
    )
    assert not any(facts.values()), (page.url, facts)


@pytest.mark.parametrize("width", [1280, 340])
def test_every_page_is_sound(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    person = link("/person", id=ID)
    for path in (*PAGES, link("/", title=BREAD["title"] + TITLE), person, link("/people", q=NAME)):
        assert page.goto(path).status == 200
        assert_sound(page)
    assert page.goto("/missing").status == 404
    assert_sound(page)


def test_asking_by_keyboard_alone(page, community):
    def has_like_question(title):
        return '"answered"' in page.request.post("/api/route", data={"title": title}).text()

    page.goto("/")
    expect(page.locator("#title")).to_be_focused()
    page.keyboard.type(next(filter(has_like_question, community.questions["title"].reverse())))
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_be_focused()
    page.wait_for_load_state()
    expect(page.locator(".expert")).to_have_count(5)
    first = page.locator(".expert").first
    expect(first).to_contain_text("% chance of answering")
    assert TITLE.strip() in "".join(page.locator(".evidence li").all_inner_texts())
    name = first.locator(".name").inner_text()
    page.keyboard.press("Tab")
    expect(first.locator(".name")).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(name)


def test_asking_nothing_or_nonsense_gets_advice(page):
    page.goto("/")
    page.get_by_role("button", name="Find people").click()
    expect(page.get_by_role("alert")).to_contain_text("Write a question")
    expect(page.locator("#title")).to_be_focused()  # or it could take the focus while we type
    page.get_by_label("Details").fill("</textarea> qqq")
    page.get_by_role("button", name="Find people").click()
    expect(page.locator(".empty")).to_contain_text("Add detail or tags")
    expect(page.get_by_label("Details")).to_have_value("</textarea> qqq")


def test_open_questions_unfold_and_turn_pages(page):
    page.goto("/open")
    page.get_by_role("link", name="All time").click()
    page.wait_for_url("**/open?days=36500")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("21–40")
    first = page.locator("li.pair").first
    expect(first.locator("h2")).to_contain_text(TITLE.strip())
    assert page.locator("h2 a[href^='https://q.test/']").count() > 0
    first.get_by_text("Why these people").click()
    expect(first.locator(".why").first).to_be_visible()


def test_from_a_search_to_a_person_to_their_tag(page):
    page.goto("/people")
    page.get_by_role("searchbox").fill("<b id")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name=NAME).click()
    expect(page.locator("h1")).to_have_text(NAME)
    for part in (".activity rect", "#similar a", "#suggestions h3"):
        expect(page.locator(part).first).to_be_visible()
    page.locator("#topics a").first.click()
    expect(page.locator("li.pair").first).to_contain_text(NAME)


def test_from_a_gap_or_a_search_to_the_open_questions_of_a_tag(page):
    page.goto("/topics")
    worst = page.locator("#neglected a").first
    name = worst.inner_text()
    worst.click()
    expect(page.locator("h1")).to_have_text(f"Open questions about {name}")
    page.go_back()
    page.get_by_role("searchbox").fill(TAG)
    page.keyboard.press("Enter")
    expect(page.locator("li.pair h2")).to_have_text([TAG])
    page.get_by_role("link", name="open question").click()
    expect(page.locator("li.pair .chip").first).to_have_text(TAG)


def test_signing_in_and_out(page, locked):
    page.goto(f"{locked.base_url}/people?q=a")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not the token")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{locked.base_url}/people?q=a")
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in")


@pytest.mark.parametrize("body", ["\nTwo\nlines", "хлеб " * 3000], ids=["short", "long"])
def test_back_forward_reload_and_a_copied_link_keep_the_question(page, browser, body):
    def ask(title):
        page.get_by_label("Question").fill(title)
        page.get_by_role("button", name="Find people").click()
        expect_answer(page, title)

    def expect_answer(tab, title):
        expect(tab.locator("#answer > h2")).to_contain_text(title)
        expect(tab.get_by_label("Question")).to_have_value(title)
        expect(tab.get_by_label("Details")).to_have_value(body)

    page.goto("/")
    page.get_by_label("Details").fill(body)
    ask(BREAD["title"])
    ask("Which eyepiece?")
    page.locator(".expert .name").first.click()
    page.wait_for_url("**/person?*")
    for step, title in (
        (page.go_back, "Which eyepiece?"),
        (page.go_back, BREAD["title"]),
        (page.go_forward, "Which eyepiece?"),
        (page.reload, "Which eyepiece?"),
    ):
        step()
        expect_answer(page, title)
    with browser.new_page() as colleague:
        colleague.goto(page.url)
        expect_answer(colleague, "Which eyepiece?")


def sign_in(page):
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def test_a_question_typed_while_signed_out_is_asked_after_signing_in(page, locked):
    page.goto(str(locked.base_url))
    sign_in(page)
    page.get_by_label("Question").fill(BREAD["title"])
    page.get_by_label("Details").fill("dough " * 2000)
    page.context.clear_cookies()
    page.get_by_role("button", name="Find people").click()
    sign_in(page)
    expect(page.get_by_label("Details")).to_have_value("dough " * 2000)
    expect(page.locator(".expert")).to_have_count(5)


def test_two_servers_on_one_host_leave_each_other_signed_in(page, locked, workspace):
    with serving(workspace, TOKEN) as second:
        for client in (locked, second):
            page.goto(str(client.base_url))
            sign_in(page)
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("Sign in")
    assert page.goto(str(locked.base_url)).status == 200
