import json
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from canaries.deciding.decisions import supersede
from canaries.evaluation import evaluate_all
from canaries.judge.threshold import METRICS
from canaries.models import BlacklistEntry, Canary, Checkout, Decision, Modification
from canaries.reporting.status import status_report
from hooks.pipeline.session_records import session_record
from interverse_site.cli.status_text import status_lines
from tests.support.console import member, raise_alert, visit
from tests.support.history import fates_record, run_records
from tests.support.sandbox import git


def reverts(history):
    return [line for line in git(history.root, "log", "--format=%s").splitlines() if "review again" in line]


def drawn(page, tag, kind=None):
    return [attributes for name, attributes in page.tags if name == tag and attributes.get("class") == kind]


def test_an_alert_is_told_in_one_sentence_and_drawn_session_by_session(history, reviewer):
    canary = raise_alert(history)
    page = visit(reviewer, "canary", canary.pk)
    assert "Reviews got worse without fd-style: serious findings per reviewed session fell from 4.0 to 0.0" in page.text
    assert "which the exclusion can explain" in page.text
    chart = page.context["charts"][0]
    assert (len(chart.before), len(chart.after)) == (16, canary.uses_so_far)
    assert {y for _, y, _ in chart.before} == {chart.baseline_y} != {y for _, y, _ in chart.after} == {chart.mean_y}
    assert drawn(page, "line", "override") and drawn(page, "rect", "interval")
    assert "4.0 before the override and 0.0 after" in drawn(page, "svg", "chart")[0]["aria-label"]
    assert "Excluded by Test" in page.text and "Alert raised automatically" in page.text


def test_its_sessions_lead_to_their_reviews_and_one_left_out_says_why(history, reviewer):
    with history.at_once():
        for _ in range(15):
            history.session({"fd-style": [3], "fd-peer": [1]})
    canary = history.exclude("fd-style")
    history.session({"fd-peer": [1]})
    history.session({"fd-style": [3]}, name="other-branch")
    history.session({"fd-peer": [1, 0, 0]}, name="latest")
    page = visit(reviewer, "canary", canary.pk)
    assert [reading.values.get("serious") for reading in page.context["sessions"].rows[:4]] == [3, None, 1, 1]
    assert "Left out: the agent ran" in page.text and f"2 of {canary.planned_uses} sessions around" in page.text
    assert "Session latest" in page.follow("latest").text
    assert len(page.follow("Next").context["sessions"].rows) == 3


def test_revert_names_the_checkout_first_then_commits_and_records_who(history, reviewer):
    canary = raise_alert(history)
    git(history.root, "switch", "-qc", "release")
    page = visit(reviewer, "canary", canary.pk)
    assert f"on branch release in {history.root}" in page.text
    page = page.press("Revert", reason="Lost too much", blacklist="on")
    assert git(history.root, "rev-parse", "--short=7", "HEAD") in page.text
    assert reverts(history) == ["[interverse] Let fd-style review again"] and history.file.read()["overrides"] == []
    assert "Reverted by rita Lost too much" in page.text and not page.buttons
    assert BlacklistEntry.objects.get().pattern_key == "fd-style"


def test_two_people_reverting_at_once_make_one_commit(history, reviewer):
    canary = history.exclude("fd-style")
    pages = [visit(client, "canary", canary.pk) for client in (reviewer, member("ravi", "reviewer"))]
    together = Barrier(2)

    def revert(page):
        together.wait(60)
        try:
            return page.press("Revert").text
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(revert, pages))
    assert sorted("already reverted" in answer for answer in answers) == [False, True]
    assert len(reverts(history)) == Decision.objects.filter(action="reverted").count() == 1


def test_an_old_page_does_not_revert_a_newer_override(history, reviewer):
    old = visit(reviewer, "canary", history.exclude("fd-style").pk)
    old.press("Revert")
    newer = history.exclude("fd-style")
    head = git(history.root, "rev-parse", "HEAD")
    page = old.press("Revert", blacklist="on")
    assert Modification.objects.live().get() == newer.modification and not BlacklistEntry.objects.exists()
    assert git(history.root, "rev-parse", "HEAD") == head and "may run again" not in page.text
    assert page.follow("Open the newer override").context["canary"] == newer


def test_without_a_checkout_the_page_says_that_the_change_will_be_pending(history, reviewer):
    canary = history.exclude("fd-style")
    Checkout.objects.update(machine="laptop")
    page = visit(reviewer, "canary", canary.pk)
    assert "This machine has no checkout of shop" in page.text
    page = page.press("Revert")
    assert "fd-style is reverted, but still listed in laptop:" in page.text and not reverts(history)


def test_a_commit_that_git_refuses_is_reported_and_the_revert_stands(history, reviewer):
    canary = history.exclude("fd-style")
    (history.root / ".git" / "MERGE_HEAD").write_text(git(history.root, "rev-parse", "HEAD"))
    page = visit(reviewer, "canary", canary.pk).press("Revert")
    assert "No commit was made" in page.text and "was reverted on" in page.text


