"""What a run was asked to do, and who that makes it. Pure, and on the fast path."""

from evidence.roles.assignment import Assignment, assign
from evidence.roles.jobs import CHECK, OTHER, REVIEW
from evidence.roles.setting import renamed, role_name, with_renames

__all__ = ["CHECK", "OTHER", "REVIEW", "Assignment", "assign", "renamed", "role_name", "with_renames"]
