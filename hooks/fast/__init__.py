"""What `manage.py hook` does with an event, without Django."""
