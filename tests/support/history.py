"""Builds a project's history from the same records that the worker sends."""

import itertools
import time
from contextlib import contextmanager
from dataclasses import asdict
from unittest import mock

from canaries.evaluation import evaluate_project
from canaries.ingest.storing import store_records
from canaries.ledger import local_target
from canaries.models import Canary
from canaries.overrides import apply_override
from canaries.routing.routing_file import RoutingFile
from canaries.routing.survey import survey
from evidence.ingest.corrections import correction_record
from evidence.ingest.projects import project_for
from evidence.reports import Finding
from evidence.wire.records import TOKEN_KINDS
from hooks.pipeline.event_records import session_record
from signals.base.checkout import find_checkout

UNREAD = None
_numbers = itertools.count(1)


def run_records(session, agent, severities=UNREAD, *, at=None, tokens=1000, fates=(), **run_fields):
    """One run, with a verdict if its findings are given: each a severity, or a `reports.Finding`.

    `fates` are those of its findings in order, or one word for all of them.
    """
    at, number = time.time() if at is None else at, next(_numbers)
    run = {"session": session, "at": at, "agent": agent, "run_id": f"a{number}", "tool_use_id": f"toolu_{number}"}
    run |= {name: run_fields[name] for name in ("run_id", "tool_use_id") if name in run_fields}
    spent = dict.fromkeys(TOKEN_KINDS, 0) | {"output_tokens": tokens}
    records = [run | {"kind": "run", "subagent_type": agent, "tokens": spent, "ended_at": at + 30} | run_fields]
    if severities is UNREAD:
        return records
    findings = []
    for index, given in enumerate(severities, 1):
        own = Finding(given, f"Fault {number}.{index}", f"F{index}", f"file_{number}_{index}.py", 1)
        findings.append(asdict(given if isinstance(given, Finding) else own))
    status = "NEEDS_ATTENTION" if any(finding["severity"] in (0, 1) for finding in findings) else "CLEAN"
    result = {"basis": "final message", "written_at": at + 30, "status": status, "findings": findings}
    records.append(run | {"kind": "verdict", "reader": run_fields.get("reader", 0)} | result)
    if fates:
        records.append(fates_record(records[-1], [fates] * len(findings) if isinstance(fates, str) else fates))
    return records


def fates_record(verdict, fates, *, basis="edit+words", later=60):
    """What a session showed of a verdict record's findings, so many seconds after its run began."""
    seen = [
        {
            "position": position,
            "title": finding["title"],
            "fate": fate,
            "basis": "" if fate in ("left", "open") else basis,
        }
        for position, (finding, fate) in enumerate(zip(verdict["findings"], fates, strict=False))
    ]
    ids = {name: verdict[name] for name in ("session", "run_id", "tool_use_id")}
    return ids | {"kind": "fates", "at": verdict["at"] + later, "findings": seen}


class History:
    def __init__(self, root, clock):
        self.root, self.clock = root, clock
        self.project = project_for(find_checkout(str(root)).project_key)
        self.file = RoutingFile(str(root))
        self.look()

    def store(self, records):
        answer = store_records(self.project, records, from_hooks=True)
        assert not answer["rejected"], answer["rejected"]
        self.project.refresh_from_db()
        evaluate_project(self.project)
        return answer

    @contextmanager
    def at_once(self):
        """What the block stores goes in one batch at its end, as from an import. That is several times quicker."""
        records = []
        with mock.patch.object(self, "store", records.extend):
            yield
        self.store(records)

    def look(self):
        """Take in the checkout's settings and routing file, as the worker does."""
        self.store(survey(self.file))

    def session(self, runs=(), corrections=(), *, name=None, ended=True, fates=(), source="local", **run_fields):
        """An hour later, a session in which each agent of `runs` reports findings of those severities.

        `corrections` are pairs of an agent and a reason, and `fates` gives agents theirs. Returns the session's id.
        """
        self.clock.shift(3600)
        name, now = name or f"session-{next(_numbers)}", time.time()
        records = [session_record(name, now - 120, "started", str(self.root)) | {"source": source}]
        for agent, severities in dict(runs).items():
            records += run_records(name, agent, severities, at=now - 90, fates=dict(fates).get(agent, ()), **run_fields)
        records += [
            correction_record(agent, reason, "Test", now - 30) | {"session": name} for agent, reason in corrections
        ]
        self.store([*records, *([session_record(name, now, "ended")] if ended else [])])
        return name

    def target(self, actor="Test", **options):
        return local_target(self.project, actor, **options)

    def exclude(self, agent):
        """Returns its canary."""
        self.clock.shift(1)
        apply_override(self.target(), agent, reason="Noisy", confirmed=True)
        return Canary.objects.filter(project=self.project).latest("id")
