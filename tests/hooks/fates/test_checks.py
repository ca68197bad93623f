import pytest

from hooks.fates import Check

ASKED = "Is this finding real? Say REFUTED or CONFIRMED, or score it.\nPayment errors are swallowed in src/cart.py:40"


@pytest.mark.parametrize(
    "answer, fate",
    [
        ("REFUTED: the caller raises.", "dismissed check"),
        ("**Verdict:** false positive", "dismissed check"),
        ('{"isReal": false}', "dismissed check"),
        ("Score: 25", "dismissed check"),
        ("Confidence: 2/10", "dismissed check"),
        ("CONFIRMED. It is not a false positive.", "open"),
        ('{"verdict": "PLAUSIBLE"}', "open"),
        ("Score: 75", "open"),
        ("Confidence: 8/10", "open"),
        ("I could not tell.", "open"),
    ],
)
def test_a_check_dismisses_only_the_finding_that_it_refutes(story, answer, fate):
    assert story.fates([Check(story.now + 1, ASKED, answer)]) == ["open", fate, "open"]


def test_a_check_of_several_findings_gives_each_its_verdict(story):
    answer = "1. SQL injection in find_item: REFUTED\n2. Payment errors are swallowed: CONFIRMED"
    assert story.fates([Check(story.now + 1, ASKED, answer)]) == ["dismissed check", "open", "open"]


def test_the_tool_is_trusted_over_a_check_and_a_check_over_an_edit(story):
    story.edit(12).edit(40)
    outcomes = [
        {"file": "src/cart.py", "line": 12, "summary": "Injection", "outcome": "no_change_needed"},
        {"file": "README.md", "summary": "The README omits the retry limit", "outcome": "fixed"},
        {"file": "src/cart.py", "line": 40, "summary": "Payment errors are swallowed"},
    ]
    story.use("ReportFindings", {"findings": outcomes})
    assert story.fates([Check(story.now, ASKED, "REFUTED")]) == ["dismissed tool", "dismissed check", "fixed tool"]
