import shutil

import pytest

from canaries.deciding.decisions import supersede
from canaries.deciding.requests import Request
from canaries.models import BlacklistEntry, Canary, Decision, Modification
from canaries.notify.notices import project_notices
from signals.base.notices import open_alerts
from tests.support.admin import act, confirm, said, signed_in
from tests.support.sandbox import git

LIST = "/admin/canaries/canary/"
ROUTING = ".claude/routing-overrides.json"


def revert(client, canary, **fields):
    return send(client, act(client, LIST, "revert", canary, index=0), canary.modification, **fields)


def send(client, page, override, **fields):
    """Presses the button of the console's form, to which the action has led."""
    assert page.redirect_chain[-1][0].endswith("#revert")
    return confirm(client, page, f"/overrides/{override.pk}/revert/", **fields)


def assert_lifted(history, canary):
    canary.refresh_from_db()
    assert (canary.status, canary.modification.status) == ("reverted", "reverted")
    assert history.file.read()["overrides"] == []
    assert canary.modification.entry_ids[0] in project_notices(history.project)["reverted"]


def test_revert_asks_first_and_names_the_checkout_and_its_branch(boss, history, canary):
    git(history.root, "switch", "-qc", "release/2")

    page = act(boss, LIST, "revert", canary, index=0)

    assert str(history.root) in page.text and "release/2" in page.text
    assert Canary.objects.get().status == "active"


def test_revert_makes_one_commit_of_one_file_and_leaves_other_work_staged(boss, history, canary):
    (history.root / "cart.py").write_text("changed\n")
    git(history.root, "add", "cart.py")
    head = git(history.root, "rev-parse", "HEAD")

    page = revert(boss, canary, reason="We missed a bug")

    assert_lifted(history, canary)
    assert git(history.root, "rev-parse", "HEAD~") == head
    assert git(history.root, "show", "--name-only", "--format=") == ROUTING
    assert git(history.root, "diff", "--cached", "--name-only") == "cart.py"
    assert git(history.root, "rev-parse", "HEAD")[:7] in said(page)
    assert (canary.modification.reverted_by, canary.modification.revert_reason) == ("boss", "We missed a bug")
    assert not BlacklistEntry.objects.exists()


def test_revert_can_blacklist(boss, canary):
    revert(boss, canary, blacklist="on")

    assert BlacklistEntry.objects.get().pattern_key == "fd-style"


def test_revert_in_the_middle_of_a_merge_lifts_it_and_says_why_there_is_no_commit(boss, history, canary):
    git(history.root, "switch", "-qc", "other")
    git(history.root, "commit", "-qm", "Other", "--allow-empty")
    git(history.root, "switch", "-q", "main")
    git(history.root, "merge", "--no-ff", "--no-commit", "other")
    head = git(history.root, "rev-parse", "HEAD")

    page = revert(boss, canary)

    assert_lifted(history, canary)
    assert "No commit was made" in said(page) and "middle of a merge" in said(page)
    assert git(history.root, "rev-parse", "HEAD") == head


def test_revert_with_a_failing_hook_lifts_it_and_quotes_the_hook_as_text(boss, history, canary):
    hook = history.root / ".git" / "hooks" / "pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho '<b>lint failed</b>'\nexit 1\n")
    hook.chmod(0o755)

    page = revert(boss, canary)

    assert_lifted(history, canary)
    assert "No commit was made" in said(page) and "&lt;b&gt;lint failed" in page.text


def test_revert_without_a_checkout_says_so_before_and_after(boss, history, canary):
    shutil.rmtree(history.root)

    question = act(boss, LIST, "revert", canary)
    page = send(boss, question, canary.modification)

    assert "no checkout" in question.text and "override sync" in said(page)
    assert Canary.objects.get().status == "reverted"


