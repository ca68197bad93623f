import socket

import pytest
from django.utils import timezone

from evidence.costs import dollars, listed, prices_for, prices_for_each
from evidence.models import ModelRate, Project

SPENT = {"input_tokens": 7, "output_tokens": 195, "cache_read_input_tokens": 4000, "cache_creation_input_tokens": 4120}
MILLION_OUT = {"output_tokens": 1_000_000}


@pytest.fixture
def project(db, clock):
    listed._remembered.cache_clear()
    return Project.objects.create(key="shop", name="shop")


def charge(project, model, cost):
    ModelRate.objects.create(project=project, model=model, at=timezone.now(), usage=SPENT, cost_usd=cost)


def test_a_listed_model_costs_what_the_client_said_without_any_connection(project, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the price table was fetched"))
    assert prices_for(project).cost({"claude-haiku-5-5": SPENT}) == pytest.approx(0.0006532)


def test_many_requests_added_up_pay_no_surcharge_for_a_long_one(project):
    assert prices_for(project).cost({"claude-sonnet-4-5-20250929": {"input_tokens": 10**7}}) == pytest.approx(30)


def test_cache_writes_for_an_hour_cost_more(project):
    written = {"cache_creation_input_tokens": 3_000_000, "cache_creation_1h_input_tokens": 1_000_000}
    assert prices_for(project).cost({"claude-haiku-4-5[1m]": written}) == pytest.approx(2 * 1.25 + 2)


def test_a_model_in_no_table_has_no_cost_until_the_client_has_charged_for_it(project):
    usage = {"claude-haiku-4-5": MILLION_OUT, "claude-novel-9": MILLION_OUT}
    assert prices_for(project).cost(usage) is None
    charge(project, "claude-novel-9[1m]", 0.0006532 * 40)
    assert prices_for(project).cost(usage) == pytest.approx(5 + 20)


def test_a_project_goes_by_its_own_bills_and_else_by_the_others(project, django_assert_num_queries):
    dearer, without = (Project.objects.create(key=name, name=name) for name in ("dearer", "without"))
    charge(project, "claude-novel-9", 0.0006532 * 40)
    charge(dearer, "claude-novel-9", 0.0006532 * 80)
    with django_assert_num_queries(1):
        prices = prices_for_each([project, dearer, without])
        costs = [prices[each.pk].cost({"claude-novel-9": MILLION_OUT}) for each in (project, dearer, without)]
    assert costs == pytest.approx([20, 40, 40])


def test_the_setting_comes_before_the_table(project):
    project.settings = {"model_prices": {"Claude-Haiku-4-5": {"input": 2, "output": 7}}}
    usage = {"claude-haiku-4-5-20251001": {"output_tokens": 10**6, "cache_read_input_tokens": 10**6}}
    assert prices_for(project).cost(usage) == pytest.approx(7 + 0.2)


@pytest.mark.parametrize("usage", [None, {}, {"": MILLION_OUT}, {"sonnet": MILLION_OUT}])
def test_unknown_tokens_or_an_unknown_model_cost_null(project, usage):
    assert prices_for(project).cost(usage) is None


def test_a_later_process_does_not_load_the_table_again(project, monkeypatch):
    first = prices_for(project).rates("claude-opus-4-7")
    listed._remembered.cache_clear()
    monkeypatch.setattr(listed, "_look_up", lambda model: pytest.fail("the table was loaded"))
    assert prices_for(project).rates("claude-opus-4-7") == first


@pytest.mark.parametrize(
    ("amount", "shown"),
    [(None, "-"), (0, "$0.00"), (0.0004, "under $0.001"), (0.004, "$0.004"), (12.4, "$12.40"), (1204.2, "$1,204")],
)
def test_dollars(amount, shown):
    assert dollars(amount) == shown
