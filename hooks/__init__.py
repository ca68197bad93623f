"""All that knows Claude Code: hooks, transcripts, the spool and its worker, installation, team sync."""
