import pytest

from canaries.judge import Rules, history_gaps, judge_statistical, uses_to_decide
from tests.canaries.judge.simulation import ran

GONE = "fd-gone"
REVIEW = {"fd-a": ran(1, 0, 4, 1), "fd-b": ran(0, 0, 4, 1)}
BARE = {"fd-a": ran(), "fd-b": ran()}


def corrected(number, wrong=0):
    return BARE | {"fd-a": ran(number, wrong)}


def judge(baseline, samples, out_of_time=False, **rules):
    return judge_statistical(GONE, baseline, samples, Rules(**rules), out_of_time=out_of_time)


def metric(judgement, name):
    return next(each for each in judgement.metrics if each.name == name)


def test_tripled_corrections_alert_long_before_the_window_is_full():
    judgement = judge([corrected(1) | {GONE: ran()}] * 20, [corrected(3)] * 20)
    assert judgement.status == "alert"
    assert judgement.uses <= 10
    assert f"0.5 → 1.5 (+200%) per run, over 20 sessions before and {judgement.uses} after" in judgement.reason


def test_one_of_three_agents_gone_and_nothing_else_changed_passes():
    judgement = judge([corrected(1) | {GONE: ran()}] * 20, [corrected(1)] * 60)
    assert (judgement.status, judgement.uses) == ("passed", 20)
    assert "a rise of more than 96% is ruled out" in judgement.reason


def test_the_excluded_agents_corrections_do_not_hide_a_rise_among_the_others():
    assert judge([corrected(1) | {"FD-Gone": ran(5, 5)}] * 20, [corrected(3)] * 20).status == "alert"


def test_agents_compare_without_regard_to_case():
    assert judge([corrected(1)] * 20, [{"FD-A": ran(3), "Fd-b": ran()}] * 20).status == "alert"


def test_a_rise_in_the_wrong_share_alerts():
    judgement = judge([corrected(3, 1)] * 20, [corrected(3, 3)] * 20)
    assert [each.name for each in judgement.metrics if each.state == "alert"] == ["wrong_share"]


@pytest.mark.parametrize("others", [REVIEW, {"fd-a": ran(0, 0, 0, 0)}])
def test_losing_the_agent_that_found_the_serious_bugs_alerts(others):
    judgement = judge([others | {GONE: ran(0, 0, 4, 3)}] * 20, [others] * 20)
    assert metric(judgement, "serious").state == "alert"


def test_it_passes_when_the_others_report_what_the_excluded_agent_did():
    samples = [REVIEW | {"fd-b": ran(0, 0, 12, 4)}] * 20
    assert judge([REVIEW | {GONE: ran(0, 0, 4, 3)}] * 20, samples).status == "passed"


def test_a_change_under_the_alert_percentage_does_not_alert():
    arguments = [corrected(100)] * 20, [corrected(140)] * 20
    assert judge(*arguments).status == "alert"
    assert judge(*arguments, alert_pct=50).status == "passed"


def test_a_change_under_the_noise_floor_does_not_alert():
    assert judge([corrected(1)] * 20, [corrected(3)] * 60, noise_floor=2.5).status == "inconclusive"


def test_one_terrible_session_does_not_alert():
    samples = [corrected(1)] * 2 + [corrected(500, 500)] + [corrected(1)] * 57
    assert judge([corrected(1)] * 100, samples).status != "alert"


def test_a_noisy_agent_that_runs_more_often_is_not_harm():
    calm, noisy = corrected(1), corrected(1) | {"fd-noisy": ran(6, 6)}
    assert judge([calm, calm, calm, noisy] * 15, [noisy] * 60).status != "alert"


def test_a_new_agents_corrections_are_not_compared():
    assert judge([REVIEW] * 30, [REVIEW | {"fd-new": ran(5, 5, 6, 0)}] * 20).status == "passed"


