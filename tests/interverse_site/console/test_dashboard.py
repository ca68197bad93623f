import re
from datetime import UTC, datetime

from canaries.models import Proposal
from canaries.overrides import apply_override
from canaries.reporting.quality import summary_report
from evidence.models import Project
from signals.base.home import command_line
from tests.support.console import finding, member, raise_alert, raise_proposal, store_review, visit


def test_an_empty_install_shows_the_next_step_and_no_table(db):
    viewer = member("vera", "viewer")
    page = visit(viewer, "dashboard")
    assert command_line("install") in page.text and "import_transcripts" in page.text
    assert "Needs a decision" not in page.text
    for name in ("dashboard", "canaries", "agents", "reviews", "findings"):
        assert "table" not in dict(visit(viewer, name).tags)


def test_what_needs_a_decision_comes_before_what_is_running(history):
    raise_alert(history)
    raise_proposal(history)
    history.exclude("fd-slow")
    history.session({"fd-peer": [2]})
    text = visit(member("vera", "viewer"), "dashboard").text.partition("Not seen")[2]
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


def test_it_shows_what_reviews_cost_and_what_overrides_saved(history):
    history.clock.move_to(datetime(2027, 3, 30, 9, tzinfo=UTC))
    store_review(history, {"fd-a": [], "fd-idle": []})
    history.clock.shift(86400)
    history.exclude("fd-idle")
    history.clock.shift(86400)
    for _ in range(2):
        store_review(history, {"fd-a": [finding("No lock")]}, fates={"No lock": ("fixed", "edit")})
    text = visit(member("vera", "viewer"), "dashboard").text
    assert "Reviews cost$6.00" in text and "model changes saved $3.00, as an estimate" in text


def test_it_covers_all_time_as_the_report_does(history):
    history.session({"fd-old": [1]})
    history.clock.shift(200 * 86400)
    assert "fd-old" in visit(member("vera", "viewer"), "dashboard").follow("Compare the reviewers").text


def test_its_figures_are_the_reports_and_no_share_rests_on_a_guess(history, reviewer):
    found = [finding("No lock"), finding("No index", 0)]
    store_review(history, {"fd-a": found}, fates={"No lock": ("fixed", "edit")})
    page = visit(reviewer, "dashboard")
    assert page.context["report"] == summary_report([history.project])
    assert "At least 1 of 2 findings" in page.text and "Not read by a model: 1 review" in page.text
    assert not re.search(r"\d% ", page.text) and "Serious and unresolved1" in page.text
    assert "Caught later–" in page.text
    assert [each.title for each in page.follow("Go through them").context["findings"].rows] == ["No index"]
    store_review(history, {"fd-a": found}, fates={"No lock": ("fixed", "tool"), "No index": ("dismissed", "tool")})
    assert re.search(r"50% \(\S+\) of the 2 settled in read", visit(reviewer, "dashboard").text)
    for name in ("dashboard", "agents"):
        assert re.search(r"50%\d+% to \d+%", visit(reviewer, name).text)


def test_what_was_caught_later_leads_to_the_local_review_before_it(history, reviewer):
    local = store_review(history, {"fd-a": []}, branch="refunds")
    found, fates = [finding("No lock", 2), finding("No index")], {"No lock": ("fixed", "tool")}
    store_review(history, {"bot:cursor": found}, fates=fates, source="pr", branch="refunds")
    page = visit(reviewer, "dashboard")
    listed = page.follow("See what was missed")
    assert "Caught later1" in page.text and [each.title for each in listed.context["findings"].rows] == ["No lock"]
    for each in (page, listed):
        [link] = [text for text in each.links if text.startswith("the local review of")]
        assert each.follow(link).context["review"] == local
    assert "Caught later on its branch P2No lock" in visit(reviewer, "review", local.pk).text


def test_it_does_not_deny_guidance_that_is_in_force(history, reviewer):
    history.session({"fd-a": [1], "fd-b": [1]})
    apply_override(history.target(), "fd-a", kind="guidance", change={"text": "Be brief."}, reason="Wordy")
    text = visit(reviewer, "dashboard").text
    assert "No override" not in text and "Active canaries 1" in text
