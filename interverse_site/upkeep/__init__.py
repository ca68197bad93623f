"""Backups, restores and pruning."""
