import os
import shutil
from unittest import mock

import pytest
from django.core.management import CommandError

from evidence.models import Evidence, Project
from evidence.transcripts.reading import read_session
from tests.support.paths import FIXTURES, shared
from tests.support.sandbox import git, make_repository
from tests.support.sessions import Session, report

TRUE_RUNS = {
    ("985e2cf1", "fd-safety", 15_722),
    ("985e2cf1", "intersynth:synthesize-review", 8_322),
    ("be760da3", "fd-safety", 10_358),
    ("be760da3", "fd-quality", 8_322),
}


def runs():
    rows = Evidence.objects.filter(event="agent_dispatch")
    return sorted((row.session_id[:8], row.source, row.dispatched_run.tokens) for row in rows)


def past_session(laptop, **options):
    return Session(laptop, hooked=False, **options).play({"fd-a": report(1), "fd-b": report()})


@pytest.mark.parametrize("folder", [lambda: FIXTURES, lambda: shared("data")], ids=["own", "outside"])
def test_captured_transcripts_give_four_dispatches_despite_the_fork_and_the_clear(laptop, folder):
    first = laptop.json("import_transcripts", folder() / "transcripts")
    assert runs() == sorted(TRUE_RUNS) and first["added"]["dispatches"] == 4 and first["skipped"] == {}
    second = laptop.json("import_transcripts", folder() / "transcripts")
    assert runs() == sorted(TRUE_RUNS) and second["already_there"] == first["added"]
    assert not any(second["added"].values())


def test_a_fork_imported_before_its_origin_doubles_nothing(laptop):
    [fork] = FIXTURES.glob("transcripts/*/41cc46ab*.jsonl")
    laptop.run("import_transcripts", fork)
    laptop.run("import_transcripts", FIXTURES / "transcripts")
    assert sorted(run[1:] for run in runs()) == sorted(run[1:] for run in TRUE_RUNS)


def test_an_import_agrees_with_what_hooks_recorded(laptop):
    Session(laptop).play({"fd-a": report(1, 2), "fd-b": report()})
    before = laptop.json("quality")
    assert "Added: nothing." in laptop.run("import_transcripts")
    assert laptop.json("quality") == before


def test_an_import_gives_a_running_canary_its_baseline(laptop):
    for _ in range(15):
        past_session(laptop)
    laptop.run("override", "apply", "fd-b", "--yes")
    assert laptop.json("status")["canaries"][0]["baseline_finding_density"] is None
    laptop.run("import_transcripts")
    assert laptop.json("status")["canaries"][0]["baseline_finding_density"] == 4


def test_broken_lines_and_stray_files_are_skipped_and_counted(laptop):
    path = past_session(laptop).transcript
    first, *rest = path.read_bytes().splitlines()
    path.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([first, b'{"type": "assi', b"", b"\xff\xfe", *rest]))
    path.with_name("notes.jsonl").write_text("{}\n")
    outcome = laptop.json("import_transcripts")
    assert outcome["added"] == {"sessions": 1, "dispatches": 2, "verdicts": 2}
    assert {why.split()[0]: count for why, count in outcome["skipped"].items()} == {"broken": 2, "file(s)": 1}


def test_a_missing_or_empty_folder_is_refused(laptop):
    with pytest.raises(CommandError, match="does not exist"):
        laptop.run("import_transcripts", "nowhere")
    with pytest.raises(CommandError, match="holds no transcripts"):
        laptop.run("import_transcripts", laptop.project)


@pytest.mark.parametrize(
    ("place", "pruned"),
    [
        ("shop/.claude/worktrees/fix", True),
        ("anywhere/at/all", False),
        ("shop-fix", True),
        ("worktrees/shop/fix", True),
    ],
)
def test_a_deleted_worktrees_session_finds_its_project(laptop, place, pruned):
    worktree = laptop.root / place
    git(laptop.project, "worktree", "add", "-q", "-b", "fix", worktree)
    past_session(laptop)
    past_session(laptop, folder=worktree, branch="fix")
    shutil.rmtree(worktree)
    if pruned:
        git(laptop.project, "worktree", "prune")
    laptop.run("import_transcripts")
    assert Project.objects.get().session_set.count() == 2


def test_a_deleted_folder_that_is_only_named_alike_stays_a_project_of_its_own(laptop):
    past_session(laptop)
    past_session(laptop, folder=laptop.root / "shop-docs")
    laptop.run("import_transcripts")
    assert list(Project.objects.values_list("name", flat=True)) == ["shop", "shop-docs"]


def test_a_session_stays_where_hooks_put_it_after_its_folder_has_gone(laptop):
    clone = make_repository(laptop.root / "clone", origin="git@example.invalid:team/cart.git")
    Session(laptop, folder=clone).play({"fd-a": report(1)})
    shutil.rmtree(clone)
    shutil.rmtree(laptop.home / "sessions")
    assert not any(laptop.json("import_transcripts")["added"].values())


def test_project_keeps_an_import_to_that_project(laptop):
    past_session(laptop)
    past_session(laptop, folder=make_repository(laptop.root / "other"))
    assert laptop.json("import_transcripts", "--project", ".")["skipped"] == {"session(s) of other projects": 1}


def test_install_offers_the_import_and_ends_with_a_quality_report(sandbox):
    past_session(sandbox)
    offered = sandbox.run("install").stdout
    assert "1 past session" in offered and "import_transcripts" in offered and "fd-a" not in offered
    terminal, its_other_end = os.openpty()
    os.write(terminal, b"\n\n")
    asked = sandbox.run("install", stdin=its_other_end).stdout
    os.close(terminal)
    os.close(its_other_end)
    assert "Bring them in?" in asked and "runs 2" in asked and "too little to go on" in asked


def test_a_session_that_we_fail_on_holds_up_no_other_and_fails_a_ci_step(laptop, monkeypatch):
    odd, _ = past_session(laptop), past_session(laptop)

    def read_all_but_one(path, roles):
        return {}["our own mistake"] if odd.id in path else read_session(path, roles)

    with mock.patch("interverse_site.importing.reading.read_session", read_all_but_one):
        assert laptop.json("import_transcripts")["added"]["sessions"] == 1 and "our own mistake" in laptop.log()
        monkeypatch.setenv("CI", "true")
        with pytest.raises(CommandError, match="Not everything was stored"):
            laptop.run("import_transcripts")
    assert laptop.json("import_transcripts")["added"]["sessions"] == 1
