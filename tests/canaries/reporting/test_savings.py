from datetime import timedelta

import pytest
from django.utils import timezone

from canaries.overrides import apply_override, revert_override
from canaries.reporting.savings import savings
from evidence.costs import sum_of_known
from tests.support.months import OPUS, Reviewer, reviews

PEER = {"fd-peer": Reviewer([1])}
TEAM = PEER | {"fd-noisy": Reviewer([2]), "fd-quiet": Reviewer([]), "fd-dear": Reviewer([1], model=OPUS)}


def saved(history, days=100):
    found = savings([history.project], timezone.now() - timedelta(days=days))
    return {override.agent: dollars for override, dollars in found.items()}, sum_of_known(found.values())


def test_each_override_saves_its_old_rate_less_what_is_still_spent(history, django_assert_max_num_queries):
    reviews(history, 6, TEAM, hours=24)
    history.exclude("fd-noisy")
    history.exclude("fd-quiet")
    apply_override(history.target(), "fd-dear", kind="model", change={"model": "sonnet"}, confirmed=True)
    reviews(history, 4, PEER | {"fd-dear": Reviewer([1])}, hours=24)
    with django_assert_max_num_queries(5):
        each, total = saved(history)
    assert each == pytest.approx({"fd-noisy": 4 * 0.15, "fd-quiet": 4 * 0.15, "fd-dear": 4 * (0.25 - 0.15)})
    assert total == pytest.approx(1.6)
    assert saved(history, days=1)[0]["fd-noisy"] == pytest.approx(2 * 0.15)


def test_a_reverted_override_stops_saving_and_leaves_a_later_period(history):
    reviews(history, 3, TEAM, hours=24)
    history.exclude("fd-noisy")
    reviews(history, 2, PEER, hours=24)
    revert_override(history.target(), "fd-noisy")
    reviews(history, 5, TEAM, hours=24)
    assert saved(history)[1] == pytest.approx(2 * 0.15)
    assert saved(history, days=2) == ({}, None)


@pytest.mark.parametrize("days_between", [0, 1, 10])
def test_the_days_of_an_earlier_exclusion_neither_lower_the_old_rate_nor_count_twice(history, days_between):
    reviews(history, 3, TEAM, hours=24)
    history.exclude("fd-noisy")
    reviews(history, 5, PEER, hours=24)
    revert_override(history.target(), "fd-noisy")
    reviews(history, days_between, TEAM, hours=24)
    history.exclude("fd-noisy")
    reviews(history, 2, PEER, hours=24)
    assert saved(history)[0]["fd-noisy"] == pytest.approx(2 * 0.15)


def test_without_a_price_the_saving_is_unknown(history):
    reviews(history, 3, PEER | {"fd-local": Reviewer([2], model="a-model-of-our-own")}, hours=24)
    history.exclude("fd-local")
    reviews(history, 2, PEER, hours=24)
    assert saved(history) == ({"fd-local": None}, None)


def test_reviews_that_it_would_not_have_joined_save_nothing(history):
    reviews(history, 3, TEAM, hours=24)
    history.exclude("fd-noisy")
    reviews(history, 2, PEER, hours=24)
    reviews(history, 2, {"bot:cursor": Reviewer([1])}, source="pr")
    reviews(history, 2, {"main:review": Reviewer([1])})
    assert saved(history)[1] == pytest.approx(2 * 0.15)