def test_sessions_of_chores_do_not_count_as_reviews():
    judgement = judge([REVIEW] * 30, [REVIEW, {"Explore": ran()}] * 30)
    assert judgement.status == "passed"
    assert metric(judgement, "serious").after_values[:3] == [2, None, 2]


def test_unreadable_verdicts_are_not_lost_findings():
    whole = {"fd-a": ran(0, 0, 8, 4, dispatches=4, verdicts=4, readable=4)}
    part = {"fd-a": ran(0, 0, 2, 1, dispatches=4, verdicts=4, readable=1)}
    judgement = judge([whole] * 30, [part] * 60)
    assert (judgement.status, metric(judgement, "serious").after) == ("passed", 4)


def test_corrections_with_no_dispatch_are_judged():
    baseline, samples = [{"fd-a": ran(1, dispatches=0)}] * 20, [{"fd-a": ran(4, dispatches=0)}] * 20
    assert judge(baseline, samples).status == "alert"


def test_verdicts_with_no_dispatch_are_judged():
    before, after = ({"fd-a": ran(0, 0, 5, serious, dispatches=0, verdicts=1, readable=1)} for serious in (3, 0))
    assert judge([before] * 20, [after] * 20).status == "alert"


def test_verdicts_that_stop_leave_it_inconclusive():
    judgement = judge([REVIEW] * 30, [corrected(1)] * 70)
    assert (judgement.status, judgement.uses) == ("inconclusive", 60)
    assert "no session has had a readable report since" in judgement.reason


def test_verdicts_that_start_afterwards_are_not_judged():
    judgement = judge([corrected(1)] * 30, [REVIEW] * 30)
    assert (judgement.status, metric(judgement, "serious").state) == ("passed", "not_judged")


@pytest.mark.parametrize("recorded", [0, 12])
def test_a_team_that_starts_to_record_corrections_has_not_got_worse(recorded):
    unrecorded = REVIEW | {"fd-a": ran(0, 0, 4, 1)}
    assert judge([unrecorded] * 80 + [REVIEW] * recorded, [REVIEW] * 60).status == "passed"


def test_corrections_of_the_excluded_agent_alone_show_that_the_team_records_them():
    baseline = [BARE | {GONE: ran(1, 1)}] * 20
    assert "a rise of 0.3 per session is ruled out" in judge(baseline, [BARE] * 20).reason
    assert judge(baseline, [corrected(2)] * 20).status == "alert"


def test_with_neither_verdicts_nor_corrections_it_ends_inconclusive():
    assert judge([BARE] * 50, [BARE] * 59).status == "active"
    judgement = judge([BARE] * 50, [BARE] * 60)
    assert judgement.status == "inconclusive"
    assert "neither" in judgement.reason


@pytest.mark.parametrize(
    ("samples", "late", "status"), [(3, False, "active"), (3, True, "inconclusive"), (20, False, "inconclusive")]
)
def test_a_short_history_is_no_baseline(samples, late, status):
    judgement = judge([REVIEW] * 14, [REVIEW] * samples, out_of_time=late)
    assert (judgement.status, judgement.uses) == (status, samples)
    assert "no baseline" in judgement.reason


def test_only_the_last_hundred_uses_are_the_baseline():
    assert metric(judge([corrected(9)] * 50 + [corrected(1)] * 100, []), "corrections").before_values == [0.5] * 100


def test_an_undecided_canary_says_how_many_more_uses_it_needs():
    judgement = judge([REVIEW] * 30, [REVIEW] * 5)
    assert (judgement.status, judgement.uses, judgement.uses_needed) == ("active", 5, 15)
    assert "after 5 of 20 sessions" in judgement.reason
    assert judge([REVIEW] * 30, [REVIEW] * 5, out_of_time=True).status == "inconclusive"


