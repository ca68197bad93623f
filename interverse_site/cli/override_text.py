"""What `override list` and `override propose` print."""

from __future__ import annotations

from canaries.kinds import EXCLUDE, KINDS
from evidence.wire.fields import Record

OVERRIDE_HEADERS = ("Project", "Reviewer", "Override", "Status", "Canary", "Since", "By", "Reason")


def override_row(override: Record) -> tuple[str, ...]:
    kind = override.get("kind", EXCLUDE.name)  # an older server has only exclusions
    badge = KINDS[kind].words(override["agent"], override.get("change", {})).badge if kind in KINDS else kind
    return (
        override["project"],
        override["agent"],
        badge,
        override["status"],
        override["canary"] or "",
        override["created"][:10],
        override["created_by"],
        override["reason"],
    )


def lines_below(report: Record) -> list[str]:
    lines = [override["note"] for override in report["overrides"] if override["note"]]
    lines += [override["limits"] for override in report["overrides"] if override.get("limits")]
    for entry in report["blacklist"]:
        reason = f" ({entry['reason']})" if entry["reason"] else ""
        lines.append(f"Blacklisted: {entry['agent']}{reason}")
    return lines
