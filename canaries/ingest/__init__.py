"""Stores batches of records, and squares overrides with what checkouts hold."""
