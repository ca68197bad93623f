"""Between Claude Code and the database: hooks, transcripts, the spool and its worker, installation, team sync."""
