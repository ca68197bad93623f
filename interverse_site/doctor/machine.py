"""Whether events reach the hooks and go from there into storage; the home folder, the settings and the reader."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from django.db.models import Max

from evidence.confidence import is_about_damage, read_confidence
from evidence.costs import dollars
from evidence.models import Project, Session
from evidence.project_files import CONFIDENCE_FILE
from evidence.wire.fields import Record
from hooks.models import Token
from hooks.queue.database_choice import DATABASE_VARIABLES
from hooks.queue.spool import SET_ASIDE, SPOOL, parcel_files
from hooks.reading.asking import account, spent_today, today
from hooks.reading.consent import DOLLARS, READER_VARIABLES, consent, setup_of_worker
from hooks.reading.programs import find_program
from hooks.team.enrolment import Enrolment
from hooks.wiring.installer import BOTS_NOT_SEEN, NOT_SEEN, known_projects
from hooks.wiring.problems import wiring_problems
from interverse_site.doctor.results import ERROR, NOTE, OK, WARNING, Result, ago, run
from interverse_site.reading import name_of
from signals.base.checkout import Checkout
from signals.base.env_file import read_env_file
from signals.base.fastjson import as_text
from signals.base.files import files_in, list_folder, read_object, read_text
from signals.base.home import home_path, shell_quote
from signals.base.log import MAX_LOG_BYTES, log_path
from signals.base.refusal import Refusal
from signals.base.session_state import FAILED, read_state
from signals.base.text import counted
from signals.base.timestamps import DAY_SECONDS, parse_utc
from signals.companions.survey import has_companion, survey

QUIET_DAYS = 14
STUCK_SECONDS = 15 * 60
LOG_DAYS = 7
ERRORS_SHOWN = 3
LOW_DISK_BYTES = 100 * 10**6
ENV_FILE_SETTINGS = (
    *DATABASE_VARIABLES,
    *READER_VARIABLES,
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


def check_wiring(checkout: Checkout, *, has_data: bool) -> Iterator[Result]:
    if not (problems := wiring_problems(Path(checkout.root))):
        yield Result(OK, "Claude Code runs the hooks here.")
    for problem, remedy, kind in problems:
        if kind == "unwired" and has_data and Token.objects.exists():
            yield Result(NOTE, "No hooks are wired, which a team's server does not need.", f"To record here: {remedy}")
        elif kind == "unwired" and not checkout.git_folder and (wired := known_projects()):
            remedy = run("doctor", "--project", str(wired[0]))
            yield Result(NOTE, f"The hooks are wired in {counted(len(wired), 'project')} only.", remedy)
        else:
            yield Result(WARNING if kind == "minor" else ERROR, problem, remedy)


def check_last_event(checkout: Checkout, *, has_data: bool) -> Iterator[Result]:
    """Without a database to ask, the spool's folder shows when a hook last wrote to it."""
    last = max(_times([home_path(SPOOL)]), default=None)
    place = "on this machine"
    if has_data:
        project = Project.objects.known_as(checkout.project_key)
        stored = project.last_event_at if project else Project.objects.aggregate(last=Max("last_event_at"))["last"]
        last = stored.timestamp() if stored else None
        place = f"in {project or 'any project'}"
    remedy = "Start a new Claude Code session where the hooks are wired, and run doctor again."
    if last is None:
        yield Result(WARNING, f"No hook event has been seen {place}.", remedy)
    elif time.time() - last > QUIET_DAYS * DAY_SECONDS:
        yield Result(WARNING, f"The last hook event {place} came {ago(last)}.", remedy)
    else:
        yield Result(OK, f"The last hook event {place} came {ago(last)}.")


def check_unseen(checkout: Checkout, *, has_data: bool) -> Iterator[Result]:
    yield Result(NOTE, NOT_SEEN)
    project = Project.objects.known_as(checkout.project_key) if has_data else None
    if not (project and Session.objects.filter(project=project, source="pr").exists()):
        yield Result(NOTE, BOTS_NOT_SEEN, f"{run('import_pull_requests')} here, and then from cron.")


def check_backlog() -> Iterator[Result]:
    spooled, posted = _times(files_in(SPOOL)), _times(parcel_files())
    if (oldest := min(spooled + posted, default=None)) is not None:
        held = f"{counted(len(spooled), 'event')} in the spool and {counted(len(posted), 'file')} in the outbox"
        level = ERROR if time.time() - oldest > STUCK_SECONDS else WARNING
        remedy = f"{run('record_sample')}, which stores them or says why it cannot. Nothing is lost meanwhile."
        yield Result(level, f"Not stored yet: {held}. The oldest came {ago(oldest)}.", remedy)


