"""The judge of a change."""

import json
import random
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from canaries.judge import Rules, judge_change, judge_statistical
from canaries.judge.change import Change
from canaries.judge.figures import effect_of
from canaries.judge.statistical import NO_PEERS, outlook_of
from tests.canaries.judge.simulation import CHANGED, HARMFUL_CHANGES, SAFE_CHANGES, ran
from tests.canaries.judge.test_properties import RULES, agent_counts


def fated(useful, noise=2, corrections=0, serious=0):
    return ran(corrections, 0, useful + noise, serious, useful=useful, useful_serious=serious)


USUAL = fated(4)


def review(own=USUAL, peer=USUAL):
    return {CHANGED: own, "fd-a": peer, "fd-b": peer}


def judge(baseline, samples):
    return judge_change(CHANGED, baseline, samples, Rules())


def alerts(judgement):
    return [metric.name for metric in judgement.metrics if metric.state == "alert"]


@pytest.mark.parametrize("everyone", [fated(2, 1), fated(2), fated(8), fated(4, 6)])
def test_what_happens_to_every_reviewer_cancels_out(everyone):
    judgement = judge([review()] * 60, [review(everyone, everyone)] * 60)
    assert (judgement.status, judgement.caveat) == ("passed", "")
    assert judgement.metrics[0].change_pct == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    ("after", "metric"),
    [
        (review(fated(2)), "useful"),
        (review(USUAL, fated(8)), "useful"),
        (review(fated(4, 6)), "noise"),
        (review(fated(4, corrections=3), fated(4, corrections=1)), "corrections"),
        (review(fated(4, corrections=3)), "corrections"),
        (review(ran()), "unread"),
    ],
)
def test_each_way_of_getting_worse_alerts(after, metric):
    usual = fated(4, corrections=int(metric == "corrections"))
    judgement = judge([review(usual, usual)] * 60, [after] * 60)
    assert (judgement.status, judgement.cause, alerts(judgement)) == ("alert", "override", [metric])


def test_missing_the_serious_faults_is_not_made_up_for_by_small_ones():
    usual = fated(4, serious=2)
    assert alerts(judge([review(usual, usual)] * 60, [review(USUAL, usual)] * 60)) == ["useful_serious"]


@pytest.mark.parametrize("own", [fated(4, 0), fated(8, 4)])
def test_less_noise_or_more_of_everything_is_no_harm(own):
    assert judge([review()] * 60, [review(own)] * 60).status != "alert"


def test_a_talkative_peer_that_leaves_or_a_new_one_changes_nothing():
    before = review() | {"fd-b": fated(20, 10)}
    judgement = judge([before] * 60, [{CHANGED: USUAL, "fd-a": USUAL, "fd-new": fated(30)}] * 60)
    assert judgement.status == "passed"
    assert judgement.metrics[0].expected == pytest.approx(4, rel=0.02)


@pytest.mark.parametrize("before", [{CHANGED: USUAL}, review()])
def test_with_no_peer_it_compares_before_and_after_and_says_so(before):
    judgement = judge([before] * 60, [{CHANGED: fated(1)}] * 60)
    assert (judgement.status, judgement.caveat, judgement.metrics[0].expected) == ("alert", NO_PEERS, None)


@pytest.mark.parametrize(("own", "status"), [(ran(0, 0, 3, 1), "alert"), (ran(0, 0, 2, 2), "passed")])
def test_without_fates_a_loss_of_nits_alone_is_no_harm(own, status):
    usual = ran(0, 0, 6, 2)
    assert judge([review(usual, usual)] * 60, [review(own, usual)] * 60).status == status


def test_a_reviewer_that_seldom_runs_or_has_no_fates_since_does_not_pass():
    assert judge([review()] * 60, [review(), *[{"fd-a": USUAL}] * 14] * 4).status == "inconclusive"
    assert judge([review()] * 60, [review(ran(0, 0, 6, 0), ran(0, 0, 6, 0))] * 60).status == "inconclusive"


def test_code_in_which_nobody_finds_anything_is_no_alert():
    judgement = judge([review()] * 60, [review(fated(0), fated(0))] * 60)
    assert judgement.status == "inconclusive"
    assert judgement.metrics[0].remark == "its peers have had none to hold it against"


def test_corrections_from_none_to_many_are_no_pass():
    assert judge([review()] * 60, [review(fated(4, corrections=3))] * 60).status == "inconclusive"


def test_thin_history_says_what_is_missing():
    gaps = [outlook_of(Change, CHANGED, [use] * 20, Rules()).gaps for use in (review(), {CHANGED: USUAL})]
    assert gaps[0] == [] and "Too few peers" in gaps[1][0]
    assert "0 useful findings" in outlook_of(Change, CHANGED, [review(fated(0))] * 20, Rules()).gaps[0]


