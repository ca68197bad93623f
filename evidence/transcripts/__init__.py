"""Reads the client's transcripts whole, for the worker and for `import_transcripts`."""
