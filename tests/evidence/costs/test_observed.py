import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.costs.observed import Bill, rates_from_bills
from evidence.costs.rates import Rates, plain_name, usual_rates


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