def effect(baseline, samples):
    return effect_of(map(vars, judge(baseline, samples).metrics))


@pytest.mark.parametrize(
    ("own", "ratio", "opening"),
    [
        (USUAL, 1, "Useful findings came to 100% of what its peers lead one to expect, and the true figure is likely"),
        (fated(1), 0.25, "Useful findings came to 25% of"),
        (fated(8), 2, "Reviews got better: useful findings came to 200% of"),
        (fated(4, 0), 1, "Reviews got better, with less noise: useful findings came to 100% of"),
    ],
)
def test_an_outcome_gives_its_effect_with_an_interval(own, ratio, opening):
    given = effect([review()] * 60, [review(own)] * 60)
    assert given.effect_low < given.effect == pytest.approx(ratio, abs=0.01) and given.effect < given.effect_high
    assert given.sentence.startswith(opening) and given.improved == ("better" in opening)
    assert given.sentence in judge([review()] * 60, [review(own)] * 60).reason


def test_without_fates_the_effect_on_useful_findings_is_unknown():
    given = effect([{CHANGED: ran(0, 0, 6, 2)}] * 60, [{CHANGED: ran(0, 0, 12, 4)}] * 60)
    assert given.as_json() == {"effect": None, "effect_low": None, "effect_high": None, "improved": False}
    assert given.sentence.startswith("Serious findings came to 200% of their earlier level")


@pytest.mark.parametrize("any_judge", [judge_change, judge_statistical])
@pytest.mark.parametrize("unread", [ran(0, 0, 6, 2), ran(verdicts=1, readable=0)])
@pytest.mark.parametrize("read_since", [0, 4, 12])
def test_the_clean_reports_among_unread_ones_do_not_look_like_a_loss(any_judge, unread, read_since):
    read = [{CHANGED: fated(0, 0) | {"read": 1}}, {CHANGED: fated(4, serious=2) | {"read": 1}}]
    samples = read * (read_since // 2) + [{CHANGED: unread}, {CHANGED: fated(0, 0)}] * 30
    judgement = any_judge(CHANGED if any_judge is judge_change else "fd-gone", read * 30, samples, Rules())
    assert judgement.status != "alert"


def test_reports_that_fail_alert_though_a_model_reads_the_rest():
    assert alerts(judge([review(USUAL | {"read": 1})] * 60, [review(ran(unfinished=1))] * 60)) == ["unread"]


def test_a_richer_history_or_more_time_shows_a_smaller_fall():
    def fall(useful, sessions, most=None):
        return outlook_of(Change, CHANGED, [{CHANGED: fated(useful)}] * sessions, Rules(), most).fall

    assert fall(8, 60) < fall(1, 60) < fall(1, 60, most=10) <= 1
    assert fall(0, 60) is fall(8, 60, most=2) is None


@st.composite
def counts_with_fates(draw):
    counts = draw(agent_counts())
    if counts["findings"] is None or not draw(st.integers(0, 4)):
        return counts
    return counts | {"useful": draw(st.sampled_from([0, counts["serious"], counts["findings"]]))}


histories = st.lists(st.dictionaries(st.sampled_from([CHANGED, "fd-a", "fd-b"]), counts_with_fates()), max_size=6)


@given(histories, histories)
def test_any_counts_give_finite_figures(baseline, samples):
    for any_judge in (judge_change, judge_statistical):
        judgement = any_judge(CHANGED, baseline * 4, samples * 2, RULES)
        json.dumps(asdict(judgement), allow_nan=False)
        assert all(len(metric.after_values) == judgement.uses for metric in judgement.metrics)
    assert 1 <= outlook_of(Change, CHANGED, baseline * 4, RULES).uses <= 12


@settings(max_examples=20)
@given(st.sampled_from([*SAFE_CHANGES.values(), *HARMFUL_CHANGES.values()]), st.integers(0, 10**6))
def test_it_stops_at_the_deciding_session_with_intervals_that_agree(project, seed):
    case = project.case(random.Random(seed))
    judgement = judge(case["baseline"], case["canary"])
    assert judge(case["baseline"], case["canary"][: judgement.uses]) == judgement
    assert judge(case["baseline"], case["canary"][: judgement.uses - 1]).status == "active"
    for metric in judgement.metrics:
        if None not in (metric.low, metric.high):
            assert metric.low - 0.01 <= metric.after <= metric.high + 0.01
        if metric.state == "alert":
            assert metric.low_pct > 0 if metric.worse == "up" else metric.high_pct < 0
