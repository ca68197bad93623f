"""Opens the backend that holds a project."""

from hooks.api.backend import Backend, Unavailable


def backend_for(project: str, server: str, actor: str = "", folder: str = "") -> Backend:
    """`folder` is a checkout of the project, if one is at hand."""
    if server:
        from hooks.team.remote import RemoteBackend

        return RemoteBackend(project, server, actor, folder)
    from evidence.db.database import database_errors, prepare_database

    with database_errors(Unavailable):
        prepare_database()
        from canaries.notify.notices import publish_notices
        from evidence.ingest.projects import follow_new_origin
        from hooks.api.operations import LocalBackend

        if project and folder and (moved := follow_new_origin(folder)):
            publish_notices(moved)
    return LocalBackend(project, actor)
