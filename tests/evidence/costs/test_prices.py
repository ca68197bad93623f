import json
import socket

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from evidence.costs import dollars, prices, prices_for, prices_for_each
from evidence.costs.prices import Bill, rates_from_bills
from evidence.costs.rates import Rates, plain_name, usual_rates
from evidence.models import ModelRate, Project
from tests.hooks.real_client import needs_client
from tests.support.client import define_agent, run_client, tool
from tests.support.sessions import Session

SPENT = {"input_tokens": 7, "output_tokens": 195, "cache_read_input_tokens": 4000, "cache_creation_input_tokens": 4120}
MILLION_OUT = {"output_tokens": 1_000_000}


@pytest.fixture
def project(db, clock):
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
        by_id = prices_for_each([project, dearer, without])
        costs = [by_id[each.pk].cost({"claude-novel-9": MILLION_OUT}) for each in (project, dearer, without)]
    assert costs == pytest.approx([20, 40, 40])


def test_the_setting_comes_before_the_table(project):
    project.settings = {"model_prices": {"Claude-Haiku-4-5": {"input": 2, "output": 7}}}
    usage = {"claude-haiku-4-5-20251001": {"output_tokens": 10**6, "cache_read_input_tokens": 10**6}}
    assert prices_for(project).cost(usage) == pytest.approx(7 + 0.2)


@pytest.mark.parametrize(
    "usage", [None, {}, {"claude-opus-5": {"input_tokens": 0}}, {"": MILLION_OUT}, {"sonnet": MILLION_OUT}]
)
def test_unknown_tokens_or_an_unknown_model_cost_null(project, usage):
    assert prices_for(project).cost(usage) is None


def test_looking_up_a_price_writes_nothing(project, user_home):
    prices._listed_tiers.cache_clear()
    assert prices_for(project).rates("claude-opus-4-7").input == 5 and "claude-opus-4-7" in prices.listed_models()
    assert list(user_home.iterdir()) == []


@pytest.mark.parametrize(
    ("amount", "shown"),
    [(None, "-"), (0, "$0.00"), (0.0004, "under $0.001"), (0.004, "$0.004"), (12.4, "$12.40"), (1204.2, "$1,204")],
)
def test_dollars(amount, shown):
    assert dollars(amount) == shown


@pytest.mark.parametrize(
    ("billed", "cost"),
    [
        ("claude-haiku-5-5", 0.5),
        ("claude-haiku-5-5+100k", 2.5),
        ("claude-sonnet-4-5+100k", 15),
        ("claude-sonnet-4-5+200k", 22.5),
        ("claude-opus-4-7+200k+fast", 150),
        ("claude-opus-5+fast+us", 55),
        ("claude-opus-4-1+fast", None),
    ],
)
def test_each_tariff_has_its_price(project, billed, cost):
    assert prices_for(project).cost({billed: MILLION_OUT}) == pytest.approx(cost)


def test_a_search_costs_a_cent_and_long_requests_stay_long_on_another_model(project):
    usage = {"claude-opus-5+100k+fast": MILLION_OUT | {"web_search_requests": 3}}
    assert prices_for(project).cost(usage, instead="claude-haiku-5-5") == pytest.approx(2.53)


@pytest.mark.parametrize(
    "name",
    [
        "claude-sonnet-4-5-20250929[1m]",
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "claude-sonnet-4-5@20250929",
        "anthropic/claude-sonnet-4.5:beta",
        "anthropic--claude-4.5-sonnet",
        "Claude-Sonnet-4-5-latest",
    ],
)
def test_a_model_has_one_name_whoever_provides_it(name):
    assert plain_name(name) == "claude-sonnet-4-5"


def test_runs_through_several_providers_are_one_row(laptop):
    session = Session(laptop)
    for model in ("claude-haiku-4-5-20251001", "eu.anthropic.claude-haiku-4-5-20251001-v1:0"):
        session.finish(session.launch("fd-a", model=model))
    assert [(row["model"], row["runs"]) for row in laptop.json("quality", "--by", "model")["agents"]] == [
        ("claude-haiku-4-5", 2)
    ]


