"""What `inspect` shows of how a source was read."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
JIRA = ROOT / "tests" / "sources" / "exports" / "cases" / "jira-comment-columns" / "Jira.csv"


def test_the_docs_show_its_real_output(command, tmp_path):
    finished = command("inspect", JIRA, "--workspace", tmp_path)
    docs = (ROOT / "docs" / "files.md").read_text()
    assert finished.out == docs.partition("$ whoknows inspect Jira.csv\n")[2].partition("```")[0]


def test_json_has_the_reading_and_a_thread(command, tmp_path):
    found = command("inspect", JIRA, "--json", "--workspace", tmp_path).json()
    assert (found["reading"]["format"], found["reading"]["answered_by"]) == (
        "Jira (CSV)",
        "replies",
    )
    assert found["reading"]["tables"][0]["columns"]["title"] == ["Summary"]
    posts = [(post["kind"], post["author"]) for post in found["thread"]["posts"]]
    assert posts == [("question", "Tam Reyes"), ("answer", "Pia Lund")]


def test_a_doubtful_reading_is_shown_and_never_published(command, tmp_path):
    source = tmp_path / "tickets.csv"
    source.write_text("id,title,subject,created,agent\n1,Potter,Kiln,2024-01-13,Bob\n2,,,,\n")
    shown, run = (
        command(name, source, "--workspace", tmp_path / "w") for name in ("inspect", "run")
    )
    assert "(not read)          subject" in shown.out
    assert "skipped: no readable time (tickets.csv, line 3)" in shown.out
    for finished in (shown, run):
        assert finished.code == 1 and 'source.columns.title="subject"' in finished.err
