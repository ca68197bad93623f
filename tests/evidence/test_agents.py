import pytest

from evidence.agents import agent_key, is_same_agent, known_spelling, resolve_short_name
from signals.base.refusal import Refusal

KNOWN = ["pr-review-toolkit:code-reviewer", "feature-dev:code-reviewer", "shop:cart-reviewer", "role:reuse", "Explore"]


@pytest.mark.parametrize("spelling", ["Cart Reviewer", "cart_reviewer", "CARTREVIEWER", " cart-reviewer "])
def test_names_compare_as_the_client_resolves_them(spelling):
    assert is_same_agent(spelling, "cart-reviewer")
    assert known_spelling(spelling, ["cart", "cart-reviewer"]) == "cart-reviewer"


def test_only_fd_agents_are_known_without_their_plugin():
    assert is_same_agent("interflux:FD Safety", "fd-safety")
    assert not is_same_agent("shop:cart-reviewer", "cart-reviewer")
    assert not is_same_agent("skill:fd-safety", "fd-safety")


def test_stored_keys_keep_their_separators():
    assert agent_key("Cart_Reviewer") == "cart_reviewer"


@pytest.mark.parametrize(
    "given, name",
    [
        ("Cart Reviewer", "shop:cart-reviewer"),
        ("reuse", "role:reuse"),
        ("explore", "Explore"),
        ("reviewer", "reviewer"),
    ],
)
def test_a_short_name_that_fits_one_reviewer_names_it(given, name):
    assert resolve_short_name(given, KNOWN) == name


def test_a_short_name_that_fits_several_lists_them():
    with pytest.raises(Refusal, match="feature-dev:code-reviewer, pr-review-toolkit:code-reviewer"):
        resolve_short_name("code-reviewer", KNOWN)


def test_a_whole_name_wins_over_a_short_one():
    assert resolve_short_name("code-reviewer", [*KNOWN, "code-reviewer"]) == "code-reviewer"
