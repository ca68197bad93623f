"""What a run was asked to do, and who that makes it. Pure, and on the fast path."""

from evidence.roles.assignment import CHECK, OTHER, REVIEW, Assignment, assign
from evidence.roles.naming import renamed, role_name, with_renames

__all__ = ["CHECK", "OTHER", "REVIEW", "Assignment", "assign", "renamed", "role_name", "with_renames"]
