"""Tells the model and the user of each open alert, once per session. On the fast path."""

from __future__ import annotations

import os

from hooks.client.place import checkout_of
from signals.base.fastjson import as_list, as_text
from signals.base.files import read_object, write_object
from signals.base.home import client_config_path, command_line
from signals.base.notices import open_alerts
from signals.base.session_state import state_path
from signals.base.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The client cuts context of 10,000 characters down to a preview.
ALERTS_AT_ONCE = 4
REASON_LENGTH = 900
SLASH_REVERT = "commands/interverse/revert.md"


def untold_alerts(payload: dict[str, Any]) -> list[tuple[str, str]]:
    """Each as a text for the model and one for the user."""
    checkout = checkout_of(payload)
    if not (alerts := open_alerts(checkout.project_key)):
        return []
    path = state_path(payload["session_id"], ".alerts")
    told = as_list(read_object(path).get("told"))
    if untold := [alert for alert in alerts if alert.get("canary_id") not in told][:ALERTS_AT_ONCE]:
        try:
            write_object(path, {"told": told + [alert.get("canary_id") for alert in untold]})
        except OSError:
            pass  # better told twice than never
    return [_texts(alert, checkout.root) for alert in untold]


def _texts(alert: dict[str, Any], root: str) -> tuple[str, str]:
    agent = printable(as_text(alert.get("agent")), 200)
    subject = printable(as_text(alert.get("subject")), 400) or f"the exclusion of {agent}"
    acknowledge = f"`{command_line('override', 'acknowledge', agent)}`"
    if alert.get("kind") == "observed":
        choice = f"Interverse did not make this change, so it cannot revert it. To silence the alert: {acknowledge}."
    else:
        choice = f"To revert it: {_revert(agent, root)}. To keep it: {acknowledge}."
    # A long reason is cut, and with it the sentence that gives the cause.
    doubt = ", though that cannot explain it" if alert.get("cause") == "elsewhere" else ""
    text = (
        f"Interverse canary alert: reviews may have got worse since {subject}{doubt}. "
        f"{printable(as_text(alert.get('reason')), REASON_LENGTH)} {choice}"
    )
    return f"{text} Mention this to the user. Do not revert or acknowledge it unless the user asks you to.", text


def _revert(agent: str, root: str) -> str:
    command = f"`{command_line('override', 'revert', agent)}`"
    if os.path.exists(client_config_path(SLASH_REVERT)) or os.path.exists(os.path.join(root, ".claude", SLASH_REVERT)):
        return f"/interverse:revert {agent} or {command}"
    return command
