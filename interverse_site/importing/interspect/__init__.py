"""Imports the database of the bash plugin interspect, of any age."""
