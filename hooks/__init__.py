"""Between Claude Code and the database: hooks, transcripts, the spool and its worker, installation, team sync."""

import signals  # noqa: F401 -- it keeps released import paths working
