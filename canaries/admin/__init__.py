"""The admin of canaries, overrides and projects."""

from canaries.admin import projects, tables

__all__ = ["projects", "tables"]
