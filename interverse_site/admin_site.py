"""The stock admin, whose login the console shares."""

from django.contrib import admin
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest

from interverse_site.groups import VIEW


class InterverseAdminSite(admin.AdminSite):
    site_header = site_title = "Interverse"
    index_title = "Admin"
    enable_nav_sidebar = False  # the wide lists need its room
    login_form = AuthenticationForm  # the admin's own turns away everyone who is not staff

    def has_permission(self, request: HttpRequest) -> bool:
        return super().has_permission(request) or request.user.has_perm(VIEW)
