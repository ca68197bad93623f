import pytest

from evidence.ingest.projects import project_for
from evidence.models import Project, Session
from signals.base.notices import open_alerts, read_notices
from tests.support.admin import act, confirm, said, signed_in
from tests.support.console import member

LIST = "/admin/evidence/project/"


@pytest.fixture
def other(history):
    history.session({"fd-safety": [1]})
    return project_for("example.com/team/shop")


@pytest.mark.parametrize("keep_the_first", [True, False])
def test_merging_asks_which_project_to_keep(boss, history, other, keep_the_first):
    kept = history.project if keep_the_first else other
    question = act(boss, LIST, "merge", history.project, other, index=0)
    assert "(example.com/team/shop), 0 sessions" in question.text and "1 session<" in question.text
    assert "required" in confirm(boss, question).context["form"].errors["into"][0]
    assert Project.objects.count() == 2

    page = confirm(boss, question, into=kept.pk)

    assert "Merged" in said(page)
    assert Project.objects.get() == Session.objects.get().project == kept


def test_a_double_click_on_merge_gives_the_first_answer_twice(boss, history, other):
    question = act(boss, LIST, "merge", history.project, other, index=0)
    first, second = (said(confirm(boss, question, into=other.pk)) for _ in range(2))
    assert "Merged" in first and second == first


def test_merging_takes_exactly_two(boss, other):
    assert "exactly two" in said(act(boss, LIST, "merge", other))


def test_merging_needs_leave_to_change_and_to_delete_projects(history, other):
    act(signed_in("member", "change_project"), LIST, "merge", history.project, other, post="yes", into=other.pk)

    assert Project.objects.count() == 2


def test_a_projects_name_can_be_edited_and_not_its_key_or_settings(boss, other):
    boss.post(f"{LIST}{other.pk}/change/", {"name": "Shop front", "key": "changed", "settings": '{"a": 1}'})

    other.refresh_from_db()
    assert (other.name, other.key, other.settings) == ("Shop front", "example.com/team/shop", {})


def test_an_administrator_deletes_a_project_after_a_question(boss, history, other, alert):
    assert open_alerts(history.project.key)
    address, sessions = f"{LIST}{history.project.pk}/delete/", Session.objects.count()
    question = boss.get(address)
    assert f"{sessions} sessions," in question.text and Project.objects.count() == 2
    assert member("rita", "reviewer").get(address).status_code == 403
    assert "Deleted" in said(confirm(boss, question))
    assert Project.objects.get() == other and not Session.objects.exists() and not open_alerts(history.project.key)
    assert "That project is deleted" in said(confirm(boss, question))


def test_a_rename_keeps_projects_of_one_name_apart(boss, history):
    blog = project_for("example.com/team/blog")
    boss.post(f"{LIST}{blog.pk}/change/", {"name": "shop"})
    assert len({str(project) for project in Project.objects.all()}) == 2


def test_the_names_given_to_roles_can_be_edited_and_hooks_are_told(boss, other):
    address = f"{LIST}{other.pk}/change/"
    for bad in ('["role:a"]', '{"role:a": 1}', '{"role:a": "no role"}'):
        assert "Give an object of roles" in boss.post(address, {"name": "shop", "role_names": bad}).text
    boss.post(address, {"name": "shop", "role_names": '{"role:dry": "role:reuse", "role:nits": "kit:stylist"}'})
    assert read_notices(other.key)["role_names"] == {"role:dry": "role:reuse", "role:nits": "kit:stylist"}
