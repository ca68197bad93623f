"""The Django project: settings, entry point, console pages and upkeep."""

import signals  # noqa: F401 -- it keeps released import paths working

SETTINGS_MODULE = "interverse_site.settings"
