import json
import re
import subprocess
import sys
from datetime import UTC, datetime

import polars as pl
import pytest

from tests.web.serving import BREAD, PAGES, ask, home_of, opt_out, serving
from whoknows.serving.requests import MAX_BODY
from whoknows.storage.asked import Ask, Record
from whoknows.web.guard import MOST_BYTES
from whoknows.web.messages import MOST_QUESTIONS

JSON = {"Content-Type": "application/json"}


def ids(people):
    return [person["user_id"] for person in people]


@pytest.mark.parametrize("model", ["router", "ql", "iglms"])
def test_route_replies_as_ask_does(client, command, workspace, model):
    asker = client.post("/api/route", json=BREAD).json()["experts"][0]["user_id"]
    question = {"id": 7, "body": "<p>My oven</p>", "tags": ["bread"], "asker_id": asker} | BREAD
    reply = client.post("/api/route", json=question | {"top": 3, "model": model}).json()
    asked = command(
        *("ask", BREAD["title"], "--body", question["body"], "--tag", "bread", "--asker", asker),
        *("--top", 3, "--model", model, "--workspace", workspace, "--json"),
    )
    assert reply == asked.json() | {"id": "7"}
    assert len(reply["experts"]) == 3 and asker not in ids(reply["experts"])


def test_top_may_stand_in_the_query_and_the_body_wins(client):
    assert len(client.post("/api/route?top=2", json=BREAD).json()["experts"]) == 2
    assert len(client.post("/api/route?top=2", json=BREAD | {"top": 7}).json()["experts"]) == 7


def test_batch_replies_as_route_does(client, command, workspace, tmp_path):
    questions = [
        {"id": "a/1", "created": "2024-03-01T04:00:00+02:00"} | BREAD,
        {"id": "b", "title": "qqq zzz"},
        {"id": "c", "title": "Which eyepiece?", "tags": ["telescopes"], "views": 3},
        {"id": "d", "title": "qqq", "tags": "<bread><telescopes>"},
    ]
    file = tmp_path / "questions.jsonl"
    file.write_text("\n".join(map(json.dumps, questions)))
    lines = command("route", file, "--workspace", workspace, "--json").out.splitlines()
    results = client.post("/api/route/batch", json={"questions": questions}).json()["results"]
    assert results == [json.loads(line) for line in lines]
    assert [bool(result["note"]) for result in results] == [False, True, False, False]
    assert client.post("/api/route/batch", json={"questions": []}).json()["results"] == []


def test_suggestions_are_those_of_suggest(client, command, workspace):
    person = client.get("/api/people").json()["items"][0]["user_id"]
    reply = client.get("/api/suggestions", params={"id": person, "top": 2}).json()
    assert (
        reply == command("suggest", person, "--top", 2, "--workspace", workspace, "--json").json()
    )
    assert len(reply["questions"]) == 2


def test_open_questions_come_longest_waiting_first(client, community):
    reply = client.get("/api/open?days=36500&limit=4&offset=1&top=2").json()
    unanswered = community.questions.join(
        community.answers, left_on="id", right_on="question_id", how="anti"
    ).sort("created")
    unsolved = community.questions.filter(pl.col("accepted_answer_id").is_null())
    assert unanswered.height < reply["total"] < unsolved.height
    listed = [question["id"] for question in reply["items"]]
    assert len(listed) == 4 and listed == [id_ for id_ in unsolved["id"] if id_ in listed]
    assert {len(question["experts"]) for question in reply["items"]} == {2}
    assert client.get("/api/open?offset=99999").json()["items"] == []


def test_people_are_found_by_words_of_their_name_or_by_id(client):
    def found(search):
        return ids(client.get("/api/people", params={"q": search}).json()["items"])

    person = client.get("/api/people").json()["items"][5]
    first, last = person["name"].split()
    assert person["user_id"] in found(f" {last.upper()} {first[:3].lower()}")
    assert found(person["user_id"]) == [person["user_id"]]
    assert found(".*") == []
    for typed in (f" @{first}{last} ", person["name"].upper().replace("A", "Á")):
        assert found(typed)[0] == person["user_id"]
        for path in ("/api/person", "/api/suggestions"):
            assert client.get(path, params={"id": typed}).json()["user_id"] == person["user_id"]


