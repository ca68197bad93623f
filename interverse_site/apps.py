from django.apps import AppConfig, apps
from django.contrib.admin import apps as admin_apps
from django.db.models.signals import post_migrate


class SiteConfig(AppConfig):
    name = "interverse_site"

    def ready(self) -> None:
        from interverse_site.access import create_groups

        # `auth` is listed after our apps, so their permissions exist by its turn.
        post_migrate.connect(create_groups, sender=apps.get_app_config("auth"))


class AdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "interverse_site.access.InterverseAdminSite"
