import json
import os
import subprocess
import sys
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import whoknows
from tests.communities import before, train, write_source
from whoknows.cli.output import printable
from whoknows.history import History, rows_of
from whoknows.storage.attempts import latest_attempts
from whoknows.storage.tables import Tables
from whoknows.storage.workspace import Workspace

QUESTION = "Why is my sourdough loaf dense?"


def test_the_demo_names_a_planted_expert_and_calls_itself_synthetic(command, tmp_path):
    finished = command("demo", "--workspace", tmp_path, "--set", "lda.topics=16")
    assert finished.code == 0 and "synthetic" in finished.out
    assert "Answers most about bread" in finished.out.partition("\n1. ")[2].partition("\n2. ")[0]


def test_inspect_counts_and_writes_nothing(command, source, community, tmp_path):
    found = command("inspect", source, "--json", "--workspace", tmp_path / "unused").json()
    assert found["questions"] == community.questions.height
    assert found["answers"] == community.answers.height
    assert found["answerers"] == community.answers["author_id"].n_unique()
    assert not (tmp_path / "unused").exists()


@pytest.mark.parametrize("more", [[], ["--expertise-only"], ["--model", "cbdm"]])
def test_ask_names_experts_with_reasons_that_hold(command, workspace, planted, community, more):
    experts = command("ask", QUESTION, "--workspace", workspace, "--json", *more).json()["experts"]
    best = experts[0]
    assert len(experts) == 5 and planted.subject_of(best["user_id"]) == "bread"
    assert (best["chance"] is None) == bool(more)
    assert best["basis"] == "knowledge"
    answered = community.answers.filter(author_id=best["user_id"])["question_id"].to_list()
    theirs = community.questions.filter(pl.col("id").is_in(answered))
    title = theirs.filter(pl.col("title").str.contains("sourdough"))["title"][0]
    again = command("ask", title, "--top", 100, "--workspace", workspace, "--json", *more).json()
    [why] = (one["why"] for one in again["experts"] if one["user_id"] == best["user_id"])
    cited = [reason["question_id"] for reason in why if reason["kind"] == "answered"]
    assert cited and set(cited) <= set(answered)


@pytest.mark.parametrize("model", ["router", "ql", "iglms"])
def test_the_asker_and_those_who_opted_out_are_never_named(own_workspace, model):
    advisor = whoknows.load(own_workspace)

    def named(**more):
        return [e.user_id for e in advisor.ask(QUESTION, top=100, model=model, **more).experts]

    first, second = named()[:2]
    assert first not in named(asker_id=first)
    advisor.home.preferences_file.write_text(f'[people."{second}"]\nopt_out = true\n')
    assert second not in named()
    with pytest.raises(whoknows.WhoknowsError, match="opted out"):
        advisor.suggest(second)


def test_the_asker_is_left_out_however_they_are_given(workspace):
    advisor = whoknows.load(workspace)
    best = advisor.ask(QUESTION).experts[0]
    expected = advisor.ask(QUESTION, asker_id=best.user_id)
    assert advisor.ask(QUESTION, asker_id=best.name.lower()) == expected
    for id_ in (f" {best.user_id}", int(best.user_id), float(best.user_id)):
        assert advisor.route([{"title": QUESTION, "asker_id": id_}]) == [expected]


def test_part_of_a_name_offers_those_who_have_not_opted_out(own_workspace):
    advisor = whoknows.load(own_workspace)
    best = advisor.ask(QUESTION).experts[0]

    def refusal():
        with pytest.raises(whoknows.WhoknowsError) as error:
            advisor.suggest(best.name[:-1])
        return str(error.value)

    assert f"{best.name} (id {best.user_id}," in refusal()
    advisor.home.preferences_file.write_text(f'opt_out = ["{best.user_id}"]')
    assert best.name not in refusal()


def test_an_advisor_whose_workspace_has_moved_does_not_forget_the_opt_outs(own_workspace):
    advisor = whoknows.load(own_workspace)
    advisor.ask(QUESTION)
    own_workspace.rename(own_workspace.with_name("moved"))
    assert not advisor.is_current()
    with pytest.raises(whoknows.WhoknowsError, match="is gone"):
        advisor.ask(QUESTION)


def test_options_may_come_first_and_a_title_needs_no_quotes(command, workspace):
    usual = command("ask", QUESTION, "--workspace", workspace, "--json").json()
    assert command("--json", "--workspace", workspace, "ask", *QUESTION.split()).json() == usual
    assert "`whoknows ask --help`" in command("ask", QUESTION, "--tpo").err
    assert command("--version").out.startswith("whoknows 0.")


