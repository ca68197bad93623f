from collections import Counter

import pytest

from evidence.advice import advise
from evidence.quality import AgentQuality, Spend


def reviewer(runs=30, *, fixed=0, dismissed=0, left=0, open=0, cost=0.15, model="claude-sonnet-4-6", **totals):
    counts = {"runs": runs, "readable": runs, "contested": runs, "fixed": fixed, "useful": fixed}
    counts |= {"dismissed": dismissed, "left": left, "open": open, "findings": fixed + dismissed + left + open}
    spend = Spend(runs, fixed, runs * cost, {model: {"output_tokens": 1}})
    return AgentQuality(1, "it", "it", Counter(counts | totals), spend)


GOOD = reviewer(fixed=40, left=10)


@pytest.mark.parametrize(
    ("standing", "action", "reason"),
    [
        (reviewer(fixed=40, left=10), "keep", "40 of its 50 settled findings proved useful."),
        (reviewer(1, fixed=3), "too_few_runs", "needs 10 readable runs, and it has 1."),
        (reviewer(9, left=90), "too_few_runs", "it has 9"),
        (reviewer(left=90), "exclude", "None of its 90 settled findings in 30 runs proved useful."),
        (reviewer(fixed=3, dismissed=60), "exclude", "Only 3 of its 63"),
        (reviewer(open=90), "keep", "count against nobody"),
        (reviewer(open=85, left=5), "keep", "0 of its 5 settled"),
        (reviewer(), "exclude", "It found nothing in 30 runs"),
        (reviewer(left=2), "exclude", "nothing that proved useful"),
        (reviewer(fixed=1), "keep", "1 of its 1 settled finding"),
        (reviewer(contested=3), "keep", "its peers seldom found anything either"),
        (reviewer(fixed=20, dismissed=25), "guide", "25 of its 45 settled findings were dismissed"),
        (reviewer(fixed=40, dismissed=10), "keep", "40 of its 50"),
        (reviewer(readable=12, left=90), "guide", "Only 12 of its 30 reports could be read"),
        (reviewer(readable=12, unfinished=18, fixed=9), "keep", "9 of its 9"),
        (reviewer(fixed=40, cost=0.9), "try_cheaper_model", "$0.90 per run, against its peers' $0.15"),
        (reviewer(fixed=1, cost=0.2), "try_cheaper_model", "$6.00 per useful finding"),
        (reviewer(fixed=40, cost=0.9, model="claude-haiku-4-5"), "keep", "proved useful"),
        (reviewer(open=40, cost=0.9), "keep", "still open"),
    ],
)
def test_advice_beside_a_good_peer(standing, action, reason):
    advice = advise(standing, [GOOD])
    assert advice.action == action and reason in advice.reason


def test_the_cheaper_model_is_the_next_family_down():
    assert advise(reviewer(fixed=40, cost=2, model="claude-opus-4-7"), [GOOD]).change == {"model": "sonnet"}


def test_where_nobodys_findings_are_seen_to_be_fixed_only_dismissals_count():
    peer = reviewer(left=50)
    assert advise(reviewer(left=90), [peer]).action == "keep"
    assert advise(reviewer(left=60, dismissed=30), [peer]).action == "exclude"
