"""What the commands share: finding their project, and wording their reports."""