def check_set_aside() -> Iterator[Result]:
    if paths := files_in(SET_ASIDE):
        why = as_text(read_object(max(paths, key=os.path.getmtime)).get("reason")) or "it could not be read"
        folder = home_path(SET_ASIDE)
        remedy = f"Look at them in {folder}, then delete them. Importing transcripts brings back any lost run."
        yield Result(WARNING, f"{counted(len(paths), 'file')} could not be stored. The latest: {why}", remedy)


def check_log() -> Iterator[Result]:
    counts, last_at = Counter[str](), {}
    for path in (f"{log_path()}.1", log_path()):
        for line in read_text(path, 64 * MAX_LOG_BYTES).splitlines():
            stamp, _, message = line.partition(" ERROR ")
            if (at := parse_utc(stamp)) and at >= time.time() - LOG_DAYS * DAY_SECONDS:
                counts[message] += 1
                last_at[message] = at
    remedy = f"Mend what it names. {log_path()} has {counted(counts.total(), 'error')} of the last {LOG_DAYS} days."
    for message in sorted(last_at, key=last_at.__getitem__, reverse=True)[:ERRORS_SHOWN]:
        yield Result(WARNING, f"{message} ({counted(counts[message], 'time')}, last {ago(last_at[message])})", remedy)


def _times(paths: Sequence[str]) -> list[float]:
    """When each file was last written. One that the worker has taken meanwhile is left out."""
    times = []
    for path in paths:
        with suppress(FileNotFoundError):
            times.append(os.path.getmtime(path))
    return times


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


def check_settings(checkout: Checkout) -> Iterator[Result]:
    for read, remedy in (
        (Enrolment.load, "Mend it in an editor. Events wait until then."),
        (known_projects, "Mend it, or delete it and run `install --project DIR` again in each project."),
    ):
        try:
            read()
        except Refusal as refusal:
            yield Result(ERROR, str(refusal), remedy)
    remedy = f"Edit {os.path.join(checkout.root, CONFIDENCE_FILE)}"
    for warning in read_confidence(checkout.root)[1]:
        yield Result(ERROR if is_about_damage(warning) else WARNING, warning, remedy)
    yield from _env_file_problems()


def _env_file_problems() -> Iterator[Result]:
    """No value is quoted, since it may be a secret."""
    path = home_path(".env")
    ignored: list[int] = []
    for name, value in read_env_file(ignored).items():
        if name not in ENV_FILE_SETTINGS:
            alike = get_close_matches(name, ENV_FILE_SETTINGS, 1, cutoff=0.88)
            remedy = f"Did you mean {alike[0]}?" if alike else "Remove it, or set it in the environment instead."
            yield Result(WARNING, f"{name} in {path} has no effect there.", remedy)
        elif os.environ.get(name, value) != value:
            yield Result(WARNING, f"{name} in {path} is overruled by this environment.", "Remove one of the two.")
    for number in ignored:
        yield Result(WARNING, f"Line {number} of {path} is ignored.", "Write it as NAME=value.")


def check_companions() -> Iterator[Result]:
    ecosystem = survey()
    recommended = {(edge["from"], edge["to"]) for edge in ecosystem["edges"] if edge["recommended"]}
    missing = []
    for node in ecosystem["nodes"]:
        is_recommended = any((plugin, node["name"]) in recommended for plugin in node["wanted_by"])
        if is_recommended and node["status"] == "missing" and not node["dismissed"]:
            missing.append(node["name"])
    if not has_companion(ecosystem["nodes"]):
        yield Result(OK, "None is installed, and Interverse needs none.")
    elif missing:
        yield Result(NOTE, f"Recommended, and not installed: {', '.join(missing)}.", run("companions", "list"))


def check_reading() -> Iterator[Result]:
    """Without calling a model."""
    state = read_state(account().path, account().defaults)
    if consent():
        yield _check_worker(state)
    else:
        yield Result(NOTE, "No model reads reviews by itself, so most fates are unknown.", run("read", "--on"))
    if state["problem"]:
        message = f"The last call, {ago(state['problem_at'])}, failed: {state['problem']}"
        yield Result(ERROR if consent() else WARNING, message, run("read"))
    failures = [name for name in list_folder(home_path("sessions")) if name.endswith(FAILED)]
    for why, count in Counter(read_object(home_path("sessions", name)).get("why") for name in failures).items():
        if why != state["problem"]:
            yield Result(WARNING, f"{counted(count, 'review')} could not be read: {why}", run("read"))


def _check_worker(state: Record) -> Result:
    setup = setup_of_worker()
    try:
        find_program(setup)
    except FileNotFoundError as error:
        return Result(ERROR, str(error), f"{run('read', '--on')} again afterwards.")
    spent = f"{dollars(spent_today(state))} of today's {dollars(setup.dollars_a_day)}"
    if state["full_on"] == today():
        return Result(WARNING, f"Reviews wait to be read: the worker has spent {spent}.", f"Raise {DOLLARS}, or wait.")
    return Result(OK, f"The worker has {name_of(setup)} read reviews, and has spent {spent}.")