def test_a_profile_shows_the_planted_subject_and_people_who_share_it(client, planted):
    person = client.get("/api/people").json()["items"][0]["user_id"]
    profile = client.get("/api/person", params={"id": person}).json()
    subject = planted.subject_of(person)
    assert profile["topics"][0]["name"] == subject
    assert sum(month["answers"] for month in profile["activity"]) == profile["answers"]
    assert person not in ids(profile["similar"])
    assert planted.subject_of(profile["similar"][0]["user_id"]) == subject


def test_tags_are_led_by_their_planted_experts(client, planted):
    tags = client.get("/api/topics?kind=tag").json()["items"]
    assert [planted.subject_of(tag["leaders"][0]["user_id"]) for tag in tags] == [
        tag["name"] for tag in tags
    ]
    assert client.get("/api/topics?q=BREAD").json()["items"][0]["name"] == "bread"
    everything = client.get("/api/topics").json()["items"]
    neglected = client.get("/api/topics?gap=neglected").json()["items"]
    flagged = [topic for topic in everything if topic["neglected"]]
    assert neglected and neglected == sorted(flagged, key=lambda topic: -topic["unanswered"])


def test_each_tag_and_topic_leads_to_its_open_questions(client):
    for kind in ("tag", "topic"):
        topic = client.get(f"/api/topics?kind={kind}").json()["items"][0]
        reply = client.get("/api/open", params={"tag": topic["name"].upper()}).json()
        assert (
            0 < reply["total"] == topic["open"] < client.get("/api/open?days=9999").json()["total"]
        )
        assert all(question["experts"] for question in reply["items"])
    assert client.get("/api/open?tag=nothing").json()["total"] == 0


def test_a_chance_is_the_same_on_open_and_among_a_persons_suggestions(client):
    question = client.get("/api/open").json()["items"][-1]
    expert = question["experts"][0]
    suggested = client.get(f"/api/suggestions?id={expert['user_id']}&top=100").json()["questions"]
    chances = {one["id"]: one["expert"]["chance"] for one in suggested}
    assert chances[question["id"]] == pytest.approx(expert["chance"], rel=1e-4)


def test_open_questions_tell_who_has_been_asked(own_client, own_workspace):
    question = own_client.get("/api/open").json()["items"][0]
    staying, leaving, *_ = question["experts"]
    for person in (staying, leaving):
        asks = [Ask(question["id"], [], 0.5)]
        Record(home_of(own_workspace)).add(
            person["user_id"], asks, datetime(2024, 3, 4, tzinfo=UTC)
        )
    Record(home_of(own_workspace)).reply(staying["user_id"], question["id"], "taken")
    opt_out(own_workspace, leaving["user_id"])
    search = {"q": f"#{question['id']}"}
    [found] = own_client.get("/api/open", params=search).json()["items"]
    assert ids(found["asked"]) == [staying["user_id"]] and found["excerpt"] and found["asker"]
    assert "on 4\xa0Mar\xa02024, who is taking it." in own_client.get("/open", params=search).text


def test_settings_of_serve_say_which_questions_are_open(client, workspace):
    with serving(workspace, assignments=['open.skip_tags=["bread"]']) as skipping:
        assert skipping.get("/api/open?tag=bread").json()["total"] == 0
    assert client.get("/api/open?tag=bread").json()["total"] > 0


def test_an_opt_out_holds_everywhere_at_once(own_client, own_workspace):
    get = own_client.get
    [person, *bakers] = ids(get("/api/topics?q=bread").json()["items"][0]["leaders"])
    name = get(f"/api/person?id={person}").json()["name"]
    leaving = {person} | {
        own_client.post("/api/route", json=BREAD | {"model": model}).json()["experts"][0]["user_id"]
        for model in ("router", "ql", "iglms")
    }
    peer = next(
        baker
        for baker in bakers
        if baker not in leaving
        and leaving & {*ids(get(f"/api/person?id={baker}").json()["similar"])}
    )

    def mentions():
        lists = "open?days=365", f"people?q={name}", f"person?id={peer}", "topics?q=bread"
        replies = [get(f"{root}/{path}") for root in ("", "/api") for path in lists] + [
            ask(own_client, **BREAD),
            ask(own_client, **BREAD, expertise_only="true"),
            own_client.post("/api/route", json=BREAD),
            own_client.post("/api/route/batch", json={"questions": [BREAD]}),
        ]
        assert {reply.status_code for reply in replies} == {200}
        return [leaving & {*re.findall(r'(?:\?id=|"user_id": ")(\w+)', r.text)} for r in replies]

    assert all(mentions())
    opt_out(own_workspace, *leaving)
    assert not any(mentions())
    for path in ("/person", "/api/person", "/api/suggestions"):
        hidden, absent = get(f"{path}?id={person}"), get(f"{path}?id=nobody")
        assert (hidden.status_code, hidden.text) == (404, absent.text.replace("nobody", person))


