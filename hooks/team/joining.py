"""`install --server` and `install --no-server`: which of this laptop's projects report to the team."""

from __future__ import annotations

import os
import sys
from getpass import getpass

from hooks.team.client import check_server_url, request
from hooks.team.enrolment import EVERY_PROJECT, Enrolment, server_url
from signals.checkout import project_name
from signals.refusal import Refusal


def join_team(server: str, project: str | None) -> list[str]:
    """Checks the connection first, and changes nothing if it fails. Returns the lines to print."""
    enrolment, server = Enrolment.load(), server_url(server)
    check_server_url(server)
    token = _token(enrolment, server, project)
    answer = request(server, token, "projects", {"project": project or ""})
    projects = [project] if project else answer["token_projects"] or [EVERY_PROJECT]
    for key in projects:
        enrolment.enrol(key, server, token)
    enrolment.save()
    lines = [f"Connected to {server} with the token {answer['token']}."]
    if projects == [EVERY_PROJECT]:
        return [
            *lines,
            "Every project on this machine now reports to it. `install --project DIR --no-server` keeps one out.",
        ]
    return [*lines, f"Only these projects report to it: {', '.join(map(project_name, projects))}."]


def leave_team(project: str | None) -> list[str]:
    enrolment = Enrolment.load()
    enrolment.withdraw(project)
    enrolment.save()
    return [
        f"{project_name(project) if project else 'This machine'} is enrolled with no server, and uses its own database."
    ]


def _token(enrolment: Enrolment, server: str, project: str | None) -> str:
    """Never from an argument, which other users of the machine could read."""
    token = os.environ.get("INTERVERSE_TOKEN", "").strip()
    if not token and sys.stdin.isatty():
        token = getpass(f"Token for {server}: ").strip()
    if token := token or next(iter(enrolment.tokens(server, project or "")), ""):
        return token
    raise Refusal("There is no token. Set INTERVERSE_TOKEN to one made on the server with `token create NAME`.")
