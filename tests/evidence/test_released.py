"""The release's functions over the log still work, on top of stored runs."""

from dataclasses import asdict

from django.db import transaction
from django.utils import timezone

from evidence.ingest.journal import Journal
from evidence.models import Evidence, Run, Use
from evidence.released.runs import name_run, nearest
from evidence.released.tallies import split_reviews, tally
from evidence.released.uses import split_uses
from evidence.released.verdicts import take_results, verdict_of
from evidence.reports import Finding
from tests.support.history import run_records


def test_a_program_can_give_a_run_its_verdict_and_count_a_use(history):
    history.store(run_records("s", "fd-a", run_id="") + run_records("s", "fd-b", [2]))
    result = {"agent": "fd-a", "basis": "report", "written_at": 1.0, "status": "CLEAN", "summary": "", "count": None}
    with transaction.atomic():
        journal = Journal(history.project)
        log = journal.log("s", timezone.now())
        name_run(log, nearest(log.dispatches("fd-a"), timezone.now(), ""), "named")
        verdict = verdict_of(log, "fd-a", "named", timezone.now())
        take_results(journal, log, verdict, [result | {"detail_path": "", "findings": [asdict(Finding(1, "A leak"))]}])
        [rows] = split_uses(log)
        counted = tally(log, rows)
        journal.save()
    assert list(Run.objects.filter(agent="fd-a").values_list("run_id", "p1_count")) == [("named", 1)]
    assert counted == Use.objects.get().tallies and counted["fd-a"]["serious"] == 1
    [review] = split_reviews(list(Evidence.objects.order_by("ts", "seq")))
    assert sorted(row.agent for row in review) == ["fd-a", "fd-b"]
