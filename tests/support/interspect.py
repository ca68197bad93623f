"""Builds databases like those that the bash plugin wrote at different times."""

import json
import sqlite3
from datetime import UTC, datetime

FIRST = {
    "evidence": "id INTEGER PRIMARY KEY AUTOINCREMENT, ts TEXT, session_id TEXT, seq INT, source TEXT, event TEXT, "
    "override_reason TEXT, context TEXT, project TEXT",
    "sessions": "session_id TEXT PRIMARY KEY, start_ts TEXT, end_ts TEXT, project TEXT",
    "canary": "id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT, commit_sha TEXT, group_id TEXT, applied_at TEXT, "
    "window_uses INT DEFAULT 20, uses_so_far INT, window_expires_at TEXT, baseline_override_rate REAL, "
    "baseline_fp_rate REAL, baseline_finding_density REAL, baseline_window TEXT, status TEXT, verdict_reason TEXT",
    "modifications": "id INTEGER PRIMARY KEY AUTOINCREMENT, group_id TEXT, ts TEXT, tier TEXT, mod_type TEXT, "
    "target_file TEXT, commit_sha TEXT, confidence REAL, evidence_summary TEXT, status TEXT",
}
FEBRUARY = FIRST | {
    "canary_samples": "id INTEGER PRIMARY KEY, canary_id INT, session_id TEXT, ts TEXT, override_rate REAL, "
    "fp_rate REAL, finding_density REAL",
    "blacklist": "id INTEGER PRIMARY KEY, pattern_key TEXT, blacklisted_at TEXT, reason TEXT",
}
LATEST = FEBRUARY | {
    "evidence": f"source_kind TEXT DEFAULT 'agent', quarantine_until INT, {FEBRUARY['evidence']}",
    "sessions": f"{FEBRUARY['sessions']}, run_id TEXT, source TEXT DEFAULT 'normal'",
    "canary": f"cohort_key TEXT, {FEBRUARY['canary']}",
    "sentinels": "key TEXT, value TEXT",
}
ROUTING = ".claude/routing-overrides.json"
APPLIED = "2026-05-25T09:00:00Z"


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class OldDatabase:
    """It stays open, so its rows are still in the WAL until `close`."""

    def __init__(self, path, era=LATEST):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.connection = path, sqlite3.connect(path, isolation_level=None)
        self.execute = self.connection.execute
        self.connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF")
        for table, columns in era.items():
            self.execute(f"CREATE TABLE {table} ({columns})")

    def close(self):
        self.connection.close()
        return self.path

    def insert(self, table, **row):
        marks = ", ".join("CAST(? AS TEXT)" if isinstance(value, bytes) else "?" for value in row.values())
        return self.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", list(row.values())).lastrowid

    def evidence(self, **changes):
        context = json.dumps({"subagent_type": "interflux:review:fd-safety", "description": "Review"}, indent=2)
        row = {"ts": "2026-05-20T10:00:00Z", "session_id": "s1", "seq": 1, "source": "interflux:review:fd-safety"}
        self.insert("evidence", **row | {"event": "agent_dispatch", "context": context} | changes)

    def override(self, agent, *, at=APPLIED, commit="abc1234", status="applied", kind="routing", **canary):
        """With a canary, whose id it returns, if any of its columns is given."""
        shared = {"group_id": agent, "commit_sha": commit}
        self.insert("modifications", **shared, ts=at, mod_type=kind, target_file=ROUTING, status=status, confidence=1)
        if canary:
            means = {"baseline_override_rate": 1.0, "baseline_fp_rate": 0.5, "baseline_finding_density": 3.0}
            state = {"status": canary.pop("canary"), "window_expires_at": "2026-06-08T09:00:00Z"}
            return self.insert("canary", **shared | means | state | canary, file=ROUTING, applied_at=at)
        return None

    def samples(self, canary_id, numbers, override_rate=1.0):
        for number in numbers:
            means = {"override_rate": override_rate, "fp_rate": 0.5, "finding_density": 3.0}
            self.insert("canary_samples", canary_id=canary_id, session_id=f"after-{number}", ts=APPLIED, **means)
