"""Canaries from start to outcome, as commands and hooks show them."""

import random

import pytest

from canaries.evaluation import evaluate_due
from canaries.models import BlacklistEntry, Canary
from hooks.fast.alerts import untold_alerts
from signals.base.checkout import find_checkout
from signals.base.notices import write_notices
from tests.canaries.histories import store_quietly
from tests.support.sandbox import git
from tests.support.sessions import Session, report

HOUR, DAY = 3600, 86400
TEAM = ("fd-api", "fd-data", "fd-style")
REST = TEAM[:2]


def review(laptop, agents, corrections=0, **options):
    """Each agent makes one serious finding and two lesser ones."""
    laptop.clock.shift(HOUR)
    session = Session(laptop, **options).play({agent: report(1, 2, 3) for agent in agents})
    for number in range(corrections):
        laptop.run("correct", agents[number % 2], "--reason", "agent_wrong")
    return session


def canary(laptop):
    return laptop.json("status")["canaries"][0]


def stored_reviews(laptop, count, agents):
    """As `review`, without the hooks."""
    store_quietly(laptop, count, dict.fromkeys(agents, (1, 2, 3)))


def watch(laptop, history, **settings):
    laptop.configure(**settings)
    stored_reviews(laptop, history, TEAM)
    laptop.run("override", "apply", "fd-style")


def raise_alert(laptop, **settings):
    """The threshold rule alerts on the loss of the agent's own rows."""
    watch(laptop, 2, canary_judge="threshold", canary_min_baseline=2, canary_window_uses=2, **settings)
    stored_reviews(laptop, 2, REST)
    evaluate_due()


@pytest.mark.slow
def test_excluding_one_of_three_unchanged_agents_raises_no_alert(laptop):
    for _ in range(20):
        review(laptop, TEAM, corrections=1)
    assert "expect a decision around" in laptop.run("override", "apply", "fd-style")
    for _ in range(20):
        review(laptop, REST, corrections=1)
    assert canary(laptop)["status"] in ("passed", "active") and canary(laptop)["uses_so_far"] == 20
    assert laptop.json("evaluate_canaries", "--fail-on-alert")


@pytest.mark.slow
def test_tripled_corrections_raise_an_alert_before_the_window_is_full(laptop):
    chance = random.Random(1)
    for _ in range(30):
        review(laptop, TEAM, chance.choice((0, 1, 1, 2)))
    laptop.run("override", "apply", "fd-style")
    while canary(laptop)["status"] == "active":
        review(laptop, REST, 3 * chance.choice((0, 1, 1, 2)))
    closed = canary(laptop)
    assert closed["status"] == "alert" and closed["uses_so_far"] < 20
    assert all(metric["sentence"] for metric in closed["metrics"])

    review(laptop, REST, 2)
    assert canary(laptop) == closed


def test_one_session_resumed_every_day_yields_a_sample_a_day(laptop):
    session = Session(laptop, "long")
    session.start()
    session.review(dict.fromkeys(TEAM, report(1)))
    laptop.run("override", "apply", "fd-style")
    for _ in range(3):
        laptop.clock.shift(DAY)
        session.send("session_start_resume")
        session.review({"fd-api": report(1)})
        session.end()
    assert list(Canary.objects.get().samples.order_by("ts").values_list("session_id", flat=True)) == [
        "long#2",
        "long#3",
        "long#4",
    ]


def test_a_session_that_never_ends_is_sampled_after_four_silent_hours(laptop):
    watch(laptop, 1)
    Session(laptop).review({"fd-api": report(1)})
    laptop.clock.shift(4 * HOUR - 60)
    assert canary(laptop)["sample_count"] == 0
    laptop.clock.shift(60)
    assert canary(laptop)["sample_count"] == 1


def test_a_late_correction_changes_its_sample(laptop):
    watch(laptop, 1)
    session = review(laptop, REST[:1])
    stored_reviews(laptop, 1, REST)
    laptop.clock.shift(DAY)
    laptop.run("correct", "fd-api", "--reason", "agent_wrong", "--session", session.id)
    assert (canary(laptop)["sample_count"], canary(laptop)["avg_override_rate"]) == (2, 0.5)


def test_runs_after_the_override_stay_out_of_the_baseline(laptop):
    laptop.configure(canary_min_baseline=1)
    session = Session(laptop)
    session.review({"fd-api": "Done.", "fd-style": "Done."})
    laptop.run("override", "apply", "fd-style")
    session.review({"fd-api": "Done."})
    session.end()
    assert (canary(laptop)["baseline_finding_density"], canary(laptop)["sample_count"]) == (2.0, 0)


def test_projects_never_mix(laptop):
    watch(laptop, 1)
    other = laptop.root / "other"
    other.mkdir()
    review(laptop, REST[:1], folder=other)
    assert canary(laptop)["sample_count"] == 0


def test_a_project_with_neither_verdicts_nor_corrections_is_never_told_that_it_is_safe(history, reviews):
    reviews.play(30, dict.fromkeys(TEAM))
    watched = history.exclude("fd-style")
    reviews.play(60, dict.fromkeys(REST))
    watched.refresh_from_db()
    assert watched.status == "inconclusive"


