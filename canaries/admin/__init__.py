"""The admin of canaries, overrides and projects."""

from canaries.admin import canary, projects, tables

__all__ = ["canary", "projects", "tables"]
