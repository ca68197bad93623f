"""Checks the reader, without calling a model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from evidence.costs import dollars
from hooks.reading.asking import account, spent_today, today
from hooks.reading.consent import DOLLARS, consent, setup_of_worker
from hooks.reading.programs import find_program
from interverse_site.doctor.results import ERROR, NOTE, OK, WARNING, Result, ago, run
from interverse_site.reading import name_of
from signals.base.files import list_folder, read_object
from signals.base.home import home_path
from signals.base.session_state import FAILED, read_state
from signals.base.text import counted


def check_reading() -> Iterator[Result]:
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


def _check_worker(state: dict[str, Any]) -> Result:
    setup = setup_of_worker()
    try:
        find_program(setup)
    except FileNotFoundError as error:
        return Result(ERROR, str(error), f"{run('read', '--on')} again afterwards.")
    spent = f"{dollars(spent_today(state))} of today's {dollars(setup.dollars_a_day)}"
    if state["full_on"] == today():
        return Result(WARNING, f"Reviews wait to be read: the worker has spent {spent}.", f"Raise {DOLLARS}, or wait.")
    return Result(OK, f"The worker has {name_of(setup)} read reviews, and has spent {spent}.")
