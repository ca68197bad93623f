"""Names of `hooks.transcripts` that were released, and that the product no longer uses."""
