from dataclasses import replace
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from canaries.judge import Rules, judge_threshold
from interverse_site.console.charts import BOTTOM, MAX_STEPS, TOP, Reading, axis_to, chart_of

FIGURES = st.none() | st.floats(0, 10**6)


def metric(**figures):
    return replace(judge_threshold(None, None, 0, Rules()).metrics[0], **figures)


@given(st.floats(0, 10**9))
def test_an_axis_starts_at_zero_and_reaches_the_highest_value_in_a_few_steps(highest):
    axis = axis_to(highest)
    assert axis.ticks[0] == (f"{BOTTOM:.1f}", "0") and 1 <= axis.steps <= MAX_STEPS
    assert axis.step * axis.steps >= highest * (1 - 1e-6)


@given(st.lists(FIGURES, max_size=30), st.lists(FIGURES, max_size=30), st.floats(0, 10), st.none() | st.floats(0, 1e8))
def test_every_session_with_a_figure_lands_on_its_own_side_inside_the_plot(before, after, baseline, above):
    at = datetime(2026, 6, 1, tzinfo=UTC)
    readings = [Reading("id", at, side is after, [value]) for side in (before, after) for value in side]
    levels = metric(before=baseline, low=baseline / 2, high=None if above is None else baseline + above)
    chart = chart_of(levels, 0, readings)
    split = float(chart.split[:-1])
    for dots, values, left, right in ((chart.before, before, 0, split), (chart.after, after, split, 100)):
        assert len(dots) == sum(value is not None for value in values)
        assert all(left < float(dot.x[:-1]) < right and TOP <= float(dot.y) <= BOTTOM for dot in dots)
    assert not chart.interval or TOP <= float(chart.interval.y) <= BOTTOM - float(chart.interval.height) + 0.1


def test_a_share_is_drawn_in_percent():
    readings = [Reading("id", datetime(2026, 6, 1, tzinfo=UTC), True, [0.25])]
    chart = chart_of(metric(before=0.5, after=0.25, is_share=True), 0, readings)
    assert [label for _, label in chart.ticks] == ["0%", "20%", "40%", "60%", "80%", "100%"]
    assert chart.after[0].title.endswith(": 25%")
