"""`runs`, `findings`, `rebuild`, and naming a finding in `correct`."""

import io
import json
from contextlib import chdir

import pytest
from django.core.management import CommandError, call_command

from evidence.models import AgentDay, Finding
from tests.support.months import Reviewer, reviews

TEAM = {"toolkit:code-reviewer": Reviewer([1, 3], "fixed left"), "fd-style": Reviewer([2], "dismissed")}
RUN_KEYS = "session review run_id tool_use_id agent subagent_type job workflow source model prompt_version tokens"
FINDING_KEYS = "id session review run_id tool_use_id agent severity label title detail file line convergence"


@pytest.fixture
def run(history):
    def run(*words):
        output = io.StringIO()
        with chdir(history.root):
            call_command(*map(str, words), stdout=output)
        return json.loads(output.getvalue()).get(words[0]) if "--json" in words else output.getvalue()

    return run


def test_a_run_has_its_counts_and_its_cost_and_null_for_what_is_unknown(history, run):
    [session] = reviews(history, 1, TEAM)
    [row] = run("runs", "code-reviewer", "--json")
    assert set(RUN_KEYS.split()) <= set(row)
    assert (row["session"], row["agent"], row["job"], row["source"]) == (
        session,
        "toolkit:code-reviewer",
        "review",
        "local",
    )
    assert (row["tokens"], row["cost_usd"], row["prompt_version"]) == (10_000, 0.15, None)
    assert [row[f"{name}_count"] for name in ("finding", "p0", "p1", "p2", "p3")] == [2, 0, 1, 0, 1]
    assert "$0.15" in run("runs") and "2 (1 serious)" in run("runs")


def test_findings_have_their_fates_and_their_runs_ids(history, run):
    reviews(history, 1, TEAM)
    [row], [own_run] = run("findings", "--fate", "Dismissed", "--json"), run("runs", "fd-style", "--json")
    assert set(FINDING_KEYS.split()) <= set(row)
    assert (row["severity"], row["fate"], row["fate_basis"], row["detail"]) == ("P2", "dismissed", "model", None)
    assert all(row[key] == own_run[key] for key in ("session", "review", "run_id", "tool_use_id"))


@pytest.mark.parametrize(("name", "per_session"), [("runs", 2), ("findings", 3)])
def test_lists_are_newest_first_and_can_be_narrowed(history, run, monkeypatch, name, per_session):
    monkeypatch.setattr("interverse_site.cli.lists.MAX_PAGE", 5)
    sessions = reviews(history, 3, TEAM, hours=24) + reviews(history, 1, TEAM, hours=24, source="ci")

    def listed(*words):
        return [row["session"] for row in run(name, *words, "--json")]

    everything = [session for session in reversed(sessions) for _ in range(per_session)]
    assert listed("--limit", 0) == everything and listed("--limit", 7) == everything[:7]
    assert listed("--days", 2) == everything[: 2 * per_session]
    assert listed("--source", "ci") == listed("--review", "last") == everything[:per_session]
    assert listed("--session", sessions[0]) == everything[-per_session:]
    assert listed("--session", "unheard-of") == listed("nobody") == []
    assert "newest 1" in run(name, "--limit", 1) and "newest" not in run(name, "--limit", len(everything))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", sessions[0])
    assert listed("--review", "last") == everything[-per_session:]


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["--limit=-1"], "0 for no limit"),
        (["--days", "0"], "days must be"),
        (["--session", "a b"], "session must be"),
        (["--session", "month-"], "Several sessions start with"),
        (["code-reviewer"], "other:code-reviewer, toolkit:code-reviewer"),
    ],
)
def test_what_cannot_be_listed_is_refused_by_name(history, run, words, problem):
    reviews(history, 2, TEAM | {"other:code-reviewer": Reviewer([])})
    with pytest.raises(CommandError, match=problem):
        run("runs", *words)


def test_markdown_keeps_a_title_as_text(history, run):
    reviews(history, 1, {"fd-style": Reviewer([2])})
    Finding.objects.update(title="@all <b>|</b> pass `**kwargs`")
    assert "| @\u2060all &lt;b&gt;\\|&lt;/b&gt; pass `**kwargs` |" in run("findings", "--markdown")


def test_findings_are_narrowed_by_lists_of_severities_and_fates(history, run):
    reviews(history, 1, {"fd-a": Reviewer([0, 1, 1, 2, None], "left open fixed left open")})

    def listed(*words):
        return sorted(f"{row['severity']} {row['fate']}" for row in run("findings", *words, "--json"))

    assert listed("--severity", "p0, P1", "--fate", "left,open") == ["P0 left", "P1 open"]
    assert listed("--severity", "P2", "--severity", "unranked") == ["P2 left", "unranked open"]
    with pytest.raises(CommandError, match="one or more of P0, P1, P2, P3, unranked"):
        listed("--severity", "P0,high")


