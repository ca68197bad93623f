"""The home folder, the settings and the companions."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from difflib import get_close_matches

from evidence.confidence import is_about_damage, read_confidence
from evidence.project_files import CONFIDENCE_FILE
from hooks.team.enrolment import Enrolment
from hooks.wiring.projects import known_projects
from interverse_site.doctor.results import ERROR, NOTE, OK, WARNING, Result, run
from signals.base.checkout import Checkout
from signals.base.env_file import ignored_lines, read_env_file
from signals.base.home import home_path, shell_quote
from signals.base.refusal import Refusal
from signals.companions.survey import has_companion, survey

LOW_DISK_BYTES = 100 * 10**6
ENV_FILE_SETTINGS = (
    "DATABASE_URL",
    "INTERVERSE_DATABASE_URL",
    "INTERVERSE_EMAIL_FROM",
    "INTERVERSE_EMAIL_URL",
    "INTERVERSE_NOTIFY_EMAILS",
    "INTERVERSE_NOTIFY_URLS",
    "INTERVERSE_REQUESTS_A_SECOND",
    "INTERVERSE_SECRET_KEY",
    "INTERVERSE_SERVER",
    "INTERVERSE_TOKEN",
    "INTERVERSE_URL",
)


def check_home() -> Iterator[Result]:
    home = home_path()
    if not os.path.lexists(home):
        yield Result(OK, f"{home} is created when it is first needed.")
    elif not os.path.isdir(home) or not os.access(home, os.R_OK | os.W_OK | os.X_OK):
        remedy = "Make it a folder of your own, or name another in INTERVERSE_HOME."
        yield Result(ERROR, f"{home} is not a folder that you can write to, so nothing is recorded.", remedy)
    elif (free := shutil.disk_usage(home).free) < LOW_DISK_BYTES:
        remedy = f"Make room. Old copies of the database are in {home_path('backups')}."
        yield Result(WARNING if free else ERROR, f"The disk of {home} has only {free // 10**6} MB free.", remedy)
    elif (mode := os.stat(home).st_mode & 0o777) & 0o077:
        message = f"{home} holds tokens and findings, and is open to other users (mode {mode:o})."
        yield Result(WARNING, message, f"Run chmod 700 {shell_quote(home)}")
    else:
        yield Result(OK, f"{home} is private.")


def check_settings(checkout: Checkout) -> list[Result]:
    found = []
    for read, remedy in (
        (Enrolment.load, "Mend it in an editor. Events wait until then."),
        (known_projects, "Mend it, or delete it and run `install --project DIR` again in each project."),
    ):
        try:
            read()
        except Refusal as refusal:
            found.append(Result(ERROR, str(refusal), remedy))
    remedy = f"Edit {os.path.join(checkout.root, CONFIDENCE_FILE)}"
    for warning in read_confidence(checkout.root)[1]:
        found.append(Result(ERROR if is_about_damage(warning) else WARNING, warning, remedy))
    return [*found, *_env_file_problems()] or [
        Result(OK, "Every settings file that exists can be read, and its values are valid.")
    ]


def check_companions() -> Iterator[Result]:
    ecosystem = survey()
    if not has_companion(ecosystem["nodes"]):
        yield Result(OK, "None is installed, and Interverse needs none.")
        return
    recommended = {(edge["from"], edge["to"]) for edge in ecosystem["edges"] if edge["recommended"]}
    missing = []
    for node in ecosystem["nodes"]:
        is_recommended = any((plugin, node["name"]) in recommended for plugin in node["wanted_by"])
        if is_recommended and node["status"] == "missing" and not node["dismissed"]:
            missing.append(node["name"])
    if missing:
        yield Result(NOTE, f"Recommended, and not installed: {', '.join(missing)}.", run("companions", "list"))
    else:
        yield Result(OK, "No recommended one is missing.")


def _env_file_problems() -> Iterator[Result]:
    """No value is quoted, since it may be a secret."""
    path, values = home_path(".env"), read_env_file()
    for name, value in values.items():
        if name not in ENV_FILE_SETTINGS:
            alike = get_close_matches(name, ENV_FILE_SETTINGS, 1, cutoff=0.88)
            remedy = f"Did you mean {alike[0]}?" if alike else "Remove it, or set it in the environment instead."
            yield Result(WARNING, f"{name} in {path} has no effect there.", remedy)
        elif os.environ.get(name, value) != value:
            yield Result(WARNING, f"{name} in {path} is overruled by this environment.", "Remove one of the two.")
    for number in ignored_lines():
        yield Result(WARNING, f"Line {number} of {path} is ignored.", "Write it as NAME=value.")
