import json
import random
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from canaries.judge import Rules, history_gaps, judge_statistical, judge_threshold, means, uses_to_decide
from tests.canaries.judge.simulation import EXCLUDED, HARMFUL, SAFE, ran

RULES = Rules(window_uses=4, min_baseline=3)
numbers = st.integers(0, 6) | st.sampled_from([0, 0, 40, 10**12])


@st.composite
def agent_counts(draw):
    wrong, corrections = sorted(draw(st.tuples(numbers, numbers)))
    serious, findings = sorted(draw(st.tuples(numbers, numbers)))
    readable, verdicts = sorted(draw(st.tuples(st.integers(0, 3), st.integers(0, 3))))
    live = {"verdicts": verdicts, "readable": readable} if draw(st.booleans()) else {}
    known = (findings, serious) if readable else ()
    return ran(corrections, wrong, *known, dispatches=draw(st.integers(0, 3)), **live)


uses = st.dictionaries(st.sampled_from(["fd-a", "FD-A", "fd-b", "Explore", EXCLUDED]), agent_counts(), max_size=3)
histories = st.lists(uses, max_size=8)
cases = st.builds(
    lambda project, seed: project.case(random.Random(seed)),
    st.sampled_from([*SAFE.values(), *HARMFUL.values()]),
    st.integers(0, 10**6),
)


def judge(case, samples):
    return judge_statistical(case["agent"], case["baseline"], samples, Rules())


def assert_sound(baseline, samples):
    statistical = judge_statistical(EXCLUDED, baseline, samples, RULES)
    for judgement in statistical, judge_threshold(means(baseline), means(samples), len(samples), RULES):
        assert json.loads(json.dumps(asdict(judgement), allow_nan=False))["uses"] <= len(samples)
    assert all(len(metric.after_values) == statistical.uses for metric in statistical.metrics)
    assert 1 <= uses_to_decide(EXCLUDED, baseline, RULES) <= 12
    assert all(gap.endswith(".") for gap in history_gaps(EXCLUDED, baseline, RULES))


@given(histories, histories)
def test_any_counts_give_finite_figures(baseline, samples):
    assert_sound(baseline * 2, samples * 2)


ZEROS = [{"fd-a": ran(0, 0, 0, 0, dispatches=0)}] * 20
HUGE = [{"fd-a": ran(10**12, 10**11, 10**12, 10**11, dispatches=10**12)}]
USUAL = [{"fd-a": ran(1, 1, 3, 1)}] * 20


@pytest.mark.parametrize("baseline", [[], ZEROS, HUGE, USUAL + HUGE, USUAL])
@pytest.mark.parametrize("samples", [[], ZEROS, HUGE, HUGE + USUAL])
def test_zeros_a_huge_session_and_an_empty_baseline_give_finite_figures(baseline, samples):
    assert_sound(baseline, samples)


@given(uses, st.lists(st.tuples(numbers, numbers, numbers), min_size=3, max_size=12))
def test_an_improvement_in_every_metric_never_alerts(use, gains):
    samples = [{name: improved(own, *gain) for name, own in use.items()} for gain in gains]
    assert judge_statistical(EXCLUDED, [use] * 20, samples, RULES).status != "alert"


def improved(own, fewer_corrections, more_findings, more_serious):
    better = own | {"overrides": max(own["overrides"] - fewer_corrections, 0), "agent_wrong": 0}
    if own["findings"] is None:
        return better
    return better | {
        "findings": own["findings"] + more_findings + more_serious,
        "serious": own["serious"] + more_serious,
    }


@given(cases)
def test_a_simulated_project_in_which_everything_improves_never_alerts(case):
    samples = [{name: improved(own, 10**6, 3, 3) for name, own in use.items()} for use in case["baseline"]]
    assert judge(case, samples).status != "alert"


@given(cases, histories)
def test_sessions_after_the_deciding_one_never_change_the_answer(case, later):
    judgement = judge(case, case["canary"])
    assert judge(case, case["canary"][: judgement.uses] + later) == judgement
    assert judge(case, case["canary"][: judgement.uses - 1]).status == "active"


@given(cases)
def test_intervals_agree_with_the_decision(case):
    for metric in judge(case, case["canary"]).metrics:
        if None not in (metric.low_pct, metric.change_pct, metric.high_pct):
            assert metric.low_pct - 0.1 <= metric.change_pct <= metric.high_pct + 0.1
        if metric.state == "alert":
            assert metric.low_pct > 0 if metric.worse == "up" else metric.high_pct < 0


@given(histories, histories)
def test_a_baseline_with_neither_verdicts_nor_corrections_never_passes(baseline, samples):
    bare = [{name: ran(dispatches=own["dispatches"]) for name, own in use.items()} for use in baseline]
    assert judge_statistical(EXCLUDED, bare * 5, samples * 12, RULES).status in ("active", "inconclusive")
