"""What a session id may look like. On the fast path."""

MAX_SESSION_ID_LENGTH = 128
SESSION_ID_RULE = f"1 to {MAX_SESSION_ID_LENGTH} letters, digits and . _ : - with a letter or digit first"
_ALLOWED = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._:-"

# What the bash plugin wrote when it had no id. Rows under these names are kept, but make no use.
NO_SESSION = frozenset({"unknown", "sweep"})


def is_session_id(value: object) -> bool:
    return (
        isinstance(value, str)
        and len(value) <= MAX_SESSION_ID_LENGTH
        and value[:1].isalnum()
        and not value.strip(_ALLOWED)
    )
