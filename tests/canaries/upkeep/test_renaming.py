import json
import time

import pytest

from canaries.deciding.decisions import block_agent
from canaries.ledger import Target, local_target
from canaries.models import BlacklistEntry, Canary, Modification
from canaries.upkeep.merging import merge_projects
from canaries.upkeep.rebuilding import rebuild_project
from canaries.upkeep.renaming import part_role, rename_role, roles_taken_in
from evidence import reports
from evidence.models import Finding, Project, Run
from evidence.project_files import CONFIDENCE_FILE
from signals.base.refusal import Refusal
from tests.canaries.checkouts import dispatched, entries, statuses
from tests.support.history import run_records
from tests.support.sessions import Session


@pytest.fixture
def target(shop):
    target = local_target(Project.objects.get(), "Ana")
    for role in ("role:reuse", "role:efficiency"):
        target.store(run_records("s", role, [1], subagent_type="general-purpose", job="review"))
    return target


def roles():
    return sorted(Run.objects.filter(agent__startswith="role:").values_list("agent", flat=True))


def is_denied(shop, description):
    return dispatched(shop, "general-purpose", description) is None


def test_a_rename_refiles_runs_and_writes_the_setting_beside_the_others(shop, target):
    shop.configure(min_events=9, Reviewer_Roles={"dry check": "reuse"})
    assert rename_role(target, "role:reuse", "Dead Code").details == {"agent": "role:dead-code"}
    assert roles() == ["role:dead-code", "role:efficiency"]
    written = json.loads((shop.project / CONFIDENCE_FILE).read_text())
    assert written == {"min_events": 9, "Reviewer_Roles": {"dry check": "reuse", "role:reuse": "role:dead-code"}}
    rename_role(target, "role:dead-code", "reuse")
    assert roles() == ["role:efficiency", "role:reuse"]


@pytest.mark.parametrize("has_checkout", [True, False])
def test_an_exclusion_follows_its_role_and_is_reverted_under_the_new_name(shop, target, has_checkout):
    shop.run("override", "apply", "reuse")
    rename_role(target if has_checkout else Target(target.project.key, "Ana", None), "role:reuse", "dry")
    Session(shop).start()
    assert Modification.objects.get().agent == Canary.objects.get().group_id == "role:dry" and statuses() == ["active"]
    assert is_denied(shop, "Reuse review") and not is_denied(shop, "Efficiency review")
    shop.run("override", "revert", "dry")
    assert entries(shop) == [] and not is_denied(shop, "Reuse review")


def test_joining_keeps_the_blacklist_and_never_widens_an_override(shop, target):
    shop.run("override", "apply", "role:efficiency")
    with pytest.raises(Refusal, match="would extend that to role:reuse"):
        rename_role(target, "role:reuse", "efficiency")
    shop.run("override", "revert", "role:efficiency")
    block_agent(target.project, "role:reuse", "Ana")
    assert rename_role(target, "role:reuse", "efficiency").messages[0].startswith("Joined")
    assert roles() == ["role:efficiency"] * 2 and BlacklistEntry.objects.get().pattern_key == "role:efficiency"


def test_settings_that_do_not_parse_are_left_alone(shop, target):
    path = shop.write(CONFIDENCE_FILE, "{broken")
    assert "was not changed" in rename_role(target, "role:reuse", "dry").warnings[0]
    assert path.read_text() == "{broken" and "role:dry" in roles()


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("fd-style", "x", "no role"),
        ("role:x", "y", "has no role"),
        ("role:reuse", "<b>", "letters"),
        ("role:reuse", "Reuse", "already"),
    ],
)
def test_what_cannot_be_renamed_is_refused(target, old, new, why):
    with pytest.raises(Refusal, match=why):
        rename_role(target, old, new)


def test_an_override_follows_a_rename_that_a_merged_project_brings(shop, target):
    shop.run("override", "apply", "reuse")
    other = Project.objects.create(key="example.invalid/old", name="old", role_names={"role:reuse": "role:dry"})
    merge_projects(other, target.project, "Ana")
    assert Modification.objects.get().agent == Canary.objects.get().group_id == "role:dry" and "role:dry" in roles()


def test_joining_changes_no_fate_and_splits_no_fault_and_can_be_undone(history):
    told = {"reader": 1, "job": "review", "subagent_type": "general-purpose"}
    said = reports.Finding(0, "SQL injection in the order search", file="orders.py", line=40)
    again = reports.Finding(1, "The order search allows SQL injection", file="orders.py", line=48)
    first = run_records("s", "role:dry", [said], fates="fixed", **told)
    history.store(first + run_records("s", "role:reuse", [again], at=time.time() + 120, **told))

    def findings():
        return list(Finding.objects.order_by("id").values_list("agent", "run__review", "fault", "fate"))

    before = findings()
    assert before[0][1:] == before[1][1:]
    rename_role(history.target(), "role:dry", "role:reuse")
    old_branch = (history.root / CONFIDENCE_FILE).read_text()
    history.store([record | {"agent": "role:reuse"} for record in first])  # as an import now names it
    assert findings() == [("role:reuse", *before[0][1:])] * 2
    assert roles_taken_in(history.project, "role:reuse") == ["role:dry"]

    part_role(history.target(), "role:dry")
    assert "role:dry" not in (history.root / CONFIDENCE_FILE).read_text()
    (history.root / CONFIDENCE_FILE).write_text(old_branch)
    history.clock.shift(60)
    history.look()
    rebuild_project(history.project)
    assert findings() == before and roles_taken_in(history.project, "role:reuse") == []
    with pytest.raises(Refusal, match="not joined"):
        part_role(history.target(), "role:dry")


def test_a_join_holds_for_checkouts_without_the_setting_and_can_be_turned_round(history):
    told = {"reader": 1, "job": "review", "subagent_type": "general-purpose"}
    history.session({"role:dry": [1], "role:reuse": [2]}, **told)
    rename_role(history.target(), "role:dry", "role:reuse")
    (history.root / CONFIDENCE_FILE).write_text("{}")
    history.look()
    history.session({"role:dry": [1]}, [("role:dry", "agent_wrong")], **told)
    assert list(Run.objects.values_list("agent", flat=True)) == ["role:reuse"] * 3
    rename_role(history.target(), "role:reuse", "role:dry")
    assert list(Run.objects.values_list("agent", flat=True)) == ["role:dry"] * 3
