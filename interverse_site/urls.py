from django.contrib import admin
from django.urls import path, re_path

from hooks.team.endpoint import endpoint
from interverse_site.health import health

urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/v1/<str:operation>", endpoint, name="api"),
    re_path(r"^health/?$", health, name="health"),
]
