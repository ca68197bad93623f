"""What the status line shows, and how it looks."""
