"""Imports bots' reviews of pull requests."""
