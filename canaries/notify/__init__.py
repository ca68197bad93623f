"""Tells hooks, laptops and people what happened."""
