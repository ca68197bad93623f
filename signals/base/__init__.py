"""What every package builds on: the home folder, safe file writes, JSON and text."""
