"""What became of a session's findings, read from its transcripts. docs/fates.md gives the method."""

from hooks.fates.events import Check
from hooks.fates.following import follow_fates, session_fates

__all__ = ["Check", "follow_fates", "session_fates"]
