"""What the canary of an exclusion compares, and what follows its alert."""

import json

import pytest

from canaries.evaluation import evaluate_all
from canaries.models import Canary, Modification
from canaries.overrides import revert_override
from canaries.reporting.status import status_report
from canaries.watch.forecast import forecast
from canaries.watch.outcome import metrics_of, outcome_sentence, sample_figures
from evidence.project_files import CONFIDENCE_FILE

REST = {"fd-api": (1, 2), "fd-data": (1, 2)}
VITAL = REST | {"fd-gone": (0, 0, 1, 1)}
SILENT = REST | {"fd-gone": ()}


def latest():
    return Canary.objects.latest("id")


def metric(name):
    return next(each for each in metrics_of(latest()) if each.name == name)


def configure(history, **settings):
    path = history.root / CONFIDENCE_FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))
    history.look()


def test_the_same_harm_alerts_again_after_a_revert(history, reviews):
    reviews.play(20, VITAL)
    history.exclude("fd-gone")
    reviews.play(100, REST)
    assert latest().status == "alert"
    revert_override(history.target(), "fd-gone")

    again = history.exclude("fd-gone")
    assert [use["session"] for use in again.baseline] == [f"review-{number}" for number in range(1, 21)]
    reviews.play(20, REST)
    assert latest().status == "alert"


def test_sessions_of_a_checkout_that_already_had_the_entry_are_no_baseline(history, reviews):
    reviews.play(3, VITAL, excluded=[])
    reviews.play(2, REST, excluded=["FD Gone"])
    assert len(history.exclude("fd-gone").baseline) == 3


def test_an_adopted_entry_held_since_it_was_written(history, reviews):
    reviews.play(3, VITAL)
    reviews.play(4, REST)
    entry = {"agent": "fd-gone", "action": "exclude", "created": "2020-01-01T00:00:00Z"}
    history.file.edit(lambda _: False, [entry])
    history.look()
    assert len(latest().baseline) == 3


@pytest.mark.parametrize(("is_scoped", "counted"), [(True, 2), (False, 0)])
def test_an_agent_rightly_runs_outside_the_scope_of_its_exclusion(history, reviews, is_scoped, counted):
    history.exclude("fd-gone")
    Modification.objects.update(is_scoped=is_scoped)
    reviews.play(2, VITAL, excluded=["fd-gone"])
    assert (latest().sample_count, latest().uses_so_far) == (2, counted)


def test_an_implementers_run_is_no_review(history, reviews):
    chore = {"general-purpose": {"found": None, "job": "other"}}
    reviews.play(2, SILENT | chore)
    reviews.play(2, chore)
    assert [sorted(use["counts"]) for use in history.exclude("fd-gone").baseline] == [sorted(SILENT)] * 2
    reviews.play(2, chore)
    assert latest().sample_count == 0


def test_a_fault_that_three_reviewers_make_counts_once(history, reviews):
    same = {"found": (0, 1), "titles": ("login_redirect", "cache_eviction")}
    reviews.play(20, dict.fromkeys(("fd-api", "fd-gone", "fd-data"), same))
    history.exclude("fd-gone")
    reviews.play(20, {"fd-api": same, "fd-data": same})
    assert (latest().status, metric("serious").before, metric("serious").after) == ("passed", 2, 2)


def fated(found, fate):
    return {"found": found, "fates": [fate] * len(found)}


@pytest.mark.parametrize(("fate", "status"), [("left", "passed"), ("dismissed", "passed"), ("fixed", "alert")])
def test_only_useful_findings_can_be_lost_where_fates_are_known(history, reviews, fate, status):
    rest = {agent: fated(found, "fixed") for agent, found in REST.items()}
    reviews.play(20, rest | {"fd-gone": fated((0, 0, 0, 0), fate)})
    history.exclude("fd-gone")
    reviews.play(20, rest)
    assert latest().status == status
    assert (metric("serious").before, metric("serious").state) == (6, "not_judged")
    assert (latest().baseline_override_rate, latest().avg_override_rate) == (0, 0)


def test_an_alert_that_the_exclusion_explains_reverts_by_itself(history, reviews):
    configure(history, canary_auto_revert=True)
    reviews.play(20, VITAL)
    history.exclude("fd-gone")
    reviews.play(20, REST)
    assert (latest().status, latest().cause) == ("reverted", "override")
    assert "fd-gone alone made 67% of the serious findings" in latest().verdict_reason


