"""The database itself: creating, upgrading, copying and writing in bulk."""
