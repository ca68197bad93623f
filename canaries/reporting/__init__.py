"""Reports as plain values, for pages, and for commands here or on a laptop."""
