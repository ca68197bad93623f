"""What the user is told about the ecosystem when a session starts. On the fast path."""

from __future__ import annotations

import os

from signals.companions.plugins import OWN_NAME, PROGRAMS, PROVIDED, installed_plugins, is_on_path, presence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from signals.companions.ecosystem import Pair

TAG = "[interverse]"
INTERCORE_DATABASE = ".clavain/intercore.db"


def session_greeting(session_id: str, now: float) -> list[str]:
    """The status line and the tips. Nothing, unless a companion is installed."""
    installed = installed_plugins()
    return _greeting(installed, session_id, now) if installed.keys() - PROVIDED else []


def _greeting(installed: dict[str, str], session_id: str, now: float) -> list[str]:
    from signals.base.files import read_object
    from signals.companions.ecosystem import GRAPH_PATH, benefits, other_manifests, recommendations

    graph, manifests = read_object(GRAPH_PATH), other_manifests(installed)
    members = [name for name in installed if name != OWN_NAME and (name in manifests or name in graph["plugins"])]
    if set(members) <= set(PROVIDED):
        return []
    missing = [pair for pair in recommendations(manifests) if presence(pair[1], installed) == "missing"]
    reasons = benefits(graph, manifests)
    return [_status(len(members)), *(_tip(*pair, reasons[pair]) for pair in _claim(missing, session_id, now))]


def _claim(missing: list[Pair], session_id: str, now: float) -> list[Pair]:
    from signals.base.log import log_warning
    from signals.companions.tips import claim_tips

    try:
        return claim_tips(missing, session_id, now)
    except OSError as error:  # a tip that cannot be counted would be shown for ever
        log_warning(f"No companion tips were shown, since their state could not be saved: {error}")
        return []


def _status(plugins: int) -> str:
    beads = "active" if is_on_path(PROGRAMS["beads"]) else "not-detected"
    return f"{TAG} beads={beads} | ic={_intercore()} | plugins={plugins}"


def _intercore() -> str:
    """Hooks start no programs, so the database that `ic init` makes stands for `ic`'s own answer."""
    if not is_on_path(PROGRAMS["intercore"]):
        return "not-detected"
    folder = os.path.abspath(os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    while not os.path.isfile(os.path.join(folder, INTERCORE_DATABASE)):
        if folder == os.path.dirname(folder):
            return "not-initialized"
        folder = os.path.dirname(folder)
    return "active"


def _tip(plugin: str, companion: str, benefit: str) -> str:
    reason = f": {benefit.rstrip('.')}" if benefit else ""
    action = f"Put {PROGRAMS[companion]} on your PATH" if companion in PROGRAMS else f"Run /plugin install {companion}"
    return f"{TAG} Tip: {plugin} works better with {companion}{reason}. {action}"
