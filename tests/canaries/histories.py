"""Quick ways to give a project a history, for tests in which hooks and the worker are not the point."""

import itertools
import time
from types import SimpleNamespace

from canaries.ingest.storing import store_records
from canaries.routing.routing_file import RoutingFile
from canaries.routing.survey import survey
from evidence.ingest.projects import project_for
from hooks.pipeline.event_records import session_record
from signals.base.checkout import find_checkout
from tests.support.history import run_records

_numbers = itertools.count(1000)


class Reviews:
    """Sessions in which each reviewer has its own findings, fates and version."""

    def __init__(self, history, numbers=None):
        self.history, self.numbers = history, numbers or itertools.count(1)

    def records(self, team, source="local", **every_run):
        """`team` gives each reviewer its severities, or a dict of those as `found` with `fates` and a run's fields."""
        self.history.clock.shift(3600)
        name, now = f"review-{next(self.numbers)}", time.time()
        records = [session_record(name, now - 120, "started", str(self.history.root)) | {"source": source}]
        for agent, own in team.items():
            fields = {"model": "claude-sonnet-4-5", "prompt_version": "v1", "job": "review", **every_run}
            fields |= own if isinstance(own, dict) else {"found": own}
            found, fates, titles = fields.pop("found"), fields.pop("fates", ()), fields.pop("titles", ())
            basis = fields.pop("basis", "tool")
            fields["usage"] = {fields["model"]: {"output_tokens": 1000}}
            run, *verdicts = run_records(name, agent, found, at=now - 90, **fields)
            records += [run, *verdicts]
            findings = verdicts[0]["findings"] if verdicts else []
            for position, finding in enumerate(findings):
                word = titles[position] if titles else f"{agent[3:]}{position}"
                finding |= {"title": f"Broken {word}" if titles else word, "file": f"{word}.py"}
            if fates:
                seen = [
                    {"position": position, "title": findings[position]["title"], "fate": fate, "basis": basis}
                    for position, fate in enumerate(fates)
                ]
                ids = {key: run[key] for key in ("session", "run_id", "tool_use_id")}
                records.append({"kind": "fates", "at": now - 10, "findings": seen, **ids})
        return [*records, session_record(name, now, "ended") | {"source": source}]

    @staticmethod
    def reading(records, fate="fixed", found=None):
        """A model's reading of a session. It has the reported findings, unless it `found` others."""
        reported = {record["run_id"]: record["findings"] for record in records if record["kind"] == "verdict"}
        runs = []
        for run in (record for record in records if record["kind"] == "run"):
            findings = reported[run["run_id"]] if found is None else [{"severity": 1, "title": each} for each in found]
            ids = {key: run[key] for key in ("run_id", "tool_use_id", "agent")}
            runs.append(ids | {"job": "review", "findings": [finding | {"fate": fate} for finding in findings]})
        return {"kind": "reading", "session": records[0]["session"], "at": time.time(), "id": "one", "runs": runs}

    def play(self, sessions, team, **options):
        """They arrive as one batch."""
        self.history.store([record for _ in range(sessions) for record in self.records(team, **options)])

    def import_(self, records):
        assert not store_records(self.history.project, records)["rejected"]


def store_quietly(laptop, sessions, team):
    """Stores what the laptop's worker would have of so many sessions. Canaries are left due."""
    reviews = Reviews(SimpleNamespace(clock=laptop.clock, root=laptop.project), _numbers)
    records = [record for _ in range(sessions) for record in reviews.records(team)]
    project = project_for(find_checkout(str(laptop.project)).project_key)
    records += survey(RoutingFile(str(laptop.project)))
    assert not store_records(project, records, from_hooks=True)["rejected"]