def test_nobody_is_named_while_the_opt_outs_cannot_be_read(own_client, own_workspace):
    home_of(own_workspace).preferences_file.write_text("opt_out = [")
    replies = [own_client.get(path) for path in ("/people", "/api/topics", "/api/health")]
    for reply in (*replies, own_client.post("/api/route", json=BREAD)):
        assert reply.status_code == 503 and "preferences.toml" in reply.text


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("route", {}, "`title`"),
        ("route", [], "The body"),
        ("route", BREAD | {"top": 0}, "`top`"),
        ("route?top=101", BREAD, "`top`"),
        ("route?tpo=3", BREAD, "`tpo`"),
        ("route", BREAD | {"model": "tuef"}, "iglms"),
        ("route", BREAD | {"model": "os:getcwd"}, "iglms"),
        ("route/batch?model=os:getcwd", {"questions": [BREAD]}, "iglms"),
        ("route", BREAD | {"created": "soon"}, "`created`"),
        ("route", BREAD | {"created": "0001-01-01T00:00:00+10:00"}, "`created`"),
        ("route", BREAD | {"body": "x" * 1_000_001}, "`body`"),
        ("route", BREAD | {"tags": "a," * 101}, "tags"),
        ("route", {"title": "half an emoji \ud83d"}, "`title`"),
        ("route", BREAD | {"tags": ["\ud83d"]}, "tags"),
        ("route", BREAD | {"id": "\ud83d"}, "id"),
        ("route/batch", {"questions": [BREAD, {}]}, "`questions.1.title`"),
        ("route/batch", {"questions": [BREAD] * (MOST_QUESTIONS + 1)}, "1000"),
        ("route/batch", {"questions": [BREAD] * 201, "top": 100}, "20,000"),
    ],
)
def test_bad_input_gets_one_short_message(client, path, body, named):
    reply = client.post(f"/api/{path}", content=json.dumps(body), headers=JSON)
    assert reply.status_code == 422
    assert named in reply.json()["detail"] and len(reply.text) < 300


def test_the_longest_body_is_taken_in_any_script(client):
    question = BREAD | {"body": "🍞" * MAX_BODY}
    reply = client.post("/api/route", content=json.dumps(question), headers=JSON)
    assert reply.json()["experts"]


def test_what_is_not_json_is_called_so(client):
    for reply in (
        client.post("/api/route", content="{", headers=JSON),
        client.post("/api/route", data=BREAD),
    ):
        assert reply.status_code == 422 and "application/json" in reply.json()["detail"]
    assert client.post("/api/route", content="[" * 100_000, headers=JSON).status_code == 400


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "kind"),
    [("/api/route", "application/json"), ("/", "application/x-www-form-urlencoded")],
)
def test_a_body_past_the_limit_is_refused(client, path, kind, chunked):
    body = b"title=a&body=".ljust(MOST_BYTES + 1, b"a")
    content = iter([body]) if chunked else body
    reply = client.post(path, content=content, headers={"Content-Type": kind})
    assert reply.status_code == 413 and "16,000,000" in reply.text


def test_openapi_types_what_is_really_sent(client):
    description = client.get("/openapi.json").json()
    person = client.get("/api/people").json()["items"][0]["user_id"]
    bodies = {"/api/route": BREAD, "/api/route/batch": {"questions": [BREAD]}}
    assert len(description["paths"]) == 9
    for path, methods in description["paths"].items():
        [(method, operation)] = methods.items()
        query = {} if path in bodies else {"id": person}
        reply = client.request(method, path, params=query, json=bodies.get(path))
        name = operation["responses"]["200"]["content"]["application/json"]["schema"]["$ref"]
        schema = description["components"]["schemas"][name.split("/")[-1]]
        assert reply.json().keys() == schema["properties"].keys()


def test_serving_loads_no_prefect(workspace, request):
    script = (
        "import sys; from tests.web.serving import serving\n"
        f"with serving({str(workspace)!r}) as client:\n"
        f"    for page in {PAGES!r}: client.get(page).raise_for_status()\n"
        "assert 'prefect' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=request.config.rootpath)
