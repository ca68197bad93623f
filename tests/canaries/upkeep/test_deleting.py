import time

import pytest
from django.core.management import CommandError

from canaries.models import BlacklistEntry, Canary, Modification
from canaries.routing.routing_entries import DEFAULT_ROUTING_PATH
from canaries.upkeep import deleting
from evidence.models import DeletedProject, Finding, Project, Run
from signals.base.notices import read_notices
from tests.support.sandbox import make_repository
from tests.support.sessions import Session, report

REVIEW = {"fd-safety": report(1)}


def test_a_deleted_project_leaves_nothing_and_takes_nothing_of_another(laptop, monkeypatch):
    monkeypatch.setattr(deleting, "SESSIONS_PER_TRANSACTION", 1)
    for folder in (laptop.project, laptop.project, make_repository(laptop.root / "till")):
        Session(laptop, folder=folder).play(REVIEW)
    laptop.run("override", "apply", "fd-safety", "--yes")
    shop = Project.objects.get(name="shop")
    for _ in range(2):
        deleting.delete_project(shop)
    assert [finding.project.name for finding in Finding.objects.all()] == ["till"]
    assert not Canary.objects.exists() and DeletedProject.objects.get().name == "shop"


def test_it_stays_gone_until_it_is_let_in(laptop):
    Session(laptop).play(REVIEW)
    with pytest.raises(CommandError, match="1 session, for good"):
        laptop.run("forget")
    laptop.run("forget", "--yes")

    Session(laptop).play(REVIEW)
    for command in ("import_transcripts", "status", "quality"):
        laptop.run(command)
    assert "shop was deleted" in laptop.warnings.getvalue()
    for command in ("correct fd-safety --reason agent_wrong --session s", "override apply fd-safety --yes"):
        with pytest.raises(CommandError, match="shop was deleted"):
            laptop.run(*command.split())
    assert not Project.objects.exists() and not list((laptop.home / "outbox").iterdir())

    laptop.run("forget", "--undo", "--project", "shop")
    laptop.run("import_transcripts")
    assert Run.objects.count() == 2 and "kept_out" not in read_notices(Project.objects.get().key)


def test_a_project_that_was_never_recorded_can_be_kept_out(laptop):
    laptop.run("forget")
    Session(laptop).play(REVIEW)
    assert not Project.objects.exists()


def test_its_reverts_hold_while_it_is_out_and_after_it_returns(laptop):
    Session(laptop).play(REVIEW)
    laptop.run("override", "apply", "fd-safety", "--yes")
    routing = laptop.project / DEFAULT_ROUTING_PATH
    old_branch, key, entries = routing.read_text(), Project.objects.get().key, Modification.objects.get().entry_ids
    laptop.run("override", "revert", "fd-safety", "--blacklist")
    routing.write_text(old_branch)

    for flag in ("--yes", "--undo"):
        laptop.run("forget", flag)
        Session(laptop).play(REVIEW)
        assert read_notices(key)["reverted"] == entries and read_notices(key)["blacklisted"] == ["fd-safety"]

    assert not Modification.objects.live().exists() and BlacklistEntry.objects.get().pattern_key == "fd-safety"


def test_the_admin_lets_it_in(laptop, admin_client):
    laptop.run("forget")
    chosen = {"action": "let_in_again", "_selected_action": DeletedProject.objects.get().pk}
    assert "recorded again" in admin_client.post("/admin/evidence/deletedproject/", chosen, follow=True).text
    Session(laptop).play(REVIEW)
    assert Run.objects.count() == 1


def test_its_no_to_details_holds_after_it_returns(history):
    history.store([{"kind": "settings", "at": time.time(), "values": {"store_finding_details": False}}])
    deleting.delete_project(history.project)
    deleting.let_in(DeletedProject.objects.get())
    assert not Project.objects.get().confidence.store_finding_details
