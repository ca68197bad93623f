"""Overrides of each kind, roles, and what is said before a commit."""

import json

import pytest

from canaries.models import Canary, Checkout, Modification, Proposal
from evidence.models import Run
from tests.support.console import finding, store_review, visit
from tests.support.sandbox import git

NAG = finding("Missing docstring on a private helper", 3)


@pytest.fixture
def page(history, reviewer):
    store_review(history, {"fd-style": [NAG], "fd-peer": []}, fates={NAG["title"]: ("dismissed", "tool")})
    return visit(reviewer, "agent", history.project.pk, "fd-style")


def adjustment(history):
    [entry] = history.file.read()["adjustments"]
    return entry


def head(history):
    return git(history.root, "rev-parse", "HEAD")


def test_a_cheaper_model_is_previewed_applied_and_reverted(history, page):
    page = page.follow("Other model")
    assert "Saved $" in page.text and "against $1.50" in page.text and "Extra cost" in page.follow("Opus").text
    canary = page.press("Apply")
    assert adjustment(history)["model"] == "haiku" and Canary.objects.get().kind == "model"
    assert "Watches the move of fd-style to haiku" in canary.text and "Moved fd-style to haiku by rita" in canary.text
    assert "On haiku" in visit(page.client, "agents").text
    canary.press("Revert")
    assert not history.file.read().get("adjustments")


def test_a_model_that_the_client_would_not_take_is_refused(history, page):
    assert "would fail every call" in page.follow("Other model").press("Apply", model="gpt").text
    assert not Modification.objects.exists()


def test_guidance_from_findings_is_a_draft_and_only_the_edited_text_is_applied(history, page):
    page = page.follow("Guidance")
    assert "The team has dismissed" not in page.text
    draft = page.press("Draft from its dismissed findings")
    assert f'- "{NAG["title"]}"' in draft.text and not Modification.objects.exists()
    canary = draft.press("Apply", text="Skip docstrings.\r\nThank you.", findings_index="on")
    assert (adjustment(history)["text"], adjustment(history)["findings_index"]) == (
        "Skip docstrings.\nThank you.",
        True,
    )
    assert "Added to its prompt:Skip docstrings." in canary.text


def test_guidance_that_is_refused_is_not_lost(page):
    answer = page.follow("Guidance").press("Apply", text="Long. " * 400)
    assert "the limit is 2,000" in answer.text and "Long. " * 400 in answer.response.text


@pytest.mark.parametrize(
    ("kind", "change", "sent", "title"),
    [
        ("model", {"model": "opus"}, {}, "Move fd-style to opus"),
        ("guidance", {"text": "Draft.", "findings_index": False}, {"text": "Edited."}, "Add guidance for fd-style"),
    ],
)
def test_a_proposal_of_each_kind_is_approved_as_the_person_left_it(history, page, kind, change, sent, title):
    own = {"project": history.project, "agent": "fd-style", "name": "fd-style", "road": "person"}
    Proposal.objects.create(kind=kind, change=change, **own)
    proposal = visit(page.client, "dashboard").follow("Open proposal for fd-style")
    assert f"{title}?" in proposal.text
    proposal.press("Approve", **sent)
    assert Modification.objects.get().change == change | sent and Proposal.objects.get().status == "approved"


def test_a_branch_that_changed_since_the_page_named_it_is_said_before_the_commit(history, page):
    before = head(history)
    git(history.root, "switch", "-qc", "experiment")
    again = page.press("Exclude")
    assert "The page named the branch main, but the checkout is now on experiment" in again.text
    assert head(history) == before and not Modification.objects.exists()
    assert "on experiment as" in again.press("Exclude").text


def detach(history):
    git(history.root, "switch", "-q", "--detach")


def edit_by_hand(history):
    path = history.root / history.file.relative
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"version": 1, "overrides": [], "mine": True}))


@pytest.mark.parametrize(("upset", "words"), [(detach, "HEAD is detached"), (edit_by_hand, "edit of your own")])
def test_a_caution_is_shown_before_the_commit_also_if_it_arose_later(history, page, upset, words):
    before = head(history)
    upset(history)
    again = page.press("Exclude")
    assert again.text.count(words) == 2 and head(history) == before and not Modification.objects.exists()
    again.press("Exclude")
    assert head(history) != before


def test_a_refused_commit_stays_on_the_dashboard_until_a_retry_succeeds(history, page):
    merging = history.root / ".git" / "MERGE_HEAD"
    merging.write_text(head(history))
    page.press("Exclude")
    dashboard = visit(page.client, "dashboard").press("Retry the commit")
    assert "No commit was made" in dashboard.text and "Retry the commit" in dashboard.buttons
    merging.unlink()
    for _click in range(2):
        text = dashboard.press("Retry the commit").text
        assert "Committed" in text and "All clear" in text and not git(history.root, "status", "--porcelain")


def test_a_role_is_renamed_and_then_joined_to_another(history, reviewer):
    store_review(history, {"role:dry": [NAG], "role:reuse": [], "fd-peer": []}, subagent_type="general-purpose")
    assert "Rename" not in visit(reviewer, "agent", history.project.pk, "fd-peer").buttons
    renamed = visit(reviewer, "agent", history.project.pk, "role:dry").press("Rename", name="duplication")
    assert renamed.context["name"] == "role:duplication" and renamed.context["other_roles"] == ["role:reuse"]
    joined = renamed.press("Rename", name="role:reuse")
    assert joined.context["quality"]["runs"] == Run.objects.filter(agent="role:reuse").count() == 2


def test_no_retry_is_offered_for_a_commit_that_was_refused_on_another_machine(history, page):
    (history.root / ".git" / "MERGE_HEAD").write_text(head(history))
    page.press("Exclude")
    Checkout.objects.update(machine="laptop")
    (history.root / ".git" / "MERGE_HEAD").unlink()
    git(history.root, "add", "--all")
    git(history.root, "commit", "-qm", "By hand")
    history.look()
    dashboard = visit(page.client, "dashboard")
    assert "No commit was made in laptop:" in dashboard.text and not dashboard.buttons
