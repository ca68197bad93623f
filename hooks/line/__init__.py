"""`manage.py statusline`, and the user's own line that it wraps."""
