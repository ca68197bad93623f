import pytest

from canaries.models import Modification
from tests.support.admin import confirm, said, signed_in
from tests.support.console import finding, member, store_review

ADD = "/admin/canaries/modification/add/"


@pytest.fixture
def asked(history):
    nag = finding("Missing docstring on a private helper", 3)
    store_review(history, {"fd-style": [nag], "fd-peer": []}, fates={nag["title"]: ("dismissed", "words")})
    return {"project": history.project.pk, "agent": "fd-style", "kind": "model", "model": "haiku"}


def test_an_override_is_previewed_before_it_is_applied(boss, history, asked):
    preview = boss.post(ADD, asked | {"apply": "Apply"})
    assert "against $1.50" in preview.text and "on branch <code>main</code>" in preview.text
    assert not Modification.objects.exists()
    assert "Moved fd-style to haiku" in said(confirm(boss, preview, **asked, apply="Apply"))
    assert history.file.read()["adjustments"][0]["model"] == "haiku"


def test_a_form_that_was_edited_after_its_preview_is_previewed_again(boss, asked):
    again = confirm(boss, boss.post(ADD, asked), **asked | {"model": "opus", "apply": "Apply"})
    assert "Move fd-style to opus" in again.text and not Modification.objects.exists()


def test_guidance_from_findings_only_fills_the_form(boss, asked):
    page = boss.post(ADD, asked | {"draft": "Draft"})
    assert "Missing docstring" in page.context["form"]["text"].value() and not Modification.objects.exists()


def test_guidance_that_says_nothing_is_refused(boss, asked):
    assert "The guidance has no text" in boss.post(ADD, asked | {"kind": "guidance"}).text


def test_it_takes_the_permission_to_apply_overrides(history):
    assert member("rita", "reviewer").get(ADD).status_code == 200
    assert signed_in("clerk", "view_modification", "add_modification").get(ADD).status_code == 403
