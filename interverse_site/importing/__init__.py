"""Brings history in: the client's transcripts, and the bash plugin's database."""