def test_acknowledging_keeps_the_override_and_clears_the_dashboard(history, reviewer):
    alert = visit(reviewer, "canary", raise_alert(history).pk)
    page = alert.press("Acknowledge", reason="Expected")
    assert "rita acknowledged this" in page.text and "Acknowledged by rita Expected" in page.text
    assert page.buttons == {"Revert"} and Modification.objects.live().exists()
    assert "All clear" in visit(reviewer, "dashboard").text
    assert "no open alert" in alert.press("Acknowledge").text


def test_a_threshold_canary_is_drawn_from_its_sessions_own_figures(history, reviewer):
    settings = history.root / ".clavain" / "interspect" / "confidence.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"canary_judge": "threshold", "canary_window_uses": 5, "canary_min_baseline": 5}))
    history.look()
    with history.at_once():
        for _ in range(7):
            history.session({"fd-peer": [2]})
    canary = history.exclude("fd-style")
    with history.at_once():
        for _ in range(5):
            history.session({"fd-peer": [2]}, [("fd-peer", "deprioritized")])
    page = visit(reviewer, "canary", canary.pk)
    assert "corrections per session rose from 0.0 to 1.0" in page.text and "5 sessions before, 5 after" in page.text
    assert [reading.values["override_rate"] for reading in page.context["sessions"].rows] == [1] * 5 + [0] * 5


@pytest.mark.parametrize("status", Canary.Status.values)
def test_an_imported_canary_shows_the_means_that_were_kept(history, reviewer, status):
    sample = {"session": "", "at": time.time() - 50} | dict.fromkeys(METRICS, 0.5)
    old = {"id": "1", "applied_at": time.time() - 100, "window_uses": 20, "status": status, "samples": [sample]}
    old["baseline"] = dict.fromkeys(METRICS, 0.25)
    history.store([{"kind": "imported_override", "agent": "fd-old", "canaries": [old]}])
    page = visit(reviewer, "canary", Canary.objects.get().pk)
    assert len(drawn(page, "line", "baseline")) == 3 and "Only the mean was kept from before, 1 after" in page.text
    assert "fd-old" in visit(reviewer, "canaries").links


def test_a_canary_without_a_baseline_does_not_promise_a_decision(history, reviewer):
    canary = history.exclude("fd-style")
    history.session({"fd-peer": [1]})
    text = visit(reviewer, "canary", canary.pk).text
    assert "too few came before for a baseline" in text and "No session before, 1 after" in text


def test_a_canary_with_nothing_to_draw_says_why(history, reviewer):
    canary = history.exclude("fd-style")
    page = visit(reviewer, "canary", canary.pk)
    assert "waiting for the first session" in page.text and "There is no baseline" in page.text
    assert not drawn(page, "svg", "chart")
    history.clock.shift(15 * 86400)
    evaluate_all()
    assert "No session counted in time" in visit(member("vera", "viewer"), "canary", canary.pk).text


def review_with(history, findings, **run_fields):
    """fd-style and a steady peer, both of whose findings all get fixed."""
    session = history.session(ended=False)
    records = run_records(session, "fd-style", findings, at=time.time() - 90, **run_fields)
    records.append(fates_record(records[-1], ["fixed"] * len(findings), basis="tool"))
    records += run_records(session, "fd-peer", [1, 2], at=time.time() - 90)
    records.append(fates_record(records[-1], ["fixed"] * 2, basis="tool"))
    history.store([*records, session_record(session, time.time(), "ended")])


def test_an_observed_change_needs_a_decision_only_once_it_alerts_and_has_nothing_to_revert(history, reviewer):
    with history.at_once():
        for _ in range(16):
            review_with(history, [1, 1, 2, 2], prompt_version="old")
    for _ in range(30):
        review_with(history, [], prompt_version="new")
        if Canary.objects.open_alerts().exists():
            break
        assert "All clear" in visit(reviewer, "dashboard").text
    page = visit(reviewer, "dashboard").follow("Open alert for fd-style")
    assert "Watches the edit of fd-style's prompt" in page.text and page.buttons == {"Acknowledge"}
    assert [(row.agent, row.before.useful, row.after.useful) for row in page.context["peers"]] == [
        ("fd-style", 4, 0),
        ("fd-peer", 2, 2),
    ]
    assert "Beside its peers" in page.text and drawn(page, "line", "expected")
    assert "Useful findings came to 0% of what its peers lead one to expect" in page.text
    page = page.press("Acknowledge", reason="On purpose")
    assert not page.buttons and "All clear" in visit(reviewer, "dashboard").text
    assert [step.action for step in page.context["history"]] == ["acknowledged", "alert", "change seen"]
    assert "Acknowledged by rita On purpose" in page.text


def test_nobody_is_said_to_have_acknowledged_an_alert_that_was_superseded(history, reviewer):
    canary = raise_alert(history)
    supersede(canary.modification, "Another took its place.")
    said = visit(reviewer, "canary", canary.pk).text + visit(reviewer, "canaries").text
    said += " ".join(status_lines(status_report([history.project]), name_projects=False))
    assert "had been replaced" in said and "alert, closed" in said and "acknowledged" not in said.lower()


def test_the_admins_samples_show_the_figure_that_raised_the_alert(history, reviewer):
    canary = raise_alert(history)
    for address in (f"/admin/canaries/canary/{canary.pk}/change/", "/admin/canaries/canarysample/"):
        assert reviewer.get(address).text.count("<strong>Serious findings: 0.0</strong>") == canary.uses_so_far