def test_thin_history_is_warned_of_with_what_is_missing(laptop):
    watch(laptop, 3)
    assert "15 earlier sessions" in laptop.warnings.getvalue() and "has 3" in laptop.warnings.getvalue()


@pytest.mark.parametrize(("samples", "days", "outcome"), [(0, 14, "expired_unused"), (1, 42, "inconclusive")])
def test_no_canary_stays_active_for_ever_and_cron_prints_an_outcome_once(laptop, samples, days, outcome):
    watch(laptop, 2)
    stored_reviews(laptop, samples, REST)
    laptop.clock.shift((days - 1) * DAY)
    assert laptop.run("evaluate_canaries") == ""
    laptop.clock.shift(DAY)
    assert outcome in laptop.run("evaluate_canaries")
    assert laptop.run("evaluate_canaries") == "" and laptop.json("evaluate_canaries") == []


def test_the_notes_name_overlap_a_change_of_model_and_samples_left_out(laptop):
    git(laptop.project, "worktree", "add", "-q", laptop.root / "old-branch")
    watch(laptop, 3)
    laptop.run("override", "apply", "fd-data")
    review(laptop, ["fd-api"], folder=laptop.root / "old-branch")
    review(laptop, ["fd-style"])
    session = Session(laptop)
    session.finish(session.launch("fd-api", model="claude-haiku-5-5"))
    session.end()
    style = laptop.json("status")["canaries"][1]
    assert (style["sample_count"], style["uses_so_far"]) == (3, 1)
    for note in ("overlaps the canary of fd-data", "claude-sonnet-4-5 to claude-haiku-5-5", "2 samples left out"):
        assert note in style["verdict_reason"]


def test_a_canary_keeps_the_settings_that_it_started_with(laptop):
    watch(laptop, 1, canary_window_uses=7)
    laptop.configure(canary_window_uses=1, canary_judge="threshold", canary_alert_pct="x")
    stored_reviews(laptop, 1, REST)
    assert "[##------------------] 1/7 sessions, at most 183 days left" in laptop.run("status")
    assert "canary_alert_pct" in laptop.warnings.getvalue()


def test_an_alert_reaches_model_and_user_once_in_each_session_until_it_is_dealt_with(laptop):
    raise_alert(laptop)
    for session in (Session(laptop), Session(laptop)):
        answer = session.start()
        assert "fd-style" in answer["systemMessage"]
        assert "Do not revert" in answer["hookSpecificOutput"]["additionalContext"]
        assert session.prompt() is None and session.send("session_start_resume") is None
    with pytest.raises(SystemExit, match="1"):
        laptop.run("evaluate_canaries", "--fail-on-alert")

    laptop.run("override", "acknowledge", "fd-style")
    assert Session(laptop).start() is None and Session(laptop).is_denied("fd-style")
    assert laptop.run("evaluate_canaries", "--fail-on-alert") == ""


def test_an_alert_reverts_nothing_by_default(laptop):
    raise_alert(laptop)
    assert canary(laptop)["status"] == "alert" and Session(laptop).is_denied("fd-style")
    assert "override revert fd-style" in laptop.run("status")


def test_auto_revert_lifts_the_override_without_a_commit_and_blacklists(laptop):
    raise_alert(laptop, canary_auto_revert=True)
    assert canary(laptop)["status"] == "reverted" and "finding_density" in canary(laptop)["verdict_reason"]
    assert not Session(laptop).is_denied("fd-style") and BlacklistEntry.objects.get().pattern_key == "fd-style"
    assert git(laptop.project, "diff", "--name-only") == ".claude/routing-overrides.json"
    assert "Reverted automatically" in laptop.run("evaluate_canaries")


def test_a_run_never_begins_before_its_session(laptop):
    watch(laptop, 1)
    session = Session(laptop)
    session.start()
    session.send("post_tool_use_agent_foreground", duration_ms=60_000)
    session.end()
    assert canary(laptop)["sample_count"] == 1


def test_a_window_cut_short_decides_on_the_samples_that_it_has(laptop):
    watch(laptop, 1, canary_judge="threshold", canary_min_baseline=1)
    stored_reviews(laptop, 1, TEAM)
    evaluate_due()
    Canary.objects.update(window_expires_at=Canary.objects.get().applied_at)
    assert [(row["status"], row["sample_count"]) for row in laptop.json("evaluate_canaries")] == [("passed", 1)]


def test_an_observed_alert_offers_no_revert_to_the_model_or_the_user(laptop):
    key = find_checkout(str(laptop.project)).project_key
    alert = {"canary_id": 1, "agent": "fd-api", "kind": "observed", "subject": "the edit of fd-api's prompt"}
    write_notices(key, {"alerts": [alert]})
    [(_, told)] = untold_alerts({"session_id": "s", "cwd": str(laptop.project)})
    assert "since the edit of fd-api's prompt" in told and "override revert" not in told


def test_status_with_no_data_is_one_line_and_a_next_step(laptop):
    nothing, step = laptop.run("status").splitlines()
    assert nothing == "No reviews are recorded here yet." and step.endswith(" install")


def test_status_filters_by_source(laptop):
    watch(laptop, 1)
    counts = [len(laptop.json("status", "--source", source)["canaries"]) for source in ("local", "ci")]
    assert counts == [1, 0]
    assert "No canary compares" in laptop.run("status", "--source", "ci")
