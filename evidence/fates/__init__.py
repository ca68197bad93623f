"""What became of a session's findings, read from its transcripts. docs/fates.md gives the method."""

from evidence.fates.events import Check
from evidence.fates.following import follow_fates, session_fates

__all__ = ["Check", "follow_fates", "session_fates"]
