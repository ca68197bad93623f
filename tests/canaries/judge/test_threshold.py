import pytest

from canaries.judge import Means, Rules, judge_threshold, means
from tests.canaries.judge.simulation import ran

FIVE = Rules(window_uses=5)


def test_no_sessions_have_no_means():
    assert means([]) is None


def test_one_wrong_correction_a_session_gives_means_of_one():
    assert means([{"fd-a": ran(1, 1, dispatches=0)}] * 20) == Means(1.0, 1.0, 1.0)


def test_the_wrong_share_is_pooled_and_density_counts_every_row():
    uses = [{"fd-a": ran(3, 0, 7, 1, verdicts=2)}, {"fd-a": ran(1, 1), "fd-b": ran()}]
    assert means(uses) == Means(2.0, 0.25, 4.5)


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ((1.0, 0.5, 3.0), (1.1, 0.55, 2.8), "passed"),
        ((1.0, 0.3, 3.0), (2.0, 0.35, 2.8), "alert"),
        ((0.05, 0.03, 0.5), (0.07, 0.04, 0.48), "passed"),
        ((1.0, 0.5, 3.0), (0.2, 0.1, 6.0), "passed"),
        ((1.0, 0.5, 3.0), (1.0, 0.5, 2.0), "alert"),
        ((1.5, 0.5, 3.0), (1.8, 0.6, 2.4), "passed"),
        ((1.0, 0.2, 3.0), (1.0, 0.3, 3.0), "alert"),
        ((0.0, 0.0, 3.0), (0.05, 0.0, 3.0), "passed"),
        ((0.0, 0.0, 3.0), (0.1, 0.0, 3.0), "alert"),
    ],
)
def test_a_full_window_alerts_past_the_percentage_and_at_the_floor(before, after, status):
    assert judge_threshold(Means(*before), Means(*after), 5, FIVE).status == status


def test_an_alert_names_only_the_metric_that_got_worse():
    judgement = judge_threshold(Means(1.0, 0.3, 3.0), Means(2.0, 0.35, 2.8), 5, FIVE)
    assert judgement.reason == "override_rate: 1.0 → 2.0 (+100%), over 5 sessions."
    assert [metric.state for metric in judgement.metrics] == ["alert", "clear", "clear"]


def test_a_rise_from_zero_has_no_percentage():
    judgement = judge_threshold(Means(0, 0, 3), Means(1, 0, 3), 5, FIVE)
    assert "override_rate: 0.0 → 1.0 (up from zero)" in judgement.reason
    assert judgement.metrics[0].change_pct is None


def test_it_waits_for_the_window_or_the_deadline():
    arguments = Means(0.5, 0.3, 2.0), Means(5, 0.3, 2.0), 5, Rules()
    waiting = judge_threshold(*arguments)
    assert (waiting.status, waiting.uses_needed) == ("active", 15)
    assert judge_threshold(*arguments, out_of_time=True).status == "alert"


@pytest.mark.parametrize(("count", "status"), [(3, "active"), (20, "inconclusive")])
def test_a_missing_baseline_is_named(count, status):
    judgement = judge_threshold(None, Means(1, 1, 1), count, Rules())
    assert judgement.status == status
    assert "baseline" in judgement.reason


def test_no_samples_never_pass():
    assert judge_threshold(Means(1, 1, 1), None, 0, Rules(), out_of_time=True).status == "inconclusive"
