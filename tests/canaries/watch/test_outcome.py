"""Figures that the first release stored are read like today's."""

from canaries.models import Canary
from canaries.watch.outcome import metrics_of, outcome_sentence

SERIOUS = {
    "name": "serious",
    "label": "Serious findings",
    "unit": "a reviewed session",
    "before": 2.89,
    "after": 0.8,
    "change_pct": -72.3,
    "low_pct": -90.0,
    "high_pct": -50.0,
    "sessions_before": 30,
    "sessions_after": 5,
    "worse": "down",
    "state": "alert",
    "sentence": "Serious findings: 2.89 → 0.8 (-72%) a reviewed session, over 30 sessions before and 5 after; "
    "worse than chance explains, a fall of at least 50%.",
}
SHARE = SERIOUS | {
    "name": "wrong_share",
    "unit": "of the other agents' corrections",
    "before": 0.5,
    "high_pct": 300.0,
    "state": "not_judged",
    "sentence": "Share marked agent_wrong: not judged, as the baseline holds no corrections of the other agents.",
}


def stored(**fields):
    return Canary(group_id="fd-gone", window_uses=20, status="alert", **fields)


def test_a_released_canary_gains_the_fields_that_its_sentences_held():
    canary = stored(metrics=[SERIOUS, SHARE], series={"serious": {"before_values": [3], "after_values": [1]}})
    serious, share = metrics_of(canary)
    assert (serious.unit, serious.is_share, serious.after_values) == ("per reviewed session", False, [1])
    assert (serious.remark, serious.high) == ("worse than chance explains, a fall of at least 50%", 1.445)
    assert (share.is_share, share.high, share.high_pct) == (True, 1, 100)
    assert share.remark.startswith("not judged, as")
    assert outcome_sentence(canary).endswith("serious findings per reviewed session fell from 2.89 to 0.8.")


def test_an_imported_canary_has_only_its_means():
    metrics = metrics_of(stored(baseline_override_rate=1, baseline_fp_rate=0.5, baseline_finding_density=4))
    assert [(each.before, each.after, each.is_share) for each in metrics] == [
        (1, None, False),
        (0.5, None, True),
        (4, None, False),
    ]
