"""What every package builds on: the home folder, safe file writes, JSON, text and the base of commands."""
