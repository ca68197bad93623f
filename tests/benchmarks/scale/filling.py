"""A year of history: one day goes through the real pipeline, and its rows are copied to each day before it.

One of the 20 projects has half of all sessions. Each has 10 canaries, of which 5 are active.
"""

import json
import random
import time
from datetime import date, datetime, timedelta

from django.db import connection, transaction

from canaries.evaluation import evaluate_project
from canaries.ingest.storing import store_records
from canaries.models import Canary
from evidence.ingest.batch import SESSION_TABLES
from evidence.ingest.corrections import correction_record
from evidence.ingest.projects import project_for
from evidence.models import Evidence, Finding, Review, Run, Session
from evidence.totals.days import rebuild_day_totals
from evidence.wire.records import READER
from hooks.pipeline.event_records import session_record
from tests.support.history import run_records

AGENTS = ("fd-safety", "fd-quality", "fd-architecture", "fd-performance", "fd-style")
MODEL = "claude-sonnet-4-5"
DAYS, DAY = 365, 86400
SESSIONS_A_DAY = (141, *[7] * 19)
FATES = ("fixed", "fixed", "dismissed", "left", "open")
ID_STEP = 10_000


def session_records(chance, name, at, **in_force):
    """Five reviewers side by side, with a finding each on average."""
    records = [session_record(name, at, "started")]
    for agent in AGENTS:
        severities = chance.choices(range(4), k=chance.randrange(3))
        told = {
            "reader": READER,
            "job": "review",
            "model": MODEL,
            "branch": "main",
            **in_force,
            "tokens": chance.randrange(10**4, 10**5),
        }
        records += run_records(
            name, agent, severities, at=at + 1, fates=chance.choices(FATES, k=len(severities)), **told
        )
    return [*records, session_record(name, at + 60, "ended")]


def fill(sandbox):
    chance, yesterday = random.Random(1), time.time() // DAY * DAY - DAY
    keys = [str(sandbox.project), *(f"example.invalid/team/project-{n}" for n in range(1, len(SESSIONS_A_DAY)))]
    projects = [project_for(key) for key in keys]
    for project, sessions in zip(projects, SESSIONS_A_DAY, strict=True):
        store_records(project, list(_day(chance, project, sessions, yesterday)), from_hooks=True)
    _copy_to_earlier_days()
    for project, sessions in zip(projects, SESSIONS_A_DAY, strict=True):
        rebuild_day_totals(project)
        _start_canaries(
            project, [*(DAY * days for days in range(50, 300, 50)), *[DAY * 7 / sessions] * 5], yesterday + DAY
        )
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have, over a year
    counts = {
        model._meta.db_table: model.objects.count() for model in (Evidence, Session, Review, Run, Finding, Canary)
    }
    counts["of them active"] = Canary.objects.active().count()
    connection.close()
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _day(chance, project, sessions, midnight):
    for number in range(sessions):
        name, at = f"session-{project.pk}-{number}", midnight + DAY * number / sessions
        yield from session_records(chance, name, at)
        if chance.random() < 0.3:
            yield correction_record(chance.choice(AGENTS[:2]), "agent_wrong", "Test", at + 50) | {"session": name}


def _start_canaries(project, ages, now):
    entries = []
    for number, age in enumerate(ages):
        entries.append({"id": f"entry-{number}", "agent": f"fd-retired-{number}", "since": now - age})
        seen = {"kind": "routing", "at": now - age, "checkout": f"/clone-{number}", "proposals": []}
        assert not store_records(project, [seen | {"exclusions": entries[-1:]}], machine="laptop")["rejected"]
    evaluate_project(project)


@transaction.atomic
def _copy_to_earlier_days():
    cursor = connection.cursor()
    for model in SESSION_TABLES:
        columns, table = [field.column for field in model._meta.fields], model._meta.db_table
        rows = list(model.objects.values_list(*(field.attname for field in model._meta.fields)))
        names = ", ".join(map(connection.ops.quote_name, columns))
        copies = (
            [_earlier(column, value, days) for column, value in zip(columns, row, strict=True)]
            for days in range(DAYS - 1, 0, -1)
            for row in rows
        )
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {table} ({names}) VALUES ({', '.join(['%s'] * len(columns))})", copies)
            continue
        with cursor.copy(f"COPY {table} ({names}) FROM STDIN") as copy:
            for row in copies:
                copy.write_row(row)
        cursor.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), {DAYS * ID_STEP})")


def _earlier(column, value, days):
    if column in ("id", "dispatch_id", "verdict_id", "review_id") or (column == "run_id" and isinstance(value, int)):
        return value + (DAYS - days) * ID_STEP
    if column == "parts":
        value = {
            table: [[_earlier("day", date.fromisoformat(day), days), *rest] for day, *rest in rows]
            for table, rows in value.items()
        }
    if column in ("session_id", "key"):
        return f"{value}-{days}"
    if isinstance(value, datetime):
        return str((value - timedelta(days)).replace(tzinfo=None))
    if isinstance(value, date):
        return str(value - timedelta(days))
    return json.dumps(value) if isinstance(value, dict | list) else value
