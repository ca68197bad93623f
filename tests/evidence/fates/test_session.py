from unittest import mock

import pytest

from evidence.fates import Check, edits, session_fates
from evidence.wire.records import Result, ReviewRecord, RunRecord
from tests.evidence.fates.story import FINDINGS, Story


def test_a_session_without_findings_is_not_read(tmp_path):
    with mock.patch("evidence.fates.session.events_after") as read:
        assert Story(tmp_path).review([]).fates() == []
    read.assert_not_called()


def test_a_file_of_results_belongs_to_its_agents_last_run(story):
    verdict = story.edit(12).records[0]
    run = RunRecord(session="s1", agent="fd-safety", at=verdict.at, tool_use_id="call7")
    result = Result(agent="fd-safety", basis="report", written_at=verdict.written_at, findings=FINDINGS)
    review = ReviewRecord(session="s1", at=verdict.at, found_by="synthesis", results=[result])
    [record] = session_fates("s1", str(story.path), [run, review])
    assert (record.tool_use_id, record.findings[0].fate) == ("call7", "fixed")


def test_a_review_has_fates_though_a_gateway_gave_its_calls_id_to_other_work(story):
    verdict = story.edit(12).records[0]
    other = RunRecord(session="s1", agent="Explore", job="other", at=1, tool_use_id=verdict.tool_use_id, run_id="a9")
    story.records.append(other)
    assert story.fates()[0] == "fixed edit"


def test_each_finding_of_a_long_session_is_compared_with_a_bounded_number_of_edits(tmp_path):
    story, reviews = Story(tmp_path), 3 * edits.MAX_EDITS
    for number in range(reviews):
        story.review(FINDINGS[:1]).edit(12, new=f"b = {number}")
    with mock.patch.object(edits, "_nearness", wraps=edits._nearness) as compared:
        assert story.fates() == ["fixed edit"] * reviews
    assert compared.call_count <= reviews * edits.MAX_EDITS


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
        ("NOT REFUTED. The caller ignores it.", "open"),
        ("This is NOT A FALSE POSITIVE.", "open"),
        ("Verdict: not a false positive", "open"),
        ("**Verdict:** not refuted", "open"),
        ("I think it is a false positive, and not a real bug.", "open"),
    ],
)
def test_a_check_dismisses_only_the_finding_that_it_refutes(story, answer, fate):
    assert story.fates([Check(story.now + 1, ASKED, answer)]) == ["open", fate, "open"]


@pytest.mark.parametrize(
    "scale, answer, is_refuted",
    [
        ("", "Confidence: 4/5", False),
        ("", "Confidence: 1 out of 5", True),
        ("", "Score: 85.5", False),
        ("", "Score: 12.5.", True),
        ("", "Confidence: 0.9", False),
        ("", "Confidence: 0.2", True),
        ("", "Confidence: 5%", True),
        ("", "Score: 0", True),
        ("", "Score: 8", False),
        ("Score it 1–10.", "Score: 8", False),
        ("Score it 1–10.", "3", True),
        ("Score it out of 10.", "Score: 3", True),
        ("Score it from 1 to 5.", "Score: 4", False),
        ("Score it between 1 and 5.", "Score: 2", True),
        ("Score it 0-100.", "Score: 8", True),
        ("See lines 1-5 and score it.", "Score: 25", True),
        ("See lines 1-100 and score it.", "Score: 8", False),
    ],
)
def test_a_score_refutes_only_below_the_middle_of_its_own_scale(story, scale, answer, is_refuted):
    fates = story.fates([Check(story.now + 1, f"{scale}\n{ASKED}", answer)])
    assert fates[1] == ("dismissed check" if is_refuted else "open")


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


def test_the_evidence_quotes_what_was_stated(story):
    story.use("ReportFindings", {"findings": [{"summary": "SQL injection in find_item", "outcome": "skipped"}]})
    seen = story.seen([Check(story.now, ASKED, "It raises. Score: 10/100")])
    assert [item.evidence.quote for item in seen[:2]] == ["skipped: SQL injection in find_item", "Score: 10/100"]
