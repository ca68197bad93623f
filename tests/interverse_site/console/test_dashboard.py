from datetime import UTC, datetime

from canaries.models import Proposal
from evidence.models import Project
from signals.base.home import command_line
from tests.support.console import finding, member, raise_alert, raise_proposal, store_review, visit


def test_an_empty_install_shows_the_next_step_and_no_table(db):
    viewer = member("vera", "viewer")
    page = visit(viewer, "dashboard")
    assert command_line("install") in page.text and "import_transcripts" in page.text
    assert "Needs a decision" not in page.text
    for name in ("dashboard", "canaries", "agents", "reviews"):
        assert "table" not in dict(visit(viewer, name).tags)


def test_what_needs_a_decision_comes_before_what_is_running(history):
    raise_alert(history)
    raise_proposal(history)
    history.exclude("fd-slow")
    history.session({"fd-peer": [2]})
    text = visit(member("vera", "viewer"), "dashboard").text
    parts = ["Needs a decision 2", "worse without fd-style", "Exclude fd-noisy", "Too early to tell"]
    assert sorted(parts, key=text.index) == parts


def test_many_decisions_come_page_by_page_and_can_be_narrowed_to_a_project(history):
    blog = Project.objects.create(key="example.invalid/blog", name="blog")
    for number in range(12):
        name = f"fd-{number}"
        Proposal.objects.create(project=blog if number else history.project, agent=name, name=name, road="person")
    viewer = member("vera", "viewer")
    page = visit(viewer, "dashboard")
    assert "Needs a decision 12" in page.text and page.follow("Next").text.count("Open proposal") == 2
    text = visit(viewer, "dashboard", project=history.project.pk).text
    assert text.count("Open proposal") == 1 and "No events blog" not in text


def test_each_project_says_whether_its_hooks_report(history):
    history.session({"fd-a": [1]})
    Project.objects.create(key="example.invalid/blog", name="blog", settings_warnings=["min_events was clamped"])
    viewer = member("vera", "viewer")
    text = visit(viewer, "dashboard").text
    assert "Reporting shop" in text and "No events blog" in text and "min_events was clamped" in text
    history.clock.shift(8 * 86400)
    assert "Silent shop" in visit(viewer, "dashboard").text


def test_a_routing_file_that_cannot_be_read_is_shown_with_its_project(history):
    broken = history.root / history.file.relative
    broken.parent.mkdir()
    broken.write_text("{")
    history.look()
    assert str(broken) in visit(member("vera", "viewer"), "dashboard").text


def test_it_shows_what_reviews_cost_this_month_and_what_overrides_saved(history):
    history.clock.move_to(datetime(2027, 3, 30, 9, tzinfo=UTC))
    store_review(history, {"fd-a": [], "fd-idle": []})
    history.clock.shift(86400)
    history.exclude("fd-idle")
    history.clock.shift(86400)
    for _ in range(2):
        store_review(history, {"fd-a": [finding("No lock")]}, fates={"No lock": ("fixed", "edit")})
    text = visit(member("vera", "viewer"), "dashboard").text
    assert "Reviews cost$3.00" in text and "Findings fixed100%" in text and "saved, as an estimate$3.00" in text


def test_a_month_without_reviews_leads_to_those_that_there_are(history):
    history.session({"fd-old": [1]})
    history.clock.shift(200 * 86400)
    assert "fd-old" in visit(member("vera", "viewer"), "dashboard").follow("Compare the reviewers").text