def test_an_alert_that_it_cannot_explain_waits_for_a_person(history, reviews):
    configure(history, canary_auto_revert=True)
    reviews.play(20, SILENT)
    history.exclude("fd-gone")
    reviews.play(20, dict.fromkeys(REST, (2,)))
    [row] = status_report([history.project])["canaries"]
    assert (row["status"], row["kind"], row["cause"], row["in_force"]) == ("alert", "exclude", "elsewhere", True)
    assert outcome_sentence(latest()) == (
        "Reviews got worse without fd-gone: serious findings per reviewed session fell from 2.0 to 0.0, "
        "but the exclusion cannot explain that."
    )
    assert {own["serious"] for own in sample_figures(latest()).values()} == {0}


def test_a_canary_of_the_first_release_keeps_its_rule(history, reviews):
    configure(history, canary_auto_revert=True)
    same = {"found": (0, 1), "titles": ("login_redirect", "cache_eviction")}
    reviews.play(20, dict.fromkeys(("fd-api", "fd-gone", "fd-data"), same))
    history.exclude("fd-gone")
    Canary.objects.update(counts_faults=False)
    evaluate_all()
    reviews.play(20, {"fd-api": (2,), "fd-data": (2,)})
    assert (metric("serious").before, latest().cause, latest().status) == (6, "", "reverted")


def test_the_sentence_of_a_reverted_canary_stays_true(history, reviews):
    first = history.exclude("fd-gone")
    history.clock.shift(2 * 86400)
    revert_override(history.target(), "fd-gone")
    history.exclude("fd-gone")
    first.refresh_from_db()
    assert outcome_sentence(first) == f"The exclusion of fd-gone was reverted on {first.ended_at.date()}."
    assert (first.ended_at - first.applied_at).days == 2


def test_no_date_is_promised_without_a_baseline(history, reviews):
    reviews.play(14, VITAL)
    outlook = forecast(history.project, "fd-gone")
    assert outlook["decision_date"] is None and "cannot tell" in outlook["sentence"]
    reviews.play(1, VITAL)
    assert forecast(history.project, "fd-gone")["decision_date"]


@pytest.mark.parametrize(("most", "pace"), [(100, "5.0"), (15, "105.0")])
def test_the_pace_is_that_of_four_weeks_or_of_the_latest_sessions(history, reviews, monkeypatch, most, pace):
    monkeypatch.setattr("canaries.watch.forecast.PACE_SESSIONS", most)
    for sessions in (1, 5):
        reviews.play(sessions, {"fd-api": ()})
        history.clock.shift(20 * 86400)
    reviews.play(15, {"fd-api": ()})
    assert f"pace of {pace} sessions per week" in forecast(history.project, "fd-gone")["sentence"]


def test_the_main_thread_and_bots_count_nowhere(history, reviews):
    others = {"main:review": (0, 0), "bot:cursor": (0, 0)}
    reviews.play(15, SILENT | others)
    reviews.play(2, others)
    reviews.play(2, others, source="pr", prompt_version="v2")
    assert [sorted(use["counts"]) for use in history.exclude("fd-gone").baseline] == [sorted(SILENT)] * 15
    reviews.play(2, others, prompt_version="v2")
    reviews.play(1, REST | others)
    [canary] = Canary.objects.all()
    assert [sorted(sample.counts) for sample in canary.samples.all()] == [sorted(REST)]


def test_storing_a_session_does_not_sample_the_earlier_ones_again(history, reviews, monkeypatch):
    history.exclude("fd-gone")
    reviews.play(5, VITAL)
    sampled = []
    monkeypatch.setattr("canaries.watch.samples._why_left_out", lambda _, use, __: sampled.append(use.key) or "")
    reviews.play(1, REST)
    assert (sampled, latest().sample_count, latest().uses_so_far) == (["review-6"], 6, 1)


def test_sessions_in_ci_are_never_compared_with_peoples(history, reviews):
    reviews.play(15, VITAL)
    reviews.play(20, SILENT, source="ci")
    assert len(history.exclude("fd-gone").baseline) == 15
    reviews.play(3, REST, source="ci")
    reviews.play(1, REST)
    assert (latest().source, latest().sample_count) == ("local", 1)


@pytest.mark.parametrize("local", [REST, VITAL])
def test_an_agent_that_reviews_in_ci_is_watched_there(history, reviews, local):
    reviews.play(20 if local is REST else 2, local)
    reviews.play(20, VITAL, source="ci")
    history.exclude("fd-gone")
    reviews.play(20, REST, source="ci")
    assert (latest().source, latest().status) == ("ci", "alert")
    assert "only sessions that ran in CI" in latest().verdict_reason


def test_with_no_history_the_first_session_settles_the_source(history, reviews):
    history.exclude("fd-gone")
    reviews.play(2, REST, source="ci")
    assert (latest().source, latest().uses_so_far) == ("ci", 2)
