"""The admin of canaries, overrides and projects."""

from canaries.admin import blacklist, canary, projects, tables

__all__ = ["blacklist", "canary", "projects", "tables"]
