import pytest

from canaries.ingest.storing import store_records
from canaries.marks import mark_finding, undo_correction_row, unmark_finding
from evidence.ingest.corrections import correction_record
from evidence.models import Event, Evidence, Finding, Use
from evidence.quality import agent_quality
from signals.base.refusal import Refusal


@pytest.fixture
def finding(history):
    history.session({"toolkit:code-reviewer": [1]})
    return Finding.objects.get()


def mark():
    return Finding.objects.get().standing_mark


def test_useful_raises_the_score_and_is_no_correction(history, finding):
    [before] = agent_quality([history.project])
    mark_finding(finding, "useful", "Ada")
    [after] = agent_quality([history.project])
    assert after.score > before.score and (after.totals["useful"], after.totals["overrides"]) == (1, 0)
    assert not Evidence.objects.filter(event=Event.CORRECTION).exists()
    mark_finding(finding, "agent_wrong", "Ada")
    assert (mark(), agent_quality([history.project])[0].totals["useful"]) == ("agent_wrong", 0)


def test_a_second_click_changes_nothing(finding):
    for _ in range(2):
        mark_finding(finding, "agent_wrong", "Ada", "Not so", expected="")
    assert Evidence.objects.filter(key__startswith="correction:").count() == 1
    for _ in range(2):
        unmark_finding(finding, "Ada", expected="agent_wrong")
    assert mark() == ""


def test_a_stale_page_does_not_replace_or_undo_a_colleagues_mark(finding):
    mark_finding(finding, "useful", "Ada")
    with pytest.raises(Refusal, match="Ada marked this finding useful"):
        mark_finding(finding, "agent_wrong", "Bob", expected="")
    with pytest.raises(Refusal, match="Ada marked this finding useful"):
        unmark_finding(finding, "Bob", expected="deprioritized")
    assert mark() == "useful"


def test_a_correction_without_a_finding_can_be_undone(history, finding):
    before = Use.objects.get().tallies
    answer = history.store([correction_record("code-reviewer", "agent_wrong", "Ada", finding.ts.timestamp() + 9)])
    assert answer["corrected"][0]["agent"] == "toolkit:code-reviewer" and Use.objects.get().tallies != before
    row = Evidence.objects.get(event=Event.CORRECTION)
    for actor in ("Bob", "Cy"):
        undo_correction_row(row, actor)
    row.refresh_from_db()
    assert (Use.objects.get().tallies, row.context["undone_by"]) == (before, "Bob")


@pytest.mark.parametrize(
    ("agent", "reason", "cause"),
    [
        ("code-reviewer", "agent_wrong", "other:code-reviewer, toolkit:code-reviewer"),
        ("toolkit:code-reviewer", "useful", "only a finding can be marked useful"),
    ],
)
def test_a_mark_that_could_mean_several_things_is_refused(history, finding, agent, reason, cause):
    history.session({"other:code-reviewer": [1]})
    [rejected] = store_records(history.project, [correction_record(agent, reason, "Ada", 2e9)])["rejected"]
    assert cause in rejected["reason"]