def test_a_fate_is_listed_with_its_evidence_and_a_finding_links_to_its_comment(history, run):
    reviews(history, 1, {"fd-a": Reviewer([1, 1], "dismissed fixed")})
    url = "https://github.com/acme/shop/pull/7#discussion_r1"
    Finding.objects.filter(position=0).update(fate_evidence={"quote": "That is on purpose", "by": "model"}, url=url)
    Finding.objects.filter(position=1).update(fate_evidence={"quote": None, "by": "edit", "file": "src/tax.py"})
    assert '"That is on purpose"' in run("findings") and "src/tax.py" in run("findings")
    assert f"]({url}) |" in run("findings", "--markdown")


def test_a_summary_tells_of_runs_that_did_not_finish_and_reports_that_could_not_be_read(history, run):
    history.session({"fd-cut": None}, job="review", unfinished=True)
    assert "1 run did not finish (fd-cut)" in run("findings")
    reviews(history, 2, {"fd-prose": Reviewer(None), "fd-style": Reviewer([2])})
    summary = run("findings", "--markdown")
    assert "1 run did not finish (fd-cut)" in summary and "2 reports could not be read (fd-prose)" in summary
    assert "may be missing" not in run("findings", "fd-style", "--markdown")


def test_rebuild_changes_nothing_that_is_right_and_mends_what_is_not(history, run, monkeypatch):
    reviews(history, 3, TEAM)
    before = [run(name, "--json") for name in ("runs", "findings")], run("quality", "--csv")
    AgentDay.objects.update(fixed=99)
    Finding.objects.update(convergence=7)
    monkeypatch.setattr("hooks.api.operations.REBUILD_STEP_SECONDS", 0)
    monkeypatch.setattr("canaries.upkeep.rebuilding.SESSIONS_PER_TRANSACTION", 2)
    for _ in range(2):
        assert "Rebuilt 3 sessions of shop" in run("rebuild")
        assert ([run(name, "--json") for name in ("runs", "findings")], run("quality", "--csv")) == before


@pytest.fixture
def titled(history):
    """Two reviews, each with the same three findings. Returns the later one's."""
    reviews(history, 2, {"fd-safety": Reviewer([0, 2, 2], "left")})
    for position, title in enumerate(
        ["SQL injection in the search query", "Unused import in cart", "Unused import in tax"]
    ):
        Finding.objects.filter(position=position).update(title=title)
    return list(Finding.objects.order_by("ts", "position"))[3:]


@pytest.mark.parametrize("name", ["the sql injections one", "#{id}", "{id}", "f1"])
def test_a_finding_is_named_by_its_words_its_id_or_its_label_and_marked_useful(titled, run, name):
    said = run("correct", "--reason", "useful", "--finding", name.format(id=titled[0].pk))
    assert said.startswith("Recorded a useful finding of fd-safety")
    assert list(Finding.objects.filter(is_useful=True)) == [titled[0]]
    assert AgentDay.objects.get().overrides == 0


def test_a_word_that_looks_like_a_label_names_a_finding_too(titled, run):
    for words in (["--finding", "log4j"], ["fd-safety", "--finding", "md5"]):
        Finding.objects.filter(pk=titled[1].pk).update(title="Passwords are hashed with MD5 by log4j")
        assert "Recorded a useful finding" in run("correct", "--reason", "useful", *words)
    for unknown in ("sha1", "P1-9"):
        with pytest.raises(CommandError, match=unknown):
            run("correct", "fd-safety", "--reason", "useful", "--finding", unknown)
    assert list(Finding.objects.filter(is_useful=True)) == [titled[1]]


def test_a_label_that_no_finding_has_is_not_matched_by_its_parts(titled, run):
    Finding.objects.filter(pk=titled[1].pk).update(title="A P1 issue: the bug skips 1 or 2 items")
    for label in ("BUG-1", "issue3", "P1-2"):
        for agent in ([], ["fd-safety"]):
            with pytest.raises(CommandError, match=label):
                run("correct", *agent, "--reason", "useful", "--finding", label)


def test_an_empty_project_points_to_the_others(history, run):
    for command in ("runs", "findings", "quality", "report"):
        assert "--all" in run(command)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["--finding", "unused import"], r"Several findings fit.*#\d+ by fd-safety: Unused import in tax"),
        (["--finding", "a race in the cache"], "No recent finding fits"),
        (["--finding", "#999999"], "No recent finding fits"),
        (["fd-safety"], "Say which finding"),
    ],
)
def test_an_unclear_finding_is_not_guessed(titled, run, words, problem):
    with pytest.raises(CommandError, match=problem):
        run("correct", *words, "--reason", "useful")
    assert not Finding.objects.filter(is_useful=True).exists()
