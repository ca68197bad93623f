"""Figures that follow from what is stored: uses, tallies, daily totals and scores."""
