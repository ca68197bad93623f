"""Opens the backend that holds a project."""

from hooks.api.backend import Backend, Unavailable, Unreachable

__all__ = ["Backend", "Unavailable", "Unreachable", "backend_for"]


def backend_for(project: str, server: str, actor: str = "", folder: str = "") -> Backend:
    """`folder` is a checkout of the project, if one is at hand."""
    if server:
        from hooks.team.remote import RemoteBackend

        return RemoteBackend(project, server, actor)
    from evidence.db.database import database_errors, prepare_database

    with database_errors(Unavailable):
        prepare_database()
        from hooks.api.local import local_backend

        return local_backend(project, actor, folder)
