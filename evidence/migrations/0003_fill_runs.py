"""Gives each dispatch and verdict of the log its run, and each finding its verdict's run.

The runs get their identities here. All else follows from the log, and is worked out for the sessions that this marks
as stale, once every migration has run: see our `migrate` command.
"""

from collections import defaultdict
from datetime import timedelta
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db import migrations, models

from evidence.db.bulk import save_all

DISPATCH, VERDICT = "agent_dispatch", "verdict_recorded"
SESSIONS_AT_ONCE = 500
NO_SESSION = ("unknown", "sweep")
SILENCE = timedelta(hours=4)


def fill_runs(apps: Any, schema_editor: Any) -> None:
    Session, Evidence, Run, Finding = (
        apps.get_model("evidence", name) for name in ("Session", "Evidence", "Run", "Finding")
    )
    session_ids = Session.objects.order_by("session_id").values_list("session_id", flat=True).distinct()
    last = ""
    while some := list(session_ids.filter(session_id__gt=last)[:SESSIONS_AT_ONCE]):
        rows = Evidence.objects.filter(session_id__in=some).order_by("session_id", "project_id", "seq")
        told = rows.values_list("id", "project_id", "session_id", "event", "agent", "ts", "key", "run_id", named=True)
        runs = []
        for _, own in groupby(told, attrgetter("session_id", "project_id")):
            runs += [_run(Run, dispatch, verdict) for dispatch, verdict in _pairs(list(own))]
        save_all(Run, runs)
        last = some[-1]
    Finding.objects.update(run=models.Subquery(Run.objects.filter(verdict=models.OuterRef("verdict")).values("id")))
    Session.objects.update(is_stale=True)
    # Each session's counts go back in when it is rebuilt.
    apps.get_model("evidence", "AgentDay").objects.all().delete()
    apps.get_model("evidence", "Use").objects.update(parts={"days": [], "spend": []})
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.connection.check_constraints()  # a table with checks still pending cannot be altered


def _pairs(rows: list[Any]) -> list[list[Any]]:
    """A verdict names its dispatch by the subagent's id, else by the dispatch's key. The bash plugin's name none."""
    rows = [row for row in rows if not (row.session_id in NO_SESSION and row.key.startswith("imported:"))]
    pairs: list[list[Any]] = [[row, None] for row in rows if row.event == DISPATCH]
    by_name, by_agent = defaultdict(list), defaultdict(list)
    for pair in pairs:
        by_name[pair[0].run_id or pair[0].key].append(pair)
        by_agent[pair[0].agent].append(pair)

    def named(verdict: Any) -> list[list[Any]]:
        return [pair for pair in by_name[verdict.run_id] if pair[0].agent == verdict.agent]

    def standing_in(verdict: Any) -> list[list[Any]]:
        return by_name[verdict.run_id]

    def nearby(verdict: Any) -> list[list[Any]]:
        has_id = _subagent(verdict) != ""
        return [
            p for p in by_agent[verdict.agent] if abs(p[0].ts - verdict.ts) < SILENCE and not (has_id and p[0].run_id)
        ]

    verdicts = [row for row in rows if row.event == VERDICT]
    for candidates in (named, standing_in, nearby):
        unpaired = []
        for verdict in verdicts:
            if free := [pair for pair in candidates(verdict) if pair[1] is None]:
                min(free, key=lambda pair: abs(pair[0].ts - verdict.ts))[1] = verdict
            else:
                unpaired.append(verdict)
        verdicts = unpaired
    return pairs + [[None, verdict] for verdict in verdicts]


def _subagent(row: Any) -> str:
    return "" if row is None or row.run_id.startswith(("run:", "review:", "imported:")) else row.run_id


def _run(model: Any, dispatch: Any, verdict: Any) -> Any:
    first = dispatch or verdict
    return model(
        project_id=first.project_id,
        session_id=first.session_id,
        run_id=_subagent(dispatch) or _subagent(verdict),
        tool_use_id=dispatch.key.removeprefix("run:") if dispatch and dispatch.key.startswith("run:") else "",
        dispatch_id=dispatch and dispatch.id,
        verdict_id=verdict and verdict.id,
        agent=first.agent,
        name=first.agent,
        started_at=first.ts,
    )


class Migration(migrations.Migration):
    dependencies = [("evidence", "0002_runs_and_reviews")]

    operations = [
        migrations.RunPython(fill_runs),
        migrations.AlterField(
            model_name="finding",
            name="run",
            field=models.ForeignKey(on_delete=models.CASCADE, related_name="findings", to="evidence.run"),
        ),
    ]
