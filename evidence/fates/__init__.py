"""What became of a session's findings, as far as can be told without a model. docs/fates.md gives the method."""

from evidence.fates.session import Check, session_fates

__all__ = ["Check", "session_fates"]