def test_an_old_confirmation_page_does_not_revert_a_newer_override(boss, history, canary):
    old_page = act(boss, LIST, "revert", canary)
    revert(boss, canary)
    newer = history.exclude("fd-style")

    page = send(boss, old_page, canary.modification)

    assert f'<a href="/canaries/{newer.pk}/">Open the newer override</a>' in page.text
    assert Canary.objects.get(pk=newer.pk).status == "active"


def test_several_canaries_get_a_link_each(boss, history, canary):
    second = history.exclude("fd-safety")
    page = act(boss, LIST, "revert", canary, second)
    assert all(f'href="/canaries/{each.pk}/#revert"' in page.text for each in (canary, second))


def test_adding_an_override_leads_to_the_reviewers(boss, history):
    address = "/admin/canaries/modification/add/"
    assert boss.get(address).url == "/agents/"
    assert signed_in("clerk", "view_modification", "add_modification").get(address).status_code == 403


def test_a_pending_override_which_has_no_canary_is_reverted_from_the_overrides(boss, history):
    history.target().decide(Request(action="apply", agent="fd-style", confirmed=True))
    override = Modification.objects.get()

    send(boss, act(boss, "/admin/canaries/modification/", "revert", override), override)

    assert Modification.objects.get().status == "reverted"


def test_acknowledging_silences_the_alert_and_keeps_the_override(boss, history, alert):
    page = act(boss, LIST, "acknowledge", alert, index=0)

    alert.refresh_from_db()
    assert alert.acknowledged_by == "boss" and alert.modification.is_live
    assert "alert, acknowledged by boss" in page.text
    assert open_alerts(history.project.key) == []
    assert "no open alert" in said(act(boss, LIST, "acknowledge", alert))
    assert Decision.objects.filter(action="acknowledged", actor="boss").count() == 1


def test_an_alert_whose_override_was_replaced_was_acknowledged_by_nobody(boss, alert):
    supersede(alert.modification, "Replaced.")

    assert "alert, no longer open" in boss.get(LIST).text


def test_evaluating_closes_a_canary_whose_time_is_up(history, canary):
    history.clock.shift(15 * 86400)
    client = signed_in("operator", "change_canary")

    assert "expired unused" in said(act(client, LIST, "evaluate", canary, index=0))
    assert Canary.objects.get().status == "expired_unused"
    assert "only active" in said(act(client, LIST, "evaluate", canary))


def test_a_canarys_page_has_its_samples_and_the_buttons_that_apply(boss, alert):
    page = boss.get(f"{LIST}{alert.pk}/change/")

    assert [name for name, _ in page.context["buttons"]] == ["acknowledge", "revert"]
    assert alert.samples.count() == 2
    assert all(f"/{sample.session_id}/" in page.text for sample in alert.samples.all())


def test_a_button_leads_back_to_the_canarys_page(boss, alert):
    page = act(boss, LIST, "acknowledge", alert, from_page="yes")

    assert page.redirect_chain == [(f"{LIST}{alert.pk}/change/", 302)]
    assert [name for name, _ in page.context["buttons"]] == ["revert"]


@pytest.mark.parametrize(
    ("permissions", "allowed"),
    [
        ((), []),
        (("change_canary", "delete_canary", "change_modification"), []),
        (("acknowledge_canary",), ["acknowledge"]),
        (("revert_canary",), ["revert"]),
    ],
)
def test_each_action_needs_its_own_permission(alert, permissions, allowed):
    client = signed_in("member", "view_canary", "view_modification", *permissions)
    assert [name for name, _ in client.get(f"{LIST}{alert.pk}/change/").context["buttons"]] == allowed

    act(client, LIST, "acknowledge", alert)
    is_led_on = "#revert" in str(act(client, LIST, "revert", alert).redirect_chain)
    client.post(f"/overrides/{alert.modification_id}/revert/")
    assert is_led_on == ("revert" in allowed)

    alert.refresh_from_db()
    assert (bool(alert.acknowledged_at), alert.status == "reverted") == ("acknowledge" in allowed, "revert" in allowed)
