import time

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from canaries.upkeep.deleting import delete_project
from evidence.ingest.projects import key_of_project_named, project_for
from evidence.models import Project
from evidence.project_labels import labels_for
from signals.base.refusal import Refusal
from tests.support.sandbox import git, make_repository
from tests.support.sessions import Session, report

OLD, NEW = "https://example.invalid/old/shop.git", "git@example.invalid:new/shop.git"
REVIEW = {"fd-safety": report(1)}


def sessions_by_project():
    return {project.key: project.session_set.count() for project in Project.objects.all()}


@pytest.fixture
def moved(laptop):
    git(laptop.project, "remote", "add", "origin", OLD)
    Session(laptop).play(REVIEW)
    git(laptop.project, "remote", "set-url", "origin", NEW)
    Session(laptop).play(REVIEW)
    return laptop


def test_a_checkout_whose_origin_changes_stays_in_its_project_and_new_clones_join_it(moved):
    Session(moved, folder=make_repository(moved.root / "clone", NEW)).play(REVIEW)
    assert sessions_by_project() == {"example.invalid/old/shop": 3}


def test_a_checkout_that_has_become_another_repository_can_be_separated(moved):
    said = moved.run("install", "--project", moved.project, "--separate", "--no-import")
    Session(moved).play(REVIEW)
    assert "now in the project example.invalid/new/shop" in said
    assert sessions_by_project() == {"example.invalid/old/shop": 2, "example.invalid/new/shop": 1}


def test_a_project_with_a_released_key_is_found_under_every_spelling(db):
    project = Project.objects.create(key="ssh.dev.azure.com/v3/acme/web/shop", name="shop")
    spellings = ["dev.azure.com/acme/web/_git/shop", "acme.visualstudio.com/web/_git/shop"]
    assert [project_for(key) for key in spellings] == [project, project]
    assert sorted(project.all_keys()) == sorted([project.key, *spellings])


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ({"a.com/x/shop": "shop", "a.com/x/till": "till"}, ["", ""]),
        ({"a.com/x/shop": "Shop", "a.com/y/shop": "shop"}, ["x/Shop", "y/shop"]),
        ({"a.com/x/shop": "shop", "b.com/x/shop": "shop"}, ["a.com/x/shop", "b.com/x/shop"]),
        ({"a.com/x/shop": "shop", "/home/me/store": "shop"}, ["x/shop", "shop (me/store)"]),
    ],
)
def test_namesakes_get_as_much_of_their_keys_as_tells_them_apart(names, labels):
    assert list(labels_for(names).values()) == labels


def test_labels_come_and_go_with_a_namesake_and_name_a_project(db):
    first, second = project_for("a.com/x/shop"), project_for("a.com/y/shop")
    listed = Project.objects.values("key", "name")
    assert list(map(str, Project.objects.all())) == ["x/shop", "y/shop"]
    assert key_of_project_named("X/shop", listed) == first.key
    with pytest.raises(Refusal, match="Several"):
        key_of_project_named("shop", listed)
    delete_project(second)
    assert str(Project.objects.get()) == "shop"


def test_a_damaged_settings_file_leaves_the_projects_settings_as_they_were(laptop):
    laptop.configure(canary_window_uses=7)
    Session(laptop).start()
    laptop.write(".clavain/interspect/confidence.json", '{"canary_window_uses": 7,}')
    Session(laptop).start()
    project = Project.objects.get()
    assert project.confidence.canary_window_uses == 7 and "cannot be read" in project.settings_warnings[0]


def test_of_settings_that_arrive_after_newer_ones_only_a_no_to_details_holds(history):
    late = {"store_finding_details": False, "min_events": 7}
    history.store([{"kind": "settings", "at": time.time(), "values": {"min_events": 9}}])
    history.store([{"kind": "settings", "at": time.time() - 3600, "values": late}])
    settings = Project.objects.get().confidence
    assert (settings.store_finding_details, settings.min_events) == (False, 9)


def test_labels_are_written_in_the_order_of_the_projects(db):
    keys = [f"example.invalid/team-{number}/shop" for number in range(12)]
    Project.objects.bulk_create(Project(key=key, name="shop") for key in keys)
    with CaptureQueriesContext(connection) as queries:
        Project.objects.refresh_labels()
    updates = [query["sql"] for query in queries if query["sql"].startswith("UPDATE")]
    assert all(key in update for key, update in zip(keys, updates, strict=True))
