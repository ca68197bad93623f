import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.totals.score import ScoredFault, ScoreSums, chance_useful, run_sums, score_of


def scored(runs, panel=4):
    sums = [run_sums(faults, panel) for faults in runs]
    return score_of(ScoreSums(*map(sum, zip(*sums, strict=True))), len(runs))


def month(severity, fixed_in_ten, each_run=1):
    return [[ScoredFault(severity, "fixed" if n % 10 < fixed_in_ten else "left")] * each_run for n in range(30)]


def test_reviewers_rank_by_what_gets_fixed_and_not_by_what_they_claim():
    p1, p2, p3, silent, loud = month(1, 8), month(2, 8), month(3, 8), [[]] * 30, month(0, 0, each_run=3)
    values = [scored(runs).value for runs in (p1, p2, p3, silent, loud)]
    assert values == sorted(set(values), reverse=True)


def test_having_run_less_widens_the_interval_and_does_not_lower_the_score():
    few, many = scored(month(1, 8)[:10]), scored(month(1, 8) * 5)
    assert few.value == many.value > scored(month(1, 7) * 5).value and few.low < many.low


def test_a_few_fixes_in_unrated_runs_do_not_score_as_if_the_rest_had_not_happened():
    def unrated(fixed):
        sums = [run_sums([ScoredFault(2, "fixed" if n < fixed else "open")], 3, False) for n in range(30)]
        return score_of(ScoreSums(*map(sum, zip(*sums, strict=True))), 30).value

    assert unrated(24) > 2 * unrated(4) > 2 * unrated(0)


def test_one_perfect_run_does_not_lead():
    assert scored([[ScoredFault(0, "fixed")] * 10]).value < scored(month(2, 5)).value


@pytest.mark.parametrize("fate", ["open", "left", "dismissed"])
def test_a_claimed_severity_earns_nothing_by_itself(fate):
    assert scored([[ScoredFault(0, fate)]] * 9) == scored([[ScoredFault(3, fate)]] * 9)


def test_a_specialist_whose_lone_findings_get_fixed_scores_well():
    assert scored(month(1, 9), panel=8).value > 0.6


def test_a_finding_marked_useful_counts_as_a_fixed_one():
    assert run_sums([ScoredFault(1, "left", is_useful=True)], 3) == run_sums([ScoredFault(1, "fixed")], 3)


def test_open_findings_are_worth_more_the_more_reviewers_made_them():
    assert [chance_useful(reviewers, 4) for reviewers in (1, 2, 3, 4)] == pytest.approx(
        [0.15, 0.44, 0.62, 0.82], abs=0.05
    )
    assert scored([[ScoredFault(1, "open", 3)]] * 9).value > scored([[ScoredFault(1, "open", 1)]] * 9).value


def test_without_a_readable_run_there_is_no_score():
    assert score_of(ScoreSums(), 0) is None


def test_the_interval_narrows_with_more_runs():
    few, many = scored(month(1, 8)), scored(month(1, 8) * 10)
    assert many.high - many.low < (few.high - few.low) / 2


def faults(*fates):
    return st.lists(
        st.builds(
            ScoredFault, st.sampled_from([0, 1, 2, 3, None]), st.sampled_from(fates), st.integers(1, 5), st.just(False)
        )
    )


@given(st.lists(st.tuples(faults("fixed", "left", "dismissed"), faults("open")), min_size=1), st.lists(faults("open")))
def test_open_findings_count_against_nobody(runs, open_runs):
    without = scored([settled for settled, _ in runs])
    beside = [settled + still_open if settled else [] for settled, still_open in runs]
    score = scored(beside + [run for run in open_runs if run])
    assert 0 <= score.low <= score.value <= score.high <= 1
    assert score.value >= without.value
