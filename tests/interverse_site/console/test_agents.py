import csv
import io

import pytest
from django.template.loader import render_to_string
from django.urls import reverse

from canaries.models import Canary, Checkout, Decision, Modification, Proposal
from evidence.ingest.projects import project_for
from tests.support.console import Page, finding, member, raise_proposal, store_review, visit
from tests.support.history import UNREAD, History, run_records
from tests.support.sandbox import git, make_repository


def names(page):
    return [agent["agent"] for agent in page.context["agents"]]


def test_each_heading_sorts_both_ways_and_the_unknown_stays_last(history, reviewer):
    history.session({"fd-sharp": [0, 1], "Explore": UNREAD}, fates={"fd-sharp": "fixed"}, job="review")
    history.session({"fd-dull": [3]}, tokens=5000)
    page = visit(reviewer, "agents")
    assert names(page) == ["fd-sharp", "fd-dull", "Explore"] and "1 P0 1 P1" in page.text
    assert names(page.follow("Score")) == ["fd-dull", "fd-sharp", "Explore"]
    assert names(page.follow("Reviewer")) == ["Explore", "fd-dull", "fd-sharp"]
    for column in page.context["columns"]:
        assert sorted(names(visit(reviewer, "agents", sort=column["sort"]))) == sorted(names(page))


def test_the_report_and_its_csv_keep_to_the_project_and_the_period(history, tmp_path):
    history.session({"fd-old": [1]})
    history.clock.shift(40 * 86400)
    history.session({"fd-new": [1]})
    History(make_repository(tmp_path / "blog"), history.clock).session({"fd-elsewhere": [1]})
    viewer = member("vera", "viewer")
    assert len(names(visit(viewer, "agents"))) == 3
    page = visit(viewer, "agents", project=history.project.pk).follow("30 days")
    assert names(page) == ["fd-new"]
    rows = csv.DictReader(io.StringIO(viewer.get(page.links["Download CSV"]).text))
    assert [(row["agent"], row["project"], row["p1"]) for row in rows] == [("fd-new", "shop", "1")]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)"])
def test_a_csv_cell_that_starts_like_a_formula_stays_text(history, reviewer, name):
    history.session({name: [1]})
    response = reviewer.get(reverse("agents_csv"))
    assert next(csv.DictReader(io.StringIO(response.text)))["agent"] == f"'{name}"
    assert response["Content-Disposition"].startswith("attachment")


@pytest.mark.parametrize("name", ["Kit:Code Reviewer", "a/b", "..", "/../x/", "50%2F?#", "~2F", "Élan", "x/exclude"])
def test_an_agent_of_any_name_has_a_page_and_is_excluded_under_that_name(history, reviewer, name):
    history.session({name: [1], "fd-peer": [1]})
    page = visit(reviewer, "agents")
    assert not {".", ".."} & set(page.links[name].split("/"))
    page.follow(name).press("Exclude")
    assert history.file.read()["overrides"][0]["agent"] == name


def test_an_agents_page_has_its_runs_and_tells_the_findings_that_only_it_made(history, reviewer):
    shared = {"severity": 1, "title": "Total ignores the discount", "file": "cart.py", "line": 2}
    records = [record for agent in ("fd-a", "fd-b") for record in run_records("both", agent, [1], tokens=2500)]
    history.store([record | {"findings": [shared]} if "findings" in record else record for record in records])
    with history.at_once():
        for _ in range(11):
            history.session({"fd-a": [0]})
    page = visit(reviewer, "agent", history.project.pk, "fd-a")
    assert "11 findings that only it made" in page.text and "13,500 tokens in 12 runs" in page.text
    assert shared["title"] in page.follow("Next").text
    assert shared["title"] not in page.follow("Only it made").follow("Next").text
    older = visit(reviewer, "agent", history.project.pk, "fd-a", runs=2).context["runs"].rows
    assert [(run.tokens, run.finding_count) for run, _ in older] == [(1000, 1), (2500, 1)]


def test_a_risky_exclusion_needs_its_box_ticked(history, reviewer):
    history.session({"fd-safety": [1], "fd-peer": [1]})
    page = visit(reviewer, "agent", history.project.pk, "fd-safety")
    assert "fd-safety is cross-cutting" in page.text
    assert "Tick the box" in page.press("Exclude").text and not Modification.objects.exists()
    page = page.press("Exclude", confirmed="on", reason="Too slow")
    assert page.context["canary"] == Canary.objects.get() and "Excluded by rita Too slow" in page.text


