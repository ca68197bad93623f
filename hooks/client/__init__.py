"""Facts of Claude Code that hooks need: where a session runs, and its context window."""
