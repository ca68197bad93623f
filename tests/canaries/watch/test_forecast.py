"""What a canary promises at a slow team's pace, and how long it then runs."""

import pytest

from canaries.evaluation import evaluate_due
from canaries.models import Canary
from canaries.reporting.status import evaluation_rows, status_report
from canaries.watch.forecast import forecast
from tests.canaries.watch.test_changes import HAIKU, move_to_haiku, run, status
from tests.canaries.watch.test_exclusions import latest

DAY = 86400


def every(days, reviews, sessions, **options):
    with reviews.history.at_once():
        for number in range(sessions):
            reviews.history.clock.shift(days * DAY - 3600)
            reviews.play(1, {"fd-own": run(useful=number % 3)}, **options)


@pytest.mark.parametrize("days", [2, 7])
def test_the_forecast_and_status_give_one_number_of_sessions_and_one_date(history, reviews, days):
    every(days, reviews, 15)
    told = forecast(history.project, "fd-own", "model")
    sessions, day = told["sessions"], told["decision_date"]
    assert 20 < sessions <= 183 / days + 1 and 0.5 < told["visible_fall"] <= 1
    assert f"{day} ({sessions} sessions)" in told["sentence"]
    assert f"a fall of {told['visible_fall']:.0%} in its useful findings" in told["sentence"]
    move_to_haiku(history)
    every(days, reviews, 3, model=HAIKU)
    assert f"3/{sessions} sessions, expected around {day}" in status(history)
    assert f"after 3 of {sessions} sessions" in status(history)
    [row], [evaluated] = status_report([history.project])["canaries"], evaluation_rows([latest()])
    assert (row["target_uses"], row["uses_needed"]) == (sessions, sessions - 3)
    for each in (row, evaluated):
        assert each["effect_low"] < each["effect"] == 1 < each["effect_high"] and each["improved"] is False


@pytest.mark.parametrize(("is_new", "days", "sessions"), [(True, 183, 9), (False, 42, 2)])
def test_samples_prolong_it_to_six_months_unless_it_began_on_other_terms(history, reviews, is_new, days, sessions):
    every(1, reviews, 15)
    move_to_haiku(history)
    if not is_new:
        Canary.objects.update(runs_until=None, planned_uses=None, planned_for=None)
    every(20, reviews, sessions, model=HAIKU)
    assert (latest().status, latest().days_left) == ("active", days - 20 * sessions)
    history.clock.shift(3 * DAY)
    evaluate_due()
    assert (latest().status, latest().uses_so_far) == ("inconclusive", sessions)
    assert "of their earlier level" in latest().verdict_reason
