"""The threshold rule on stored canaries. The judge's own tests cover its arithmetic."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from canaries.evaluation import evaluate_canary
from canaries.judge.threshold import METRICS
from canaries.models import Canary, CanarySample
from canaries.reporting.status import evaluation_rows
from evidence.models import Use

WRONG = [("fd-noisy", "agent_wrong")]


def corrected_sessions(history, count):
    with history.at_once():
        for _ in range(count):
            history.session(corrections=WRONG)


def evaluated(history, baseline, current, samples, window):
    """A canary that has only stored means."""
    now = timezone.now()
    canary = Canary.objects.create(
        project=history.project,
        group_id="fd-noisy",
        applied_at=now,
        samples_from=now,
        settings={"canary_judge": "threshold"},
        window_uses=window,
        window_expires_at=now + timedelta(days=14),
        **{f"baseline_{name}": value for name, value in zip(METRICS, baseline, strict=True)},
    )
    for number in range(samples):
        CanarySample.objects.create(
            canary=canary, session_id=number, ts=now, **dict(zip(METRICS, current, strict=True))
        )
    return evaluation_rows([evaluate_canary(canary)])[0]


@pytest.mark.parametrize("sessions", [0, 10])
def test_too_few_sessions_give_a_null_baseline(history, sessions):
    corrected_sessions(history, sessions)
    assert history.exclude("fd-noisy").baseline_means is None


def test_twenty_sessions_with_one_wrong_each_give_a_baseline_of_ones(history):
    corrected_sessions(history, 20)
    canary = history.exclude("fd-noisy")
    assert [getattr(canary, f"baseline_{name}") for name in METRICS] == [1.0, 1.0, 1.0]


def test_a_session_with_no_evidence_gives_no_sample(history):
    canary = history.exclude("fd-noisy")
    history.session()
    assert not canary.samples.exists() and not Use.objects.exists()


def test_a_session_recorded_twice_is_one_sample_and_one_use(history):
    canary = history.exclude("fd-noisy")
    session = history.session({"fd-other": None}, ended=False)
    assert not canary.samples.exists()
    for _ in range(2):
        call_command("record_sample", session, "--project", str(history.root))
    canary.refresh_from_db()
    assert (canary.samples.count(), canary.uses_so_far, Use.objects.count()) == (1, 1, 1)


@pytest.mark.parametrize(
    ("baseline", "current", "samples", "window", "status", "reason"),
    [
        ((0.5, 0.3, 2.0), (0.5, 0.3, 2.0), 5, 20, "monitoring", "5 of 20"),
        ((None, None, None), (0.5, 0.3, 2.0), 3, 20, "monitoring", "baseline"),
        ((1.0, 0.5, 3.0), (1.1, 0.55, 2.8), 5, 5, "passed", ""),
        ((1.0, 0.3, 3.0), (2.0, 0.35, 2.8), 5, 5, "alert", "override_rate: 1.0 → 2.0 (+100%)"),
        ((0.05, 0.03, 0.5), (0.07, 0.04, 0.48), 5, 5, "passed", ""),
        ((1.0, 0.5, 3.0), (0.2, 0.1, 6.0), 5, 5, "passed", ""),
    ],
)
def test_stored_means_are_judged_by_the_threshold(history, baseline, current, samples, window, status, reason):
    row = evaluated(history, baseline, current, samples, window)
    assert (row["status"], row["sample_count"]) == (status, samples) and reason in row["reason"]
    assert tuple(row["metrics"]["current"].values()) == current
    assert Canary.objects.get().status == status.replace("monitoring", "active")
