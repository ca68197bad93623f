"""Facts of Claude Code that hooks need: its events, folders, transcripts' ends and context window."""
