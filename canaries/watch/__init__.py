"""A canary from its baseline to its outcome."""
