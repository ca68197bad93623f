import json
import shutil
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from canaries.models import Notification, Proposal
from canaries.records import clean_record
from evidence.models import Evidence, Session, Use
from interverse_site.importing.interspect import agent, context_of, event_name, moment, session_name
from tests.hooks.team.quick import ServerInThisProcess
from tests.support import sessions
from tests.support.interspect import FEBRUARY, FIRST, LATEST, OldDatabase, stamp
from tests.support.paths import shared
from tests.support.sandbox import Sandbox, make_repository

REAL = ("feb2026", "head", "real-empty-oldest", "real-interflux", "real-interspect")


def added(laptop, path):
    return {noun: count for noun, count in laptop.json("import_interspect", path)["added"].items() if count}


@pytest.mark.parametrize("name", REAL)
def test_real_databases_import_with_every_row_once(laptop, name):
    path = shared("data", "interspect", f"{name}.db")
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        (rows,) = database.execute("SELECT count(*) FROM evidence").fetchone()
    first, second = laptop.json("import_interspect", path), laptop.json("import_interspect", path)
    assert Evidence.objects.count() == rows
    assert first["skipped"] == {}
    assert Counter(second["already_there"]) == Counter(first["added"])
    assert not any(second["added"].values())


@pytest.mark.parametrize("era", [FIRST, FEBRUARY, LATEST, {"evidence": "ts, session_id, seq, source, event, context"}])
def test_every_era_is_read_by_its_columns(laptop, tmp_path, era):
    old = OldDatabase(tmp_path / "old.db", era)
    old.evidence()
    old.evidence()
    assert added(laptop, old.close()) == {"sessions": 1, "dispatches": 2}
    assert list(Evidence.objects.order_by("seq").values_list("source", "seq")) == [("fd-safety", 1), ("fd-safety", 2)]


def test_the_report_says_what_was_added_known_skipped_and_mended(laptop, old):
    old.evidence()
    laptop.run("import_interspect", old.path)
    old.evidence(event="override", override_reason="agent_wrong", context='{"description": "No"}}')
    old.evidence(event="advance", source="kernel-phase")
    old.insert("sentinels", key="watermark", value="7")
    old.samples(99, [1])
    assert laptop.run("import_interspect", old.path).splitlines() == [
        "Added: corrections 1, other events 1.",
        "Already there: sessions 1, runs 1.",
        "Skipped:",
        "  1 sample(s) of a canary that the database does not hold",
        "  1 row(s) of sentinels, which Interverse has no use for",
        f"In 1 project: {laptop.project}",
        "Mended: 1 context(s) repaired.",
    ]
    assert "Reading 3 rows" in laptop.warnings.getvalue()


def test_a_copy_adds_nothing_and_a_teammates_rows_of_the_same_numbers_are_added(laptop, old, tmp_path):
    old.evidence(session_id="unknown")
    theirs = OldDatabase(tmp_path / "theirs.db")
    theirs.evidence(session_id="unknown", context='{"description": "Another review"}')
    assert added(laptop, old.close()) == {"sessions": 1, "dispatches": 1}
    assert added(laptop, shutil.copy(old.path, tmp_path / "a copy?.db")) == {}
    assert added(laptop, theirs.close()) == {"dispatches": 1}


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ('{\n  "phase": "plan"\n}}', {"phase": "plan"}),
        ('{"note": "two\nlines", "cost": NaN}', {"note": "two lines", "cost": None}),
        ('{"note": "cut sho', {"text": '{"note": "cut sho'}),
        (b'{"note": "caf\xc3', {"text": '{"note": "caf\ufffd'}),
        ("[REDACTED]", {"text": "[REDACTED]"}),
        ("[1, 2]", {"text": "[1, 2]"}),
        ('{"a": 1} {"b": 2}', {"text": '{"a": 1} {"b": 2}'}),
        ('{"key": "sk-ant-' + "x" * 30 + '"}', {"key": "[REDACTED:anthropic_key]"}),
        ("", {}),
        (None, {}),
    ],
)
def test_a_broken_context_is_repaired_or_kept_as_text(laptop, old, written, stored):
    old.evidence(event="advance", context=written)
    laptop.run("import_interspect", old.path)
    assert Evidence.objects.get().context == stored


@pytest.mark.parametrize("written", ['{"a":' * 5000, json.dumps(dict.fromkeys(map(str, range(300))))], ids=len)
def test_a_context_too_deep_or_too_wide_is_kept_as_text(written):
    assert context_of(written)[0]["text"].startswith(written[:100])


def test_odd_sessions_sources_and_times_lose_no_row(laptop, old):
    old.evidence(session_id="", source="", ts="2026-05-20T02:00:00-08:00")
    old.evidence(session_id=None, source="[REDACTED]", context="", ts="2026-05-20 10:00:01")
    old.evidence(session_id="a b/\0é", source=b"fd-\xff", event="", ts="yesterday", context="{}")
    old.evidence(session_id="a b/\0é", source="unknown", ts=1779271203000)
    assert added(laptop, old.path) == {"sessions": 2, "dispatches": 3, "other events": 1}
    rows = list(Evidence.objects.order_by("ts", "-session_id"))
    assert [row.source for row in rows] == ["fd-safety", "unknown", "fd-\ufffd", "general-purpose"]
    assert [f"{row.ts:%d %X}" for row in rows] == ["20 10:00:00", "20 10:00:01", "20 10:00:01", "20 10:00:03"]
    assert rows[2].context == {"original": {"ts": "yesterday", "session_id": "a b/é"}}
    assert list(Use.objects.values_list("session_id", flat=True)) == [rows[3].session_id]
    assert added(laptop, old.path) == {}


