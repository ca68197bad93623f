import time
from dataclasses import asdict

from canaries.ingest.storing import store_records
from canaries.marks import mark_finding
from canaries.upkeep.merging import merge_projects
from canaries.upkeep.rebuilding import rebuild_project
from evidence import reports
from evidence.ingest.projects import project_for
from evidence.models import Evidence, Finding, Run
from evidence.project_files import CONFIDENCE_FILE
from tests.support.history import run_records
from tests.support.plugins import write_json

INJECTION = reports.Finding(0, "SQL injection in the order search", file="orders.py", line=40, detail="It is joined.")
LEAK = reports.Finding(2, "File handle leaks when the export fails", file="export.py", line=9)


def test_a_reworded_and_reordered_report_keeps_ids_and_marks(history):
    run, verdict = run_records("s", "fd-a", [INJECTION, LEAK])
    history.store([run, verdict])
    injection, leak = Finding.objects.order_by("position")
    mark_finding(leak, "useful", "Ada")
    reworded = [
        reports.Finding(3, "Timeout is not configurable", file="client.py", line=1),
        reports.Finding(2, "A failed export leaks its file handle", file="export.py", line=9),
        reports.Finding(1, "The order search allows SQL injection", file="orders.py", line=41, detail="New words."),
    ]
    history.store([verdict | {"findings": list(map(asdict, reworded)), "written_at": time.time() + 99}])
    new, *kept = Finding.objects.order_by("position").values_list("pk", "severity", "is_useful", "detail")
    assert kept == [(leak.pk, 2, True, ""), (injection.pk, 1, False, "New words.")] and new[0] > leak.pk


def test_a_detail_is_redacted_and_cut(history):
    finding = reports.Finding(1, "Key in the source", detail=f"It reads ghp_{'a1' * 20} there. " + "And so on. " * 200)
    history.store(run_records("s", "fd-a", [finding]))
    detail = Finding.objects.get().detail
    assert detail.startswith("It reads [REDACTED:") and "a1a1" not in detail and 900 < len(detail) <= 1000


def test_with_details_turned_off_none_is_stored_and_a_rebuild_erases_the_rest(history):
    history.store(run_records("s", "fd-a", [INJECTION]) + run_records("s", "fd-b", [INJECTION], job="other"))
    write_json(history.root / CONFIDENCE_FILE, {"store_finding_details": False})
    history.look()
    history.store([{"kind": "settings", "at": time.time() + 1, "values": {"min_events": 4}, "warnings": []}])
    history.store(run_records("t", "fd-a", [INJECTION]))
    assert list(Finding.objects.order_by("id").values_list("detail", flat=True)) == [INJECTION.detail, ""]
    rebuild_project(history.project)
    assert INJECTION.detail not in repr([*Finding.objects.values(), *Evidence.objects.values(), *Run.objects.values()])


def test_a_mark_follows_its_finding_to_the_turn_that_a_newer_reader_finds_it_in(history):
    run, verdict = run_records("s", "fd-a", [LEAK], run_id="agent")
    history.store([run, verdict])
    marked = Finding.objects.get()
    mark_finding(marked, "agent_wrong", "Ada")
    history.store([run | {"reader": 1}, verdict | {"reader": 1, "findings": [asdict(INJECTION)]}])
    assert list(Finding.objects.values_list("title", "mark")) == [(INJECTION.title, "")]
    [resumed, _] = records = run_records("s", "fd-a", [LEAK], run_id="agent", at=time.time() + 600, reader=1)
    history.store(records)
    found = Finding.objects.get(pk=marked.pk)
    assert (found.mark, found.run.tool_use_id) == ("agent_wrong", resumed["tool_use_id"])


def test_a_mark_outlasts_a_merge_in_which_the_other_projects_reading_wins(history):
    run, verdict = run_records("s", "fd-a", [LEAK])
    moved = project_for("moved")
    store_records(moved, [run, verdict])
    marked = Finding.objects.get()
    mark_finding(marked, "useful", "Ada")
    history.store([run, verdict | {"reader": 1, "findings": [asdict(INJECTION)]}])
    merge_projects(moved, history.project, "Ada")
    history.store([verdict | {"reader": 2}])
    assert list(Finding.objects.values_list("pk", "is_useful")) == [(marked.pk, True)]
