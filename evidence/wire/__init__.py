"""The records that carry evidence from a laptop to the database, and their checks."""