def test_a_pending_exclusion_waits_on_the_dashboard_until_a_checkout_is_synced(history, reviewer):
    history.session({"fd-style": [3], "fd-peer": [1]})
    Checkout.objects.update(machine="laptop")
    page = visit(reviewer, "agent", history.project.pk, "fd-style").press("Exclude")
    assert "Exclusion pending" in page.text and "Revert" in page.buttons
    assert "fd-style Exclusion pending" in visit(reviewer, "agents").text
    history.look()
    page = visit(reviewer, "dashboard").follow("Open reviewer fd-style").press("Sync this checkout")
    assert "All clear" in page.text and Canary.objects.active().exists()


def test_a_routing_file_that_does_not_parse_is_named_and_left_alone(history, reviewer):
    history.session({"fd-style": [3], "fd-peer": [1]})
    broken = history.root / history.file.relative
    broken.parent.mkdir()
    broken.write_text("{")
    page = visit(reviewer, "agent", history.project.pk, "fd-style").press("Exclude")
    assert "It was left as it is" in page.text and broken.read_text() == "{"


def test_approving_a_proposal_commits_and_opens_its_canary(history, reviewer):
    raise_proposal(history)
    proposal = visit(reviewer, "dashboard").follow("Open proposal for fd-noisy")
    assert "would have saved 5,000 tokens in 5 runs" in proposal.text and f"main in {history.root}" in proposal.text
    assert "Proposal approved by rita" in proposal.press("Approve").text
    assert git(history.root, "log", "-1", "--format=%s") == "[interverse] Exclude fd-noisy from reviews"
    assert "already closed (approved by rita)" in proposal.press("Keep the reviewer").text


def test_keeping_the_agent_closes_the_proposal(history, reviewer):
    proposal = visit(reviewer, "proposal", raise_proposal(history).pk)
    page = proposal.press("Keep the reviewer", reason="Useful on docs")
    assert "kept by rita" in page.text and not page.buttons
    assert Decision.objects.get(action="kept").note == "Useful on docs"
    proposal.press("Approve")
    assert Proposal.objects.get().status == "kept" and not Modification.objects.exists()


@pytest.mark.parametrize("query", ["page=0", "page=x", "page=²", f"page={10**30}", "page=200", "days=-1", "sort=--x"])
def test_a_mistyped_query_still_gives_a_page(history, reviewer, query):
    history.session({"fd-a": [1]})
    for url in (
        *map(reverse, ("dashboard", "agents", "reviews", "findings", "canaries")),
        reverse("agent", args=[history.project.pk, "fd-a"]),
    ):
        assert reviewer.get(f"{url}?{query}").status_code == 200


def test_what_does_not_exist_is_not_found(history, reviewer):
    project, huge = history.project.pk, 10**30
    urls = [f"/agents/{project}/nobody/", f"/agents/{project}/%00/", f"/reviews/{project}/none/", "/agents/?project=x"]
    for url in [*urls, f"/agents/{huge}/a/", f"/reviews/{huge}/a/", f"/canaries/{huge}/", f"/proposals/{huge}/"]:
        response = reviewer.get(url)
        assert response.status_code == 404 and "Page not found" in Page(reviewer, response).text


def csv_rows(page):
    return list(csv.DictReader(io.StringIO(page.client.get(page.links["Download CSV"]).text)))


def test_a_reviewer_with_a_cost_and_nothing_fixed_sorts_as_the_worst_value(history, reviewer):
    reports = {"fd-good": [finding("A lock is missing")], "fd-idle": [finding("Too wordy", 3)], "fd-unread": UNREAD}
    store_review(history, reports, fates={"A lock is missing": ("fixed", "tool"), "Too wordy": ("dismissed", "tool")})
    page = visit(reviewer, "agents").follow("Cost per fix")
    assert names(page) == ["fd-idle", "fd-good", "fd-unread"] and "none fixed" in page.text
    assert names(page.follow("Cost per fix")) == ["fd-good", "fd-idle", "fd-unread"]


def test_runs_that_are_no_review_share_one_line_and_those_without_a_price_are_counted(history, reviewer):
    store_review(history, {"fd-a": []}, model="homemade")
    store_review(history, {"Explore": UNREAD, "Plan": UNREAD}, job="other")
    page = visit(reviewer, "agents")
    assert names(page) == ["fd-a"] and "are not scored: 2 runs, 200.0k tokens, $3.00" in page.text
    assert "leave out 1 run of unknown cost" in page.text
    assert "Other work" in visit(reviewer, "agent", history.project.pk, "Explore").text


def test_advice_is_given_with_its_reason(history, reviewer):
    with history.at_once():
        for _ in range(10):
            alarms = [finding("Remote code execution", 0), finding("The database is corrupted", 0)]
            store_review(history, {"fd-loud": alarms}, fates={each["title"]: ("dismissed", "tool") for each in alarms})
    for page in (visit(reviewer, "agents"), visit(reviewer, "agent", history.project.pk, "fd-loud")):
        assert "Exclude None of its 20 settled findings" in page.text


