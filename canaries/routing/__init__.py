"""A checkout's routing file: reading, changing and committing it."""
