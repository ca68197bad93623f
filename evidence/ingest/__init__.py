"""Stores records as sessions, runs, verdicts and findings."""
