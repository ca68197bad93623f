import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from tests.support.admin import act, signed_in

AS_BEFORE = {"username": "boss", "date_joined_0": "2026-01-01", "date_joined_1": "09:00:00"}


@pytest.fixture
def boss(db):
    client = signed_in("boss")
    user = User.objects.get()
    user.set_password("a long enough phrase")
    user.save()
    client.force_login(user)
    return client


def url(page):
    return reverse(f"admin:auth_user_{page}", args=[User.objects.get(username="boss").pk])


def can_administer():
    users = User.objects.filter(is_active=True, is_superuser=True)
    return [user.username for user in users if user.has_usable_password()]


WAYS_OUT = [
    lambda client: client.post(url("change"), AS_BEFORE | {"is_superuser": "on"}),
    lambda client: client.post(url("change"), AS_BEFORE | {"is_active": "on"}),
    lambda client: client.post(url("delete"), {"post": "yes"}),
    lambda client: client.post(url("password_change"), {"usable_password": "false", "unset-password": "1"}),
    lambda client: act(client, "/admin/auth/user/", "delete_selected", User.objects.get(username="boss"), post="yes"),
]


@pytest.mark.parametrize("leave", WAYS_OUT)
def test_the_last_administrator_stays_until_there_is_another(boss, leave):
    User.objects.create_superuser("gone", password="x", is_active=False)
    assert "last administrator" in leave(boss).text and can_administer() == ["boss"]
    User.objects.create_superuser("heir", password="x")
    leave(boss)
    assert can_administer() == ["heir"]


def test_all_administrators_cannot_be_deleted_together(boss):
    User.objects.create_superuser("heir", password="x")
    page = act(boss, "/admin/auth/user/", "delete_selected", *User.objects.all(), post="yes")
    assert "last administrator" in page.text and User.objects.count() == 2
