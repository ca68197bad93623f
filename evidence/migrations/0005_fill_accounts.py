"""Moves what was told of each run from its two rows of the log to its own columns.

All else follows from those, and is worked out once every migration has run: see our `migrate` command.
"""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from django.db import migrations

RUNS_AT_ONCE = 500
TOKEN_KINDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
WHICH = ("severity", "title", "label", "file", "line")


def fill_accounts(apps: Any, schema_editor: Any) -> None:
    Session, Run, Finding = (apps.get_model("evidence", name) for name in ("Session", "Run", "Finding"))
    columns, last = [field.name for field in Run._meta.fields if not field.primary_key], 0
    while runs := list(
        Run.objects.filter(pk__gt=last).select_related("dispatch", "verdict").order_by("pk")[:RUNS_AT_ONCE]
    ):
        findings, last = defaultdict(list), runs[-1].pk
        for finding in Finding.objects.filter(run__in=runs).order_by("position", "id").values():
            findings[finding["run_id"]].append(finding)
        for run in runs:
            if run.dispatch:
                _take_request(run, run.dispatch)
            if run.verdict:
                _take_result(run, run.verdict, findings[run.pk])
        Run.objects.bulk_create(runs, update_conflicts=True, unique_fields=["id"], update_fields=columns)
    Session.objects.update(is_stale=True)


def _take_request(run: Any, row: Any) -> None:
    told = row.context
    if all(kind in told for kind in TOKEN_KINDS):
        run.usage = told.get("usage") or {told.get("model", ""): {kind: told[kind] for kind in TOKEN_KINDS}}
    for name in ("subagent_type", "description", "model", "prompt_version", "branch", "folder"):
        setattr(run, name, (told.get(name) or "")[: run._meta.get_field(name).max_length])
    run.ended_at = datetime.fromtimestamp(told["ended_at"], UTC) if told.get("ended_at") else None
    run.reader, run.was_cut_short = told.get("reader", 0), told.get("unfinished", False)
    run.excluded, run.adjusted = told.get("excluded"), told.get("adjusted")
    reader, saw_prompt, *_ = told.get("standing", (0, False))
    rank = [
        "standing" in told,
        reader,
        saw_prompt,
        "job" in told,
        bool(run.description),
        bool(run.usage or run.ended_at),
    ]
    run.request = {
        "agent": row.source,
        "job": told.get("job"),
        "workflow": told.get("workflow", ""),
        "is_assigned": "standing" in told,
        "rank": [] if _take_imported(run, row) else rank,
    }


def _take_result(run: Any, row: Any, stored: list[dict[str, Any]]) -> None:
    told = row.context
    held_back = sorted(told.get("held_back", []), key=lambda finding: finding["position"])
    findings = []
    for finding in stored or held_back:
        item = {name: finding[name] for name in (*WHICH, "detail")}
        findings.append(item | {"url": "", "convergence": finding["stated_convergence"]})
    basis = "bash plugin" if _take_imported(run, row) else told.get("basis", "final message")
    is_known = told.get("finding_count") is not None and not told.get("count_only")
    run.results[basis] = {
        "agent": row.source,
        "basis": basis,
        "written_at": told.get("written_at", row.ts.timestamp()),
        "status": told.get("verdict_status"),
        "summary": told.get("summary") or "",
        "detail_path": told.get("detail_path") or "",
        "count": None if is_known else told.get("finding_count"),
        "findings": findings if is_known else None,
        "reader": told.get("reader", 0),
    }
    run.report_files = dict.fromkeys(told.get("files", []), row.run_id)
    former = [*told.get("dropped", []), *held_back]
    run.former_findings = [{name: finding[name] for name in ("id", *WHICH)} for finding in former if finding["id"]]


def _take_imported(run: Any, row: Any) -> bool:
    """Returns whether only the bash plugin has told of it."""
    is_theirs = bool(row.key.startswith("imported:"))
    if key := row.key if is_theirs else row.context.get("imported_as"):
        context = row.context.get("imported", row.context if is_theirs else None)
        run.imported[row.event] = {"key": key, "context": context}
    return is_theirs


class Migration(migrations.Migration):
    dependencies = [("evidence", "0004_readings")]

    operations = [migrations.RunPython(fill_accounts)]
