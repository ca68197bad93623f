"""The admin of users, which never lets the last administrator go."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import AdminPasswordChangeForm, UserChangeForm
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.http import HttpRequest

from hooks.models import Token

LAST_ONE = "Nobody would be left to manage users. Make another active user a superuser first."


def are_the_last_administrators(users: Iterable[User]) -> bool:
    """Whether no superuser could log in without them, where one can now."""
    active = User.objects.filter(is_active=True, is_superuser=True)
    able = set(active.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).values_list("pk", flat=True))
    return bool(able) and able <= {user.pk for user in users}


class UserForm(UserChangeForm):
    def clean(self) -> dict[str, Any]:
        stays = self.cleaned_data.get("is_active") and self.cleaned_data.get("is_superuser")
        if not stays and are_the_last_administrators([self.instance]):
            raise forms.ValidationError(f"{self.instance} is the last administrator. {LAST_ONE}")
        return self.cleaned_data


class PasswordForm(AdminPasswordChangeForm):
    def clean_usable_password(self) -> str:
        choice: str = self.cleaned_data["usable_password"]
        if choice == "false" and are_the_last_administrators([self.user]):
            raise forms.ValidationError(f"{self.user} is the last administrator. {LAST_ONE}")
        return choice


admin.site.unregister(User)


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin):
    form = UserForm
    change_password_form = PasswordForm
    list_display = ("username", "email", "is_active", "is_superuser", "last_login")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        deleted, counts, lacking, protected = super().get_deleted_objects(objs, request)
        if are_the_last_administrators(objs):
            protected = [*protected, f"The last administrator. {LAST_ONE}"]
        working = Token.objects.filter(owner__in=objs, revoked_at=None).order_by("name")
        deleted = [*deleted, *(f"Token: {token.name}, which is revoked for good" for token in working)]
        return deleted, counts, lacking, protected
