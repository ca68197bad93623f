"""Which database a session's events are for. On the fast path.

One worker serves all sessions, and has the environment of the one that woke it.
"""

from _collections_abc import Mapping

OUR_VARIABLE, SHARED_VARIABLE = "INTERVERSE_DATABASE_URL", "DATABASE_URL"
DATABASE_VARIABLES = (OUR_VARIABLE, SHARED_VARIABLE)  # the first that is set counts


def named_databases(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that choose a database, without passwords: those are not to be written down, and they change."""
    return {name: _without_password(env[name].strip()) for name in DATABASE_VARIABLES if name in env}


def chosen_database(env: Mapping[str, str], env_file: Mapping[str, str]) -> str:
    """Its URL without a password; empty for the embedded one."""
    return next(iter(named_databases({**env_file, **env}).values()), "")


def is_sessions_database(session: Mapping[str, str], env: Mapping[str, str], env_file: Mapping[str, str]) -> bool:
    """Whether a process with `env` uses the database of a session that had these `named_databases`.

    DATABASE_URL is often that of the application which the session works on. The remedy is to set our variable beside
    it, so a process that has done so takes that session's records.
    """
    if list(session) == [SHARED_VARIABLE] and session[SHARED_VARIABLE] == named_databases(env).get(SHARED_VARIABLE):
        return True
    return chosen_database(session, env_file) == chosen_database(env, env_file)


def _without_password(url: str) -> str:
    scheme, slashes, rest = url.partition("://")
    if scheme == "sqlite" or not url:
        return url
    if not slashes:
        return "?"  # no URL, so any part of it may be a password
    address, _, query = rest.partition("?")
    options = "&".join(option for option in query.split("&") if not option.partition("=")[0].endswith("password"))
    login, at, place = f"{address}?{options}".rstrip("?").rpartition("@")
    return f"{scheme.replace('postgresql', 'postgres')}://{login.partition(':')[0]}{at}{place}"
