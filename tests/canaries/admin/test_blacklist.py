import pytest

from canaries.deciding.decisions import block_agent
from canaries.deciding.proposals import propose_agent
from canaries.models import BlacklistEntry, Decision, Proposal
from tests.support.admin import act, said, signed_in

LIST = "/admin/canaries/blacklistentry/"


def add(client, history, agent, reason=""):
    return client.post(f"{LIST}add/", {"project": history.project.pk, "agent": agent, "reason": reason}, follow=True)


def decisions(action):
    return list(Decision.objects.filter(action=action).order_by("id").values_list("actor", "note"))


def test_adding_records_who_did_it_and_withdraws_a_proposal(boss, history):
    propose_agent(history.project, "fd-style", "Test", "Noisy", confirmed=True)

    add(boss, history, "interflux:review:FD-Style", "Auditors want it")

    assert BlacklistEntry.objects.get().pattern_key == "fd-style"
    assert decisions("blacklisted") == [("boss", "Auditors want it")]
    assert Proposal.objects.get().status == "withdrawn"


@pytest.mark.parametrize(
    ("agent", "error"),
    [("FD-safety", "is blacklisted"), ("fd-style", "already excluded"), ("\x1b", "agent&#x27;s name")],
)
def test_what_cannot_be_added_says_why(boss, history, canary, agent, error):
    block_agent(history.project, "fd-safety", "Test")

    assert error in add(boss, history, agent).text
    assert BlacklistEntry.objects.count() == 1


def test_a_double_click_on_blacklist_gives_the_first_answer_twice(boss, history):
    assert [said(add(boss, history, "fd-style")) for _ in range(2)] == ["Blacklisted fd-style."] * 2


def test_removing_one_or_several_records_who_did_it(boss, history):
    for agent in ("one", "two", "three"):
        block_agent(history.project, agent, "Test")
    first, *others = BlacklistEntry.objects.all()

    boss.post(f"{LIST}{first.pk}/delete/", {"post": "yes"})
    act(boss, LIST, "delete_selected", *others, post="yes")

    assert not BlacklistEntry.objects.exists()
    assert decisions("unblocked") == [("boss", "")] * 3


def test_a_viewer_can_neither_add_nor_remove(history):
    block_agent(history.project, "fd-safety", "Test")
    viewer, entry = signed_in("member", "view_blacklistentry"), BlacklistEntry.objects.get()

    assert add(viewer, history, "fd-style").status_code == 403
    assert viewer.post(f"{LIST}{entry.pk}/delete/", {"post": "yes"}).status_code == 403