def test_a_reviewer_is_split_by_model_and_by_prompt_version(history, reviewer):
    store_review(history, {"fd-a": []}, prompt_version="v1")
    store_review(history, {"fd-a": []}, prompt_version="v1", model="claude-haiku-4-5")
    page = visit(reviewer, "agents")
    costs = {row["model"]: float(row["cost_usd"]) for row in csv_rows(page.follow("By model"))}
    assert costs == {"claude-sonnet-4-5": 1.5, "claude-haiku-4-5": 0.5}
    assert [row["prompt_version"] for row in csv_rows(page.follow("By prompt"))] == ["v1"]
    assert len(page.follow("fd-a").context["versions"]) == 2


def test_the_report_its_csv_and_a_reviewers_page_keep_to_the_source(history, reviewer):
    store_review(history, {"fd-a": [], "fd-b": []})
    store_review(history, {"fd-a": [finding("A lock is missing")]}, source="ci")
    page = visit(reviewer, "agents").follow("CI")
    assert [(row["agent"], row["runs"]) for row in csv_rows(page)] == [("fd-a", "1")]
    own = page.follow("fd-a")
    assert len(own.context["runs"].rows) == 1 and own.follow("Local").context["finding_count"] == 0


def test_projects_of_one_name_are_told_apart_in_the_page_and_the_csv(history, reviewer, tmp_path):
    history.session({"fd-a": [1]})
    history.project = project_for("example.com/team/shop")
    history.session({"fd-a": [1]})
    page = visit(reviewer, "agents")
    shown = {row["project"] for row in csv_rows(page)}
    assert len(shown) == 2 and all(f"fd-a {name} " in page.text for name in shown)


def test_without_a_baseline_exclude_promises_no_date(history, reviewer):
    history.session({"fd-a": [1], "fd-b": [1]})
    assert "expect a decision" not in visit(reviewer, "agent", history.project.pk, "fd-a").text


def test_a_history_that_is_all_old_is_shown_without_asking(history):
    history.session({"fd-a": [1]})
    history.clock.shift(200 * 86400)
    viewer = member("vera", "viewer")
    assert [row["agent"] for row in csv_rows(visit(viewer, "agents"))] == ["fd-a"]
    assert visit(viewer, "agent", history.project.pk, "fd-a").context["finding_count"] == 1
    assert "No review ran in this period" in visit(viewer, "agents", days=90).text


def test_reviewers_with_next_to_no_evidence_share_a_line_until_they_are_asked_for(history, reviewer):
    with history.at_once():
        for number in range(5):
            history.session({"fd-busy": [1], f"fd-once-{number}": [1]})
    page = visit(reviewer, "agents")
    assert len(names(page)) == 3 and "3 more have too few runs to rank" in page.text
    assert len(names(page.follow("Show them too"))) == len(csv_rows(page)) == 6


def test_only_it_is_unknown_where_no_peer_ran(history, reviewer):
    history.session({"fd-lone": [1]})
    assert ("span", {"class": "in", "title": "No peer ran beside it"}) in visit(reviewer, "agents").tags


@pytest.mark.parametrize(
    ("name", "source", "label"), [("bot:cursor", "pr", "Pull requests"), ("main:review", "local", "Local")]
)
def test_a_reviewer_that_no_hook_reaches_is_listed_and_gets_no_form(history, reviewer, name, source, label):
    store_review(history, {name: []}, source=source)
    store_review(history, {"fd-a": []}, source="ci")
    page = visit(reviewer, "agents")
    assert set(names(page)) == {name, "fd-a"} and names(page.follow(label)) == [name]
    assert "It cannot be overridden" in page.follow(name).text and not page.follow(name).buttons


def test_joined_roles_can_be_parted_and_a_refused_name_is_kept(history, reviewer):
    history.session({"role:reuse": [1], "role:tidiness": [1]})
    page = visit(reviewer, "agent", history.project.pk, "role:tidiness")
    assert 'value="???"' in page.press("Rename", name="???").response.text
    page = page.press("Rename", name="reuse")
    assert page.context["quality"]["runs"] == 2
    page = page.press("Part role:tidiness")
    assert (page.context["name"], page.context["quality"]["runs"]) == ("role:tidiness", 1)


def test_a_score_is_rounded_as_the_commands_round_it():
    row = {"score": 0.075, "score_low": 0.005, "score_high": 0.815}
    cell = render_to_string("console/parts/score_cell.html", {"agent": row})
    assert "<strong>0.07</strong>" in cell and "0.01 to 0.81" in cell
