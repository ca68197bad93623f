"""The status and the tips that open a session. The bash SDK shares the tips' state files. On the fast path."""

import os

from signals.base.fastjson import JsonObject, as_dict, as_number
from signals.base.files import Lock, file_name, make_folder, read_object, write_object
from signals.base.log import log_warning
from signals.companions.ecosystem import OWN_NAME, PROGRAMS, PROVIDED, Ecosystem, installed_plugins, is_on_path

TAG = "[interverse]"
INTERCORE_DATABASE = ".clavain/intercore.db"
TIPS_PER_SESSION = 2
SHOWINGS = 3
SESSION_KEPT_SECONDS = 30 * 86400
LOCK_SECONDS = 2
STATE_FILE = "nudge-state.json"
COUNT_PREFIX = "nudge-session-"
MARKER_PREFIX = ".nudge-"
ANY_PLUGIN = "unknown"  # the bash hooks never say which plugin gives a tip


def session_greeting(session_id: str, now: float) -> list[str]:
    """The status line and the tips. Nothing, unless a companion is installed."""
    installed = installed_plugins()
    if installed.keys() <= set(PROVIDED):
        return []
    ecosystem = Ecosystem(installed, own_manifest={})
    members = (installed.keys() & ecosystem.descriptions.keys()) - {OWN_NAME}
    if members <= set(PROVIDED):
        return []
    missing = [edge for edge in ecosystem.edges if edge["recommended"] and ecosystem.status(edge["to"]) == "missing"]
    try:
        tips = _claim_tips(missing, file_name(session_id or "unknown"), now)
    except OSError as error:  # a tip that cannot be counted would be shown for ever
        log_warning(f"No companion tips were shown, since their state could not be saved: {error}")
        tips = []
    beads = "active" if is_on_path(PROGRAMS["beads"]) else "not-detected"
    return [f"{TAG} beads={beads} | ic={_intercore()} | plugins={len(members)}", *tips]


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


def _claim_tips(edges: list[JsonObject], session: str, now: float) -> list[str]:
    """Those to show now, which are recorded as shown. Parallel callers never get the same one."""
    if {edge["to"] for edge in edges} <= dismissed_companions():
        return []
    count_path, marker = _path(f"{COUNT_PREFIX}{session}.json"), _path(f"{MARKER_PREFIX}{session}")
    benefits = {(edge["from"], edge["to"]): edge["benefit"] for edge in edges}
    tips: list[str] = []
    with _lock():
        state, count, spent = _state(), _whole(read_object(count_path), "count"), dismissed_companions()
        for plugin, companion in benefits:  # a marker says that this session has had the tip
            if os.path.exists(f"{marker}-{plugin}-{companion}") or os.path.exists(f"{marker}-{ANY_PLUGIN}-{companion}"):
                spent.add(companion)
        for (plugin, companion), benefit in benefits.items():
            if companion not in spent and count + len(tips) < TIPS_PER_SESSION:
                spent.add(companion)  # one tip per companion, however many plugins recommend it
                ignores = _whole(state.get(f"{plugin}:{companion}"), "ignores") + 1
                state[f"{plugin}:{companion}"] = {"ignores": ignores, "dismissed": ignores >= SHOWINGS}
                make_folder(f"{marker}-{plugin}-{companion}")
                tips.append(_tip(plugin, companion, benefit))
        if tips:
            write_object(count_path, {"count": count + len(tips)})
            write_object(_path(STATE_FILE), state)
            _forget_sessions_before(now - SESSION_KEPT_SECONDS)
    return tips


def _tip(plugin: str, companion: str, benefit: str) -> str:
    reason = f": {benefit.rstrip('.')}" if benefit else ""
    action = f"Put {PROGRAMS[companion]} on your PATH" if companion in PROGRAMS else f"Run /plugin install {companion}"
    return f"{TAG} Tip: {plugin} works better with {companion}{reason}. {action}"


def dismissed_companions() -> set[str]:
    """Showings add up across plugins: to the user it is one tip."""
    showings: dict[str, int] = {}
    for key, entry in _state().items():
        companion = key.rpartition(":")[2]
        count = SHOWINGS if as_dict(entry).get("dismissed") is True else _whole(entry, "ignores")
        showings[companion] = showings.get(companion, 0) + count
    return {companion for companion, count in showings.items() if count >= SHOWINGS}


def dismiss(companions: list[str], *, undo: bool) -> None:
    with _lock():
        state = _state()
        keys = [key for key in state if key.rpartition(":")[2] in companions]
        for key in keys + [f"{ANY_PLUGIN}:{companion}" for companion in companions]:
            ignores = _whole(state.pop(key, None), "ignores")
            if not undo:
                state[key] = {"ignores": ignores, "dismissed": True}
        write_object(_path(STATE_FILE), state)


def _forget_sessions_before(oldest: float) -> None:
    for name in os.listdir(_path()):
        try:
            if name.startswith((COUNT_PREFIX, MARKER_PREFIX)) and os.path.getmtime(_path(name)) < oldest:
                (os.unlink if name.startswith(COUNT_PREFIX) else os.rmdir)(_path(name))
        except OSError:
            continue


def _lock() -> Lock:
    make_folder(_path())
    return Lock(_path(), LOCK_SECONDS)


def _state() -> JsonObject:
    return read_object(_path(STATE_FILE))


def _whole(entry: object, name: str) -> int:
    return max(int(as_number(as_dict(entry).get(name)) or 0), 0)


def _path(*names: str) -> str:
    # Not XDG_CONFIG_HOME, which the bash SDK ignores.
    return os.path.join(os.path.expanduser("~/.config/interverse"), *names)
