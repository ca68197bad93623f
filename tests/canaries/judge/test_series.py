from math import log, sqrt

import pytest

from canaries.judge.series import Comparison, Total


def test_poisson_counts_give_the_conditional_binomial_test():
    deviance = 2 * (20 * log(20 / 28) + 15 * log(15 / 7))
    assert Comparison(Total(20, 20), Total(15, 5)).z() == pytest.approx(sqrt(deviance))


def test_shares_give_the_g_test_of_their_table():
    table = [(10, 15), (30, 25), (20, 15), (20, 25)]
    g = 2 * sum(seen * log(seen / expected) for seen, expected in table)
    assert Comparison(Total(10, 40, -1 / 40), Total(20, 40, -1 / 40)).z() == pytest.approx(sqrt(g))


def test_large_counts_with_a_spread_approach_the_normal_test_of_the_log_ratio():
    comparison = Comparison(Total(10**9, 1, 0.001), Total(9 * 10**8, 1, 0.001))
    assert comparison.z() == pytest.approx(log(0.9) / sqrt(0.002), rel=0.01)


@pytest.mark.parametrize("z", [-2, 2])
def test_a_bound_is_the_ratio_at_which_the_test_gives_its_z(z):
    comparison = Comparison(Total(60, 60, 0.01), Total(30, 20, 0.03))
    assert comparison.z(comparison.bound(z)) == pytest.approx(z, abs=0.001)


def test_a_rise_from_nothing_has_no_upper_bound():
    assert Comparison(Total(0, 60), Total(9, 20)).bound(-2) is None
