"""However an import is run, and however often, it gives the same rows."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from unittest import mock

import pytest

from canaries.upkeep.deleting import delete_project
from evidence.models import Finding, Project, Run
from hooks.api.operations import LocalBackend
from interverse_site.importing import reading
from tests.support.paths import FIXTURES
from tests.support.sandbox import git
from tests.support.sessions import Session, report

DETAILED = "## Critical\n1. **The query is built from user input** - `db.py:14`\n   Anyone can read every order."


def rows():
    runs = Run.objects.values_list("session_id", "tool_use_id", "agent", "job", "usage", "finding_count")
    findings = Finding.objects.values_list("run__tool_use_id", "title", "fate", "fault")
    return sorted(runs, key=repr), sorted(findings, key=repr)


def sessions_read(laptop):
    with mock.patch.object(reading, "read_session", wraps=reading.read_session) as read:
        laptop.run("import_transcripts")
    return [Path(call.args[0]).stem for call in read.call_args_list]


def test_a_repeat_reads_only_what_has_changed(laptop):
    Session(laptop, "old", hooked=False).play({"fd-a": report(1)})
    going_on = Session(laptop, "new", hooked=False)
    going_on.start()
    run = going_on.launch("fd-a")
    assert sorted(sessions_read(laptop)) == ["new", "old"]
    assert sessions_read(laptop) == [] and Run.objects.get(session_id="new").unfinished

    going_on.finish(run, report(0))
    assert sessions_read(laptop) == ["new"]
    assert Run.objects.filter(session_id="new", unfinished=False, p0_count=1).exists()


@pytest.mark.parametrize("change", ["rows", "reader", "settings"])
def test_unchanged_files_are_read_again_after_a_change_of(laptop, monkeypatch, change):
    Session(laptop, "s", hooked=False).play({"fd-a": report(1)})
    laptop.run("import_transcripts")
    if change == "rows":
        Project.objects.all().delete()
    elif change == "reader":
        monkeypatch.setattr("interverse_site.importing.reading.READER", 10**5)
    else:
        laptop.configure(reviewer_roles={"dry check": "reuse"})
    assert sessions_read(laptop) == ["s"]


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")  # the test runner's threads
def test_several_cores_give_the_rows_that_one_does(laptop, monkeypatch):
    laptop.run("import_transcripts", FIXTURES)
    on_one_core = rows()
    Project.objects.all().delete()
    monkeypatch.setattr(reading, "PARALLEL_BYTES", 0)
    monkeypatch.setattr(reading, "_cores", lambda: 3)
    laptop.run("import_transcripts", FIXTURES)
    assert rows() == on_one_core and len(on_one_core[0]) > 20


@pytest.mark.parametrize("sends", range(1, 6))
def test_an_import_that_is_cut_short_and_run_again_gives_the_same_rows(laptop, monkeypatch, sends):
    laptop.run("import_transcripts", FIXTURES / "transcripts")
    whole = rows()
    Project.objects.all().delete()
    monkeypatch.setattr("interverse_site.importing.sending.RECORDS_AT_ONCE", 5)
    send, left = LocalBackend.send, iter(range(sends))

    def send_a_few(*arguments, **options):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return send(*arguments, **options)

    with mock.patch.object(LocalBackend, "send", send_a_few), pytest.raises(KeyboardInterrupt):
        laptop.run("import_transcripts", FIXTURES / "transcripts")
    laptop.run("import_transcripts", FIXTURES / "transcripts")
    assert rows() == whole


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_killed_import_leaves_no_reader_behind_and_the_next_completes_it(sandbox):
    for _ in range(40):
        session = Session(sandbox, hooked=False).play({"fd-a": report(*[1] * 60)})
        with session.transcript.open("a") as file:
            file.write(json.dumps({"type": "progress", "data": "x" * 150_000}) + "\n")
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(sandbox.command("import_transcripts"), cwd=sandbox.project, env=sandbox.env, **output)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    while process.poll() is None and len(children.read_text().split()) < 2:
        time.sleep(0.005)
    process.kill()
    process.communicate(timeout=60)  # the readers hold its output open until they are gone
    sandbox.run("import_transcripts")
    assert sandbox.rows("SELECT count(*) FROM findings") == [(40 * 60,)]


@pytest.mark.parametrize("settings", ['{"store_finding_details": false}', '{"store_finding_details": fal'])
def test_details_are_left_out_also_for_a_worktree_that_is_gone(laptop, settings):
    worktree = laptop.root / "fix"
    git(laptop.project, "worktree", "add", "-q", "-b", "fix", worktree)
    Session(laptop, folder=worktree, hooked=False).play({"fd-a": DETAILED})
    shutil.rmtree(worktree)
    laptop.run("import_transcripts")
    assert "every order" in Finding.objects.get().detail

    Project.objects.all().delete()
    laptop.write(".clavain/interspect/confidence.json", settings)
    laptop.run("import_transcripts")
    assert Finding.objects.get().detail == ""


def test_a_linked_folder_is_read_once(laptop):
    projects = Session(laptop, "s", hooked=False).play({"fd-a": report(1)}).transcript.parent.parent
    synced = shutil.move(next(projects.iterdir()), laptop.root / "synced")
    for link, target in ((projects / "shop", synced), (projects / "again", synced), (synced / "up", projects)):
        link.symlink_to(target)
    assert sessions_read(laptop) == ["s"]


def test_without_a_process_pool_one_core_reads_all(laptop, monkeypatch):
    for _ in range(2):
        Session(laptop, hooked=False).play({"fd-a": report(1)})
    monkeypatch.setattr(reading, "PARALLEL_BYTES", 0)
    monkeypatch.setattr(reading, "_cores", lambda: 2)
    monkeypatch.setattr(reading, "ProcessPoolExecutor", mock.Mock(side_effect=PermissionError(1, "Not permitted")))
    assert laptop.json("import_transcripts")["added"]["verdicts"] == 2


def test_where_ci_is_set_only_headless_sessions_are_a_jobs(laptop, monkeypatch):
    for entrypoint in ("cli", "sdk-cli"):
        session = Session(laptop, entrypoint, hooked=False)
        session._write(session.transcript, "user", {"content": "Hello"}, entrypoint=entrypoint)
        session.review({"fd-a": report(1)})
    monkeypatch.setenv("CI", "true")
    laptop.run("import_transcripts")
    assert dict(Run.objects.values_list("session_id", "source")) == {"cli": "local", "sdk-cli": "ci"}


@pytest.mark.parametrize("hooked", [False, True])
def test_a_jobs_runs_are_on_the_branch_of_its_pull_request(laptop, monkeypatch, hooked):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("GITHUB_HEAD_REF", "cart")
    Session(laptop, hooked=hooked, branch="HEAD").play({"fd-a": report(1)})
    laptop.run("record_sample" if hooked else "import_transcripts")
    assert list(Run.objects.values_list("source", "branch")) == [("ci", "cart")]


def test_an_import_tells_the_project_of_its_checkouts_settings(laptop):
    laptop.configure(store_finding_details=False)
    Session(laptop, hooked=False).play({"fd-a": DETAILED})
    laptop.run("import_transcripts")
    assert not Project.objects.get().confidence.store_finding_details


def test_a_deleted_projects_sessions_are_skipped_and_the_report_says_so(laptop):
    Session(laptop, hooked=False).play({"fd-a": report(1)})
    laptop.run("import_transcripts")
    delete_project(Project.objects.get())
    said = laptop.json("import_transcripts")
    assert (said["already_there"], said["projects"]) == ({}, [])
    assert said["skipped"] == {"session(s) of deleted projects, which are kept out": 1}
