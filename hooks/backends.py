"""Opens the backend that holds a project."""

from hooks.api.backend import Backend, Unavailable
from signals.base.checkout import find_checkout


def backend_for(project: str, server: str, actor: str = "", folder: str = "") -> Backend:
    """`folder` is a checkout of the project, if one is at hand."""
    if server:
        from hooks.team.remote import RemoteBackend

        return RemoteBackend(project, server, actor, folder)
    from evidence.db.database import database_errors, prepare_database

    with database_errors(Unavailable):
        prepare_database()
        from canaries.notify.notices import publish_notices
        from evidence.ingest.projects import follow_origin
        from hooks.api.operations import LocalBackend

        checkout = find_checkout(folder) if project and folder else None
        if checkout and (moved := follow_origin(checkout.project_key, checkout.origin_key)):
            publish_notices(moved)
    return LocalBackend(project, actor)
