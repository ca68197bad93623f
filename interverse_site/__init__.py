"""The Django project: settings, entry point, console pages and upkeep."""
