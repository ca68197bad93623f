"""Released names of the judge."""