@given(st.one_of(st.none(), st.text(), st.integers(), st.floats(), st.text('{}[]":, 1aZT-')))
def test_any_value_makes_a_record_that_can_be_stored(value):
    record = {"kind": "imported", "id": "1", "session": session_name(value), "at": moment(value) or 0}
    context = context_of(value)[0]
    cleaned = clean_record(record | {"agent": agent(value), "event": event_name(value), "context": context})
    assert cleaned["event"]
    assert json.loads(json.dumps(cleaned["context"], allow_nan=False)) == context


def test_a_verdict_outcome_is_a_verdict_with_unknown_counts(laptop, old):
    old.evidence(event="verdict_outcome", context='{"status": "NEEDS_ATTENTION", "findings_count": 0}')
    assert added(laptop, old.path) == {"sessions": 1, "verdicts": 1}
    context = Evidence.objects.get(event="verdict_recorded").context
    assert (context["verdict_status"], context["finding_count"], context["p0_count"]) == ("NEEDS_ATTENTION", None, None)


def test_the_first_stop_does_not_end_a_session(laptop, old):
    old.insert("sessions", session_id="s1", start_ts=stamp(time.time() - 600), end_ts=stamp(time.time() - 300))
    old.evidence(ts=stamp(time.time() - 400))
    laptop.run("import_interspect", old.path)
    assert Session.objects.get().end_ts is None
    assert Use.objects.get().settles_at.timestamp() > time.time()


@pytest.mark.parametrize("order", [1, -1])
def test_a_run_that_a_transcript_also_shows_counts_once(laptop, old, order):
    session = sessions.Session(laptop, hooked=False)
    session.start()
    for _ in range(2):
        session.review({"interflux:review:fd-safety": sessions.report(1), "general-purpose": "Done."})
        row = {"session_id": session.id, "ts": stamp(time.time() + 1)}
        old.evidence(**row)
        old.evidence(**row, source="unknown", context="{}")
        old.evidence(**row, source="fd-safety", event="verdict_outcome", context='{"status": "NEEDS_ATTENTION"}')
        laptop.clock.shift(600)
    for command in [("import_interspect", old.path), ("import_transcripts",)][::order] * 2:
        laptop.run(*command)
    agents = {agent["agent"]: (agent["runs"], agent["tokens"]) for agent in laptop.json("quality")["agents"]}
    assert agents == {"fd-safety": (2, 2000), "general-purpose": (2, 2000)}
    assert [row.context["p1_count"] for row in Evidence.objects.filter(event="verdict_recorded")] == [1, 1]


def test_a_proposal_that_an_import_brings_about_notifies_nobody(laptop, old, settings):
    settings.INTERVERSE_NOTIFY_EMAILS = ["team@example.invalid"]
    for day in range(10, 16):
        row = {"session_id": f"s{day}", "ts": f"2026-05-{day}T10:00:00Z", "source": "fd-style"}
        old.evidence(**row)
        old.evidence(**row, event="override", override_reason="agent_wrong")
    laptop.run("import_interspect", old.path)
    assert Proposal.objects.get().name == "fd-style"
    assert not Notification.objects.exists()


def test_it_goes_into_the_named_project_and_warns_of_another_projects_file(laptop, tmp_path):
    other = make_repository(tmp_path / "other")
    old = OldDatabase(other / ".clavain/interspect/interspect.db")
    old.evidence()
    assert laptop.json("import_interspect", old.close(), "--project", other)["projects"] == [str(other)]
    assert "Warning" not in laptop.warnings.getvalue()
    assert laptop.json("import_interspect", old.path)["projects"] == [str(laptop.project)]
    assert f"is in {other}, but goes into {laptop.project}" in laptop.warnings.getvalue()


def test_a_laptop_imports_into_the_teams_server(transactional_db, old, tmp_path):
    for number in range(600):
        old.evidence(session_id=f"s{number // 10}")
    old.samples(old.override("fd-style", canary="alert"), range(3))
    laptop = Sandbox(tmp_path / "member")
    with ServerInThisProcess() as server:
        laptop.env |= {"INTERVERSE_SERVER": server.url, "INTERVERSE_TOKEN": server.token("member")}
        first, second = laptop.json("import_interspect", old.path), laptop.json("import_interspect", old.path)
        assert Counter(first["added"]) == Counter(sessions=60, dispatches=600, modifications=1, canaries=1, samples=3)
        assert Counter(second["already_there"]) == Counter(first["added"])
        assert server.rows("SELECT count(*) FROM evidence") == [(600,)]
        assert [canary["status"] for canary in laptop.json("status")["canaries"]] == ["alert"]
    assert not (laptop.home / "interverse.db").exists()
