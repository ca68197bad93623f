"""The released way to ask whether a process uses the database that the machine's `.env` names."""

from collections.abc import Mapping

from hooks.queue.database_choice import DATABASE_VARIABLES, database_url, is_sessions_database

__all__ = ["DATABASE_VARIABLES", "database_url", "is_machines_database"]


def is_machines_database(env: Mapping[str, str], env_file: Mapping[str, str]) -> bool:
    return is_sessions_database({}, env, env_file)
