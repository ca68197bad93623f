"""The Django project: settings, entry point, console pages and upkeep."""

SETTINGS_MODULE = "interverse_site.settings"
DEFAULT_PORT = 8000
