"""What a command finds out before it starts: its project, where that project's data is, and who is asking."""

from __future__ import annotations

import getpass
import os

from canaries import git
from canaries.routing.routing_file import RoutingFile
from canaries.routing.survey import note_base_branch, survey
from evidence.db.database import has_database, prepare_database
from evidence.ingest.projects import key_of_project_named
from evidence.project_files import CONFIDENCE_FILE
from evidence.wire.fields import Record
from hooks.api.backend import Unavailable
from hooks.backends import backend_for
from hooks.team.enrolment import Enrolment
from signals.base.checkout import Checkout
from signals.base.home import CODE_ROOT, is_ci
from signals.base.notices import read_notices
from signals.base.refusal import Refusal

SURVEY_SECONDS = 2


def use_own_database(command: str) -> None:
    """For commands that work on this machine's database, which a team's laptop does not have."""
    if server := server_in_place_of_database(Enrolment.load()):
        raise Refusal(f"This machine reports to {server} and has no database of its own. Run `{command}` there.")
    prepare_database()


def current_user(folder: str = ".") -> str:
    try:
        return git.user_name(folder) or getpass.getuser()
    except (KeyError, OSError):
        return "the command line"


def survey_if_known(project: str, file: RoutingFile | None) -> list[Record]:
    """Records of the checkout's files, which may have been edited by hand. Empty for a folder that is no project."""
    if file and is_ci():  # its checkout is often of an unmerged change
        note_base_branch(file)
    if file is None or is_ci() or not _is_known(project, file):
        return []
    try:
        with file.locked(SURVEY_SECONDS):
            return survey(file)
    except OSError:
        return []  # whoever holds the lock reports the file


def is_nowhere(checkout: Checkout) -> bool:
    """Whether it is plainly no project: outside any repository, or Interverse's own clone, and never used."""
    is_unlikely = not checkout.git_folder or checkout.root == os.path.realpath(CODE_ROOT)
    return is_unlikely and not _is_known(checkout.project_key, RoutingFile(checkout.root))


def _is_known(project: str, file: RoutingFile) -> bool:
    return (
        bool(read_notices(project))
        or os.path.exists(file.path)
        or os.path.exists(os.path.join(file.root, CONFIDENCE_FILE))
    )


def server_in_place_of_database(enrolment: Enrolment) -> str:
    """The server of a machine that has no database of its own; empty on any other."""
    return "" if has_database() else next(iter(enrolment.servers()), "")


def project_named(name: str) -> tuple[str, str]:
    """Its key and its server. Each server is asked for its list, so that none hears the name of another's project."""
    enrolment = Enrolment.load()
    sources = enrolment.servers() + ([] if server_in_place_of_database(enrolment) else [""])
    projects: dict[str, Record] = {}
    outages = []
    for server in sources:
        try:
            listed = backend_for("", server).call("projects")["projects"]
        except Unavailable as error:
            outages.append(error)
        else:
            projects = {project["key"]: project | {"server": server} for project in listed} | projects
    try:
        key = key_of_project_named(name, projects.values())
    except Refusal as refusal:
        raise (outages[0] if outages else refusal) from None  # the project may be on the server that is away
    if enrolment.keeps_out(key):
        return key, ""
    return key, enrolment.server_of(key) or projects[key]["server"]
