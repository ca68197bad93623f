from unittest import mock

from evidence.fates import edits, session_fates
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