def test_a_terminal_without_unicode_still_gets_the_answer(workspace):
    asked = subprocess.run(
        [sys.executable, "-m", "whoknows", "ask", QUESTION, "--workspace", workspace],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert asked.returncode == 0 and b"\n5. " in asked.stdout


def test_ctrl_c_is_quiet_even_if_a_library_wraps_it(command, monkeypatch):
    def interrupted(_):
        raise ValueError from KeyboardInterrupt()

    monkeypatch.setattr("whoknows.storage.workspace.Workspace.at", interrupted)
    assert command("status").code == 130


def test_status_shows_a_community_that_has_no_model_yet(command, own_workspace):
    (own_workspace / "state" / "planted" / "releases.json").unlink()
    shown = command("status", "--workspace", own_workspace, "--community", "planted")
    assert "none is published" in shown.out


@pytest.mark.parametrize("title", ["", "the of and", "zzyzx qwfp"])
def test_a_question_with_no_known_word_says_so(workspace, title):
    routing = whoknows.load(workspace).ask(title)
    assert routing.experts == [] and "No word" in routing.note


def test_a_question_gets_the_same_answer_alone_in_a_batch_and_on_repeat(workspace, community):
    advisor, questions = whoknows.load(workspace), community.questions.tail(30)
    batch = advisor.route(questions)
    assert batch == whoknows.load(workspace).route(questions)
    assert batch == [advisor.route([row])[0] for row in questions.to_dicts()]


def test_suggest_lists_open_questions_in_the_persons_subject(command, workspace, community):
    baker = whoknows.load(workspace).ask(QUESTION).experts[0]
    arguments = "--workspace", workspace, "--json", "--set", "digest.open_days=200"
    suggested = command("suggest", baker.name.upper(), *arguments).json()["questions"]
    assert suggested[0]["tags"] == ["bread"]
    assert whoknows.load(workspace).suggest(baker.user_id, days=float("inf"))
    theirs = community.answers.filter(author_id=baker.user_id)["question_id"]
    solved = community.questions.drop_nulls("accepted_answer_id")["id"]
    assert not {question["id"] for question in suggested} & {*theirs, *solved}


def test_route_on_a_dump_cut_at_a_date_gives_the_rankings_of_replay(
    command, source, community, own_workspace, tmp_path
):
    """Replay's own inputs and code on the whole dump, against the commands on the cut one."""
    from whoknows.evaluation.replay import replay_model
    from whoknows.measures.ranks import best_ranks

    train(source, own_workspace)
    workspace = Workspace.at(own_workspace)
    names = latest_attempts(workspace.home("planted"))["run"].artifacts
    last = {name.partition("-")[0]: workspace.artifacts.named(name) for name in names}
    cut, history = last["cut"].load(datetime), last["index"].load(History)
    settings = whoknows.load(own_workspace).settings
    frozen = replay_model("router", history, cut, settings).frozen

    parsed = last["parse"].load(Tables).community()
    train(write_source(before(parsed, cut), tmp_path / "earlier"), tmp_path / "cut")
    later = parsed.questions[frozen["question"]].select(
        "id", "title", "body", "tags", "asker_id", "created"
    )
    later.write_ndjson(file := tmp_path / "later.jsonl")
    routed = command("route", file, "--workspace", tmp_path / "cut", "--json", "--top", 100)
    lines = [json.loads(line) for line in routed.out.splitlines()]
    assert [line["id"] for line in lines] == later["id"].to_list()

    scores = np.full((len(lines), len(history.people)), -np.inf)
    for row, line in enumerate(lines):
        people = rows_of(pl.Series([e["user_id"] for e in line["experts"]]), history.people)
        scores[row, people] = [expert["score"] for expert in line["experts"]]
    ranks = best_ranks(scores, history.answered()[frozen["question"].to_numpy()].toarray() > 0)
    assert len(ranks) > 80 and ranks.tolist() == frozen["rank"].to_list()


def test_community_text_cannot_steer_the_terminal():
    assert printable("a\x1b[2Jb\r\nc\u202ed") == "a [2Jb c d"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "numpy polars pydantic prefect"),
        (["inspect", "{source}"], "scipy numba gensim lightgbm prefect matplotlib"),
        (["ask", "bread", "--workspace", "{workspace}"], "numba gensim prefect matplotlib pyarrow"),
        (["refresh", "{source}", "--workspace", "{workspace}"], "gensim prefect matplotlib"),
        (["suggest", "0", "--workspace", "{workspace}"], "gensim prefect matplotlib"),
    ],
)
def test_commands_load_only_what_they_need(source, own_workspace, arguments, unwanted):
    filled = [argument.format(source=source, workspace=own_workspace) for argument in arguments]
    command = [sys.executable, "-X", "importtime", "-m", "whoknows", *filled]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "whoknows.cli" in loaded and not loaded & set(unwanted.split())


def test_a_community_of_23_questions_runs_and_says_what_it_lacks(command, real_data, tmp_path):
    ran = command("run", real_data / "eosio.meta.stackexchange.com.7z", "--workspace", tmp_path)
    assert ran.code == 0 and "too few to rely on" in ran.out
    asked = command("ask", "moderator election", "--workspace", tmp_path).out
    assert "chance of answering" in asked and "Too little history to train a ranker" in asked