@needs_client
@pytest.mark.parametrize(
    ("model", "usage"),
    [
        ("claude-haiku-5-5", {"cache_read_input_tokens": 139_000}),
        ("claude-opus-5-6", {"speed": "fast", "inference_geo": "us", "server_tool_use": {"web_search_requests": 2}}),
        ("claude-opus-4-7", {"cache_creation": {"ephemeral_1h_input_tokens": 10_000, "ephemeral_5m_input_tokens": 0}}),
    ],
    ids=["long", "fast", "one-hour cache"],
)
def test_a_runs_cost_is_the_real_clients_own_figure(sandbox, model, usage):
    define_agent(sandbox, "cart-reviewer")
    call = tool("Agent", subagent_type="cart-reviewer", description="Review", prompt="inspect", run_in_background=False)
    free = dict.fromkeys(SPENT, 0)
    spent = {"input_tokens": 1000, "cache_creation_input_tokens": 10_000, "output_tokens": 2000} | usage
    script = {
        "begin now": [{"content": [call], "usage": free}, {"content": "Done.", "usage": free}],
        "inspect": [{"content": "No findings.", "usage": spent}],
    }
    args = ["--model", model, "--output-format", "json", "--allowedTools", "Agent", "--permission-mode", "manual"]
    theirs = json.loads(run_client(sandbox, script, "begin now", args=args).stdout)["total_cost_usd"]
    sandbox.run("import_transcripts")
    [run] = sandbox.json("runs")["runs"]
    assert run["cost_usd"] == pytest.approx(theirs, rel=0.01)


def tokens(fresh, output, read, written):
    kinds = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return dict(zip(kinds, (fresh, output, read, written), strict=True))


any_tokens = st.builds(tokens, *(st.integers(1, top) for top in (10**3, 10**5, 10**7, 10**6)))


def test_one_session_of_the_real_client_gives_its_rates():
    rates = rates_from_bills([Bill(tokens(52, 605, 97700, 23820), 0.150948)])
    assert rates == pytest.approx(Rates(4, 20, 0.2, 5, 8))


def test_a_cache_price_that_no_model_has_yet_is_found_from_two_sessions():
    true = usual_rates(7, 0.3)
    bills = [Bill(spent, true.cost(spent)) for spent in (tokens(52, 605, 97700, 23820), tokens(9, 4000, 1000, 300))]
    assert rates_from_bills(bills) == pytest.approx(true)


def test_a_session_with_web_searches_is_outvoted():
    true, searched, plain = usual_rates(4, 0.05), tokens(52, 605, 97700, 23820), tokens(9, 4000, 1000, 300)
    bills = [Bill(searched, true.cost(searched) + 0.07), Bill(plain, true.cost(plain))]
    assert rates_from_bills(bills) == pytest.approx(true)


def test_bills_without_tokens_or_without_a_cost_give_no_rates():
    assert rates_from_bills([Bill(tokens(0, 0, 0, 0), 1.0), Bill(tokens(1, 1, 1, 1), 0.0)]) is None


@given(
    st.sampled_from([0.1, 0.8, 3, 15]),
    st.sampled_from([0.1, 0.05, 0.025]),
    st.lists(any_tokens, min_size=1),
    any_tokens,
)
def test_any_run_costs_what_the_client_would_say(price, share, sessions, run):
    true = usual_rates(price, share)
    found = rates_from_bills([Bill(spent, true.cost(spent)) for spent in sessions[:12]])
    assert found.cost(run) == pytest.approx(true.cost(run), rel=0.01)


@pytest.mark.parametrize(
    "model",
    [
        "claude-haiku-4-5-20251001",
        "Claude-Haiku-4-5[1m]",
        "us.anthropic.claude-haiku-4-5-20251001-v1:0",
        "claude-haiku-4-5@20251001",
    ],
)
def test_a_model_has_one_name_on_every_cloud(model):
    assert plain_name(model) == "claude-haiku-4-5"
