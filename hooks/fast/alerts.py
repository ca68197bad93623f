"""What a session is told once: open alerts, the worker's troubles and news of the routing file. On the fast path."""

import os

from canaries.routing.routing_entries import Entry, UnreadableRouting, overrides_in_force, routing_path
from signals.base.checkout import checkout_of
from signals.base.fastjson import JsonObject, as_list, as_text
from signals.base.files import file_name, files_in, read_object, read_text, write_atomic, write_object
from signals.base.home import client_config_path, command_line, home_path
from signals.base.log import Attempt
from signals.base.notices import open_alerts, read_notices
from signals.base.session_state import state_path
from signals.base.text import printable

# The client cuts context of 10,000 characters down to a preview.
ALERTS_AT_ONCE = 4
REASON_LENGTH = 900
SLASH_REVERT = "commands/interverse/revert.md"
EVERY_PROJECT = "*"


def untold_alerts(payload: JsonObject) -> list[tuple[str, str]]:
    """Each as a text for the model and one for the user."""
    checkout = checkout_of(payload)
    alerts = {alert.get("canary_id"): alert for alert in open_alerts(checkout.project_key)}
    untold = _untold(_told_path(payload), list(alerts), ALERTS_AT_ONCE)
    return [_texts(alerts[canary], checkout.root) for canary in untold]


def untold_troubles(payload: JsonObject) -> list[str]:
    """For the user alone."""
    projects = (EVERY_PROJECT, checkout_of(payload).project_key) if os.path.isdir(home_path("troubles")) else ()
    troubles = [f"Interverse: {text}" for project in projects if (text := read_text(_trouble_path(project)))]
    return _untold(_told_path(payload), troubles) + routing_news(payload)


def routing_news(payload: JsonObject, used: Entry | None = None) -> list[str]:
    """For the user alone: that the routing file is broken, or holds guidance that they have never been shown.

    `used` is the entry that a run is about to get, which must not wait its turn behind the others.
    """
    checkout = checkout_of(payload)
    if not os.path.exists(os.path.join(checkout.root, routing_path())):
        return []
    try:
        entries = [used] if used else overrides_in_force(checkout.root, read_notices(checkout.project_key))
    except UnreadableRouting as error:
        broken = f"Interverse: no override holds in this checkout until its routing file is mended. {error}."
        return _untold(_told_path(payload), [printable(broken, 1000)])
    # Nobody sees what a session without a terminal is told.
    is_shown = not os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    texts = unseen_guidance(checkout.project_key, entries, is_shown=is_shown)
    return [f"Interverse: {routing_path()} adds this to the prompt of {text}" for text in texts]


def unseen_guidance(project: str, entries: list[Entry], *, is_shown: bool) -> list[str]:
    """Each as its agent and its text. What is shown now is remembered whole, so that no edit goes unseen."""
    guided = [entry for entry in entries if entry.change.get("text")]
    texts = [f"{printable(entry.text('agent'))}:\n{entry.change['text']}" for entry in guided]
    return _untold(home_path("guidance", file_name(project) + ".json"), texts, ALERTS_AT_ONCE, remember=is_shown)


def note_trouble(project: str, trouble: str) -> None:
    """For what only a person can mend. An outage passes by itself, and is not worth their attention."""
    write_atomic(_trouble_path(project), printable(trouble, 1000).encode())


def end_trouble(project: str | None) -> None:
    """Ends one project's trouble, or with None all. The folder goes with the last, so that hooks need not look."""
    try:
        for path in files_in("troubles") if project is None else [_trouble_path(project)]:
            os.unlink(path)
        os.rmdir(home_path("troubles"))
    except OSError:
        pass  # there was none, or another project still has one


def _trouble_path(project: str) -> str:
    return home_path("troubles", file_name(project))


def _told_path(payload: JsonObject) -> str:
    return state_path(as_text(payload.get("session_id")), ".alerts")


def _untold(path: str, items: list, at_once: int | None = None, *, remember: bool = True) -> list:
    told = as_list(read_object(path).get("told")) if items else []
    untold = [item for item in items if item not in told][:at_once]
    if untold and remember:
        with Attempt("Noting what was told"):  # better told twice than never
            write_object(path, {"told": (told + untold)[-200:]})
    return untold


def _texts(alert: JsonObject, root: str) -> tuple[str, str]:
    agent = printable(as_text(alert.get("agent")), 200)
    subject = printable(as_text(alert.get("subject")), 400) or f"the override of {agent}"
    acknowledge = f"`{command_line('override', 'acknowledge', agent)}`"
    if alert.get("kind") == "observed":
        choice = f"Interverse did not make this change, so it cannot revert it. To silence the alert: {acknowledge}."
    else:
        revert = f"`{command_line('override', 'revert', agent)}`"
        if os.path.exists(client_config_path(SLASH_REVERT)) or os.path.exists(f"{root}/.claude/{SLASH_REVERT}"):
            revert = f"/interverse:revert {agent} or {revert}"
        choice = f"To revert it: {revert}. To keep it: {acknowledge}."
    # A long reason is cut, and with it the sentence that gives the cause.
    doubt = ", though that cannot explain it" if alert.get("cause") == "elsewhere" else ""
    text = (
        f"Interverse canary alert: reviews may have got worse since {subject}{doubt}. "
        f"{printable(as_text(alert.get('reason')), REASON_LENGTH)} {choice}"
    )
    return f"{text} Mention this to the user. Do not revert or acknowledge it unless the user asks you to.", text
