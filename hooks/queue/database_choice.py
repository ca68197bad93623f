"""One worker serves all sessions, and has the environment of the one that woke it. On the fast path."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

DATABASE_VARIABLES = ("INTERVERSE_DATABASE_URL", "DATABASE_URL")  # the first that is set counts


def database_url(env: Mapping[str, str]) -> str:
    """Empty for the embedded database."""
    return next((env[name].strip() for name in DATABASE_VARIABLES if name in env), "")


def is_machines_database(env: Mapping[str, str], env_file: Mapping[str, str]) -> bool:
    """If not, it may be that of the application which one session works on, and is no place for others' records."""
    return database_url({**env_file, **env}) == database_url(env_file)
