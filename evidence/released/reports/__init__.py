"""Released names of `evidence.reports`."""