@pytest.mark.parametrize("window", [1, 2, 1000])
def test_any_window_passes_when_full_and_catches_harm(window):
    baseline = [corrected(20)] * 50
    unchanged = judge(baseline, [corrected(20)] * 3 * window, window_uses=window)
    assert (unchanged.status, unchanged.uses) == ("passed", window)
    assert judge(baseline, [corrected(60)] * 3 * window, window_uses=window).status == "alert"


def test_sparser_history_takes_longer_to_decide():
    rich, sparse, empty = ([corrected(3)] * 40, [corrected(1), BARE] * 20, [BARE] * 40)
    assert 20 == uses_to_decide(GONE, rich, Rules()) < uses_to_decide(GONE, sparse, Rules()) < 60
    assert uses_to_decide(GONE, empty, Rules()) == 60
    assert uses_to_decide(GONE, [], Rules()) == 20


@pytest.mark.parametrize(
    ("baseline", "missing"),
    [
        ([REVIEW] * 20, []),
        ([corrected(1)] * 20, []),
        ([REVIEW] * 10, ["it takes 15 earlier sessions, and the project has 10"]),
        ([BARE] * 20, ["no readable reports", "0 corrections"]),
        ([REVIEW] * 2 + [BARE] * 18, ["4 serious findings in 2 sessions", "2 corrections"]),
        ([], ["no baseline", "no readable reports", "0 corrections"]),
    ],
)
def test_thin_history_says_what_is_missing(baseline, missing):
    gaps = history_gaps(GONE, baseline, Rules())
    assert len(gaps) == len(missing)
    assert all(words in gap for words, gap in zip(missing, gaps, strict=True))


@pytest.mark.parametrize("since", [ran(2, 2, 3, 1), ran(1, 0, 3, 1), ran(1, 1, 12, 1)])
def test_corrections_that_go_from_none_to_many_are_no_pass(since):
    judgement = judge([{"fd-a": ran(0, 0, 3, 1)}] * 40, [{"fd-a": since}] * 60)
    assert judgement.status == "inconclusive"
    assert "there are many now" in metric(judgement, "corrections").remark


@pytest.mark.parametrize("readable", [3, 12])
def test_a_few_readable_sessions_among_many_are_no_pass(readable):
    rich = {"fd-a": ran(1, 0, 20, 10), "fd-b": ran(0, 0, 20, 10)}
    judgement = judge([rich] * 50, [corrected(1)] * (50 - readable) + [rich] * readable, out_of_time=True)
    assert judgement.status == "inconclusive"
    assert metric(judgement, "serious").remark == "too few sessions show it to rule harm out"


@pytest.mark.parametrize("samples", [1, 3, 20])
def test_the_interval_of_a_share_never_passes_all_of_it(samples):
    share = metric(judge([corrected(1, 1), corrected(1, 0)] * 10, [corrected(1, 1)] * samples), "wrong_share")
    assert share.is_share and 0 <= share.low <= share.high <= 1
    assert share.before * (1 + share.high_pct / 100) <= 1


@pytest.mark.parametrize(("sole", "cause"), [(None, "override"), (3, "override"), (0, "elsewhere")])
def test_an_exclusion_explains_only_the_loss_of_what_the_agent_alone_found(sole, cause):
    judgement = judge([REVIEW | {GONE: ran(0, 0, 4, 3, sole_serious=sole)}] * 20, [REVIEW] * 20)
    assert (judgement.status, judgement.cause) == ("alert", cause)


def test_an_exclusion_does_not_explain_the_corrections_of_others():
    assert judge([corrected(1) | {GONE: ran()}] * 20, [corrected(3)] * 20).cause == "elsewhere"


def test_findings_that_are_still_open_are_not_lost():
    fixed, still_open = ({"fd-a": ran(0, 0, 4, 2, useful=number, settled=number)} for number in (4, 0))
    judgement = judge([fixed] * 30, [fixed, still_open] * 30)
    assert (judgement.status, metric(judgement, "useful").after) == ("passed", 4)
    assert judge([fixed] * 30, [still_open] * 60).status == "inconclusive"
