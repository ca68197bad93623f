"""Where events and records wait on disk."""
