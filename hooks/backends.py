"""Opens the backend that holds a project."""

from hooks.api.backend import Backend, Unavailable
from signals.base.checkout import find_checkout


def backend_for(project: str, server: str, actor: str = "", folder: str = "") -> Backend:
    """`folder` is a checkout of the project, if one is at hand."""
    if server:
        from hooks.team.remote import RemoteBackend

        return RemoteBackend(project, server, actor, _new_origin(project, folder))
    from evidence.db.database import database_errors, prepare_database

    with database_errors(Unavailable):
        prepare_database()
        from canaries.notify.notices import publish_notices
        from evidence.ingest.projects import follow_new_origin
        from hooks.api.operations import LocalBackend

        if project and folder and (moved := follow_new_origin(folder)):
            publish_notices(moved)
    return LocalBackend(project, actor)


def _new_origin(project: str, folder: str) -> str:
    """The key that the checkout's origin gives, if it is the project's checkout and that is another key."""
    if not (project and folder):
        return ""
    checkout = find_checkout(folder)
    origin = checkout.origin_key
    return origin if origin != project and checkout.project_key == project else ""
