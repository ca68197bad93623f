"""The admin of the evidence, and what the other apps' admins build on. Projects are in `canaries.admin`."""

from evidence.admin import tables

__all__ = ["tables"]
