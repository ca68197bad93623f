from dataclasses import replace
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from canaries.judge import Rules, judge_threshold
from interverse_site.console.charts import MAX_STEPS, Chart, Reading

FIGURES = st.none() | st.floats(0, 10**6)
TOP, BOTTOM = Chart.top, Chart.bottom


def chart_of(earlier, later, **figures):
    metric = replace(judge_threshold(None, None, 0, Rules()).metrics[0], **figures)
    at = datetime(2026, 6, 1, tzinfo=UTC)
    sides = ([Reading("id", at, side is later, {metric.name: value}) for value in side] for side in (earlier, later))
    return Chart(metric, *sides)


@given(st.floats(0, 10**9))
def test_an_axis_starts_at_zero_and_reaches_the_highest_value_in_a_few_steps(highest):
    chart = chart_of([highest], [])
    assert chart.ticks[0] == (BOTTOM, "0") and 1 <= len(chart.ticks) - 1 <= MAX_STEPS
    assert chart.highest >= highest * (1 - 1e-6)


@given(st.lists(FIGURES, max_size=30), st.lists(FIGURES, max_size=30), st.floats(0, 10), st.none() | st.floats(0, 1e8))
def test_every_session_with_a_figure_lands_on_its_own_side_inside_the_plot(before, after, baseline, above):
    high = None if above is None else baseline + above
    chart = chart_of(before, after, before=baseline, low=baseline / 2, high=high)
    split = float(chart.split[:-1])
    for dots, values, left, right in ((chart.before, before, 0, split), (chart.after, after, split, 100)):
        assert len(dots) == sum(value is not None for value in values)
        assert all(left < float(x[:-1]) < right and TOP <= y <= BOTTOM for x, y, _ in dots)
    assert TOP <= chart.interval_y <= BOTTOM - chart.interval_height + 0.1


def test_a_share_is_drawn_in_percent():
    chart = chart_of([], [0.25], before=0.5, after=0.25, is_share=True)
    assert [label for _, label in chart.ticks] == ["0%", "20%", "40%", "60%", "80%", "100%"]
    assert chart.after[0][2].endswith(": 25%")
