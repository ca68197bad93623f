from collections import Counter
from dataclasses import replace

import pytest

from evidence.advice import advise, advise_each
from evidence.quality import AgentQuality, Spend

OPUS = "claude-opus-4-7"


def reviewer(runs=30, *, key="it", cost=0.15, model="claude-sonnet-4-6", is_rated=True, **totals):
    counts = Counter({"runs": runs, "readable": runs, "contested": runs} | totals)
    settled = counts["fixed"] + counts["dismissed"] + counts["left"]
    counts.update(useful=counts["fixed"], findings=settled + counts["open"])
    if is_rated:
        counts.update(rated=counts["readable"], rated_settled=settled, rated_findings=counts["findings"])
        counts.update({f"rated_{name}": counts[name] for name in ("fixed", "useful", "dismissed")})
    else:
        counts.update(unread=runs)
    spend = Spend(runs=runs, useful=counts["useful"], dollars=runs * cost, usage={model: {"output_tokens": 1}})
    return AgentQuality(1, key, key, counts, spend)


GOOD = reviewer(fixed=40, left=10)


@pytest.mark.parametrize(
    ("standing", "action", "reason"),
    [
        (reviewer(fixed=40, left=10), "keep", "40 of its 50 settled findings proved useful."),
        (reviewer(3, fixed=4, left=1), "keep", "4 of its 5"),
        (reviewer(1, fixed=9), "too_few_runs", "needs 5 settled findings and 3 runs; it has 9 and 1."),
        (reviewer(2, left=90), "too_few_runs", "it has 90 and 2"),
        (reviewer(4, left=16), "exclude", "None of its 16 settled findings proved useful."),
        (reviewer(12, left=14), "too_few_runs", "needs 15 settled findings"),
        (reviewer(fixed=3, dismissed=60), "exclude", "Only 3 of its 63"),
        (reviewer(open=85, left=5), "too_few_runs", "it has 5 and 30"),
        (reviewer(left=90, is_rated=False), "too_few_runs", "Reading would add 30 runs."),
        (reviewer(fixed=20, dismissed=25, is_rated=False), "too_few_runs", "it has 0 and 0"),
        (reviewer(), "exclude", "It found nothing in 30 runs"),
        (reviewer(left=2), "exclude", "nothing that proved useful"),
        (reviewer(contested=3), "keep", "no peer did much better"),
        (reviewer(fixed=20, dismissed=25), "guide", "25 of its 45 settled findings were dismissed"),
        (reviewer(fixed=40, dismissed=10), "keep", "40 of its 50"),
        (reviewer(readable=20), "guide", "Only 20 of its 30 reports could be read"),
        (reviewer(readable=12, unfinished=18, fixed=9), "keep", "9 of its 9"),
        (reviewer(fixed=40, cost=0.9), "try_cheaper_model", "$0.90 per run, against its peers' $0.15"),
        (reviewer(fixed=1, left=4, cost=0.2), "try_cheaper_model", "$6.00 per useful finding"),
        (reviewer(fixed=40, cost=0.9, model="claude-haiku-4-5"), "keep", "proved useful"),
        (reviewer(open=40, cost=0.9), "too_few_runs", "it has 0"),
    ],
)
def test_advice_beside_a_good_peer(standing, action, reason):
    advice = advise(standing, [GOOD])
    assert advice.action == action and reason in advice.reason


def test_the_cheaper_model_is_the_next_family_down():
    assert advise(reviewer(fixed=40, cost=2, model=OPUS), [GOOD]).change == {"model": "sonnet"}


def test_where_nobodys_findings_are_seen_to_be_fixed_only_dismissals_count():
    peer = reviewer(left=50)
    assert advise(reviewer(left=90), [peer]).action == "keep"
    assert advise(reviewer(left=60, dismissed=30), [peer]).action == "exclude"


@pytest.mark.parametrize(
    ("read", "fixed_in_others", "action"), [(0, 0, "too_few_runs"), (15, 0, "exclude"), (15, 30, "keep")]
)
def test_a_few_rated_runs_speak_for_the_rest_only_if_read_and_not_contradicted(read, fixed_in_others, action):
    partly = reviewer(15, left=15, read=read)
    partly.totals.update(runs=50, readable=50, unread=50, findings=50, useful=fixed_in_others)
    assert advise(partly, [GOOD]).action == action


@pytest.mark.parametrize(
    ("standing", "action", "remedy"),
    [
        (reviewer(key="bot:cursor", left=90), "exclude", "turn a bot off"),
        (reviewer(key="bot:cursor", fixed=20, dismissed=25), "guide", "its own rules"),
        (reviewer(key="main:review", fixed=40, cost=2, model=OPUS), "try_cheaper_model", "/model"),
    ],
)
def test_what_no_override_reaches_is_left_to_the_team(standing, action, remedy):
    advice = advise(standing, [GOOD])
    assert advice.action == action and remedy in advice.reason


def test_only_a_reviewer_with_too_little_evidence_draws_on_other_projects():
    elsewhere = [replace(reviewer(left=90), project_id=2)]
    [drawn] = advise_each([reviewer(1, left=2)], lambda: elsewhere).values()
    assert drawn.action == "exclude"
    assert "counts 1 other project too. None of its 92" in drawn.reason
    assert advise_each([reviewer(3, fixed=5)], lambda: elsewhere)[1, "it"].reason.startswith("5 of its 5")
    assert advise_each([reviewer(1, fixed=2)], lambda: elsewhere)[1, "it"].action == "too_few_runs"
