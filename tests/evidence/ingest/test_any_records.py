"""An error in storing holds up a project's records, so no sequence of valid records may raise one."""

import random
import time

import pytest

from canaries.ingest.storing import store_records
from canaries.upkeep.merging import merge_projects
from canaries.upkeep.rebuilding import rebuild_project
from evidence.ingest.projects import project_for
from evidence.models import Finding, Run
from evidence.quality import agent_quality, other_runs
from evidence.wire.records import BASES, FATE_BASES, FATES, REASONS, TOKEN_KINDS

TITLES = ("SQL injection in search", "The search allows SQL injection", "A file handle leaks", "")


def any_record(chance):
    """From so few ids, names and times that they collide in every way."""
    pick = chance.choice
    at = time.time() - pick((0, 2, 40, 90, 4000, 90000))
    findings = [{"severity": pick((0, 2, None)), "title": pick(TITLES), "label": "F1"} for _ in range(pick((0, 1, 3)))]
    agent = pick(("fd-a", "fd-b", "general-purpose", "role:reuse", "Explore"))
    result = {"agent": agent, "basis": pick(BASES), "written_at": at + 5, "status": pick(("CLEAN", None))}
    result |= {"findings": pick((findings, findings, None)), "count": pick((None, 2)), "reader": pick((0, 1, 2))}
    record = result | {
        "kind": pick(("run",) * 4 + ("verdict",) * 4 + ("review", "fates", "correction", "imported")),
        "session": pick(("s", "s", "s", "t", "unknown")),
        "at": at,
        "id": str(chance.randrange(9)),
        "run_id": pick(("", "a1", "a2", "a3", "run:c1")),
        "tool_use_id": pick(("", "", "c1", "c2", "c3", "c4")),
        "job": pick(("review", "check", "other", "review", None)),
        "unfinished": chance.random() < 0.1,
        "maybe_copied": pick((True, False)),
        "tokens": pick((None, dict.fromkeys(TOKEN_KINDS, chance.randrange(99)))),
        "ended_at": pick((None, at + 10)),
        "found_by": pick(("synthesis", "sweep", "hand")),
        "results": [result | {"detail_path": f"out/{agent}.md"}],
        "reason": pick((*REASONS, "useful")),
        "finding": pick(("", "F1", "F1")),
        "event": pick(("agent_dispatch", "verdict_outcome", "override")),
        "context": {},
    }
    if record["kind"] == "fates":
        record["findings"] = [{"position": 0, "title": pick(TITLES), "fate": pick(FATES), "basis": pick(FATE_BASES)}]
    return record


def totals(project):
    return [(quality.key, quality.totals) for quality in agent_quality([project])], other_runs([project])


@pytest.mark.parametrize("seed", range(6))
def test_the_totals_agree_with_the_rows_also_after_a_merge_and_a_rebuild(db, clock, seed):
    chance, project, other = random.Random(seed), project_for("shop"), project_for("moved")
    for _ in range(20):
        store_records(chance.choice((project, other)), [any_record(chance) for _ in range(chance.randint(1, 9))])
    merge_projects(other, project, "Test")
    reviewers, others = before = totals(project)
    counted = {
        "runs": Run.objects.exclude(session_id="unknown"),
        "findings": Finding.objects.exclude(run__session_id="unknown"),
    }
    assert sum(own["runs"] for _, own in reviewers) + others["runs"] == counted["runs"].count()
    assert sum(own["findings"] for _, own in reviewers) == counted["findings"].count()
    rebuild_project(project)
    assert totals(project) == before
