"""The status and the tips that open a session. The bash SDK shares the tips' state files. On the fast path."""

import os

from signals.base.fastjson import JsonObject, as_dict, as_number
from signals.base.files import Lock, file_name, make_folder, read_object, write_object
from signals.base.log import log_warning
from signals.companions.ecosystem import (
    GRAPH_PATH,
    OWN_NAME,
    PROGRAMS,
    PROVIDED,
    Pair,
    benefits,
    installed_plugins,
    is_on_path,
    other_manifests,
    presence,
    recommendations,
)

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
    graph, manifests = read_object(GRAPH_PATH), other_manifests(installed)
    members = [name for name in installed if name != OWN_NAME and (name in manifests or name in graph["plugins"])]
    if set(members) <= set(PROVIDED):
        return []
    missing = [pair for pair in recommendations(manifests) if presence(pair[1], installed) == "missing"]
    try:
        tips = claim_tips(missing, session_id, now)
    except OSError as error:  # a tip that cannot be counted would be shown for ever
        log_warning(f"No companion tips were shown, since their state could not be saved: {error}")
        tips = []
    beads, reasons = "active" if is_on_path(PROGRAMS["beads"]) else "not-detected", benefits(graph, manifests)
    status = f"{TAG} beads={beads} | ic={_intercore()} | plugins={len(members)}"
    return [status, *(_tip(*pair, reasons[pair]) for pair in tips)]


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


def claim_tips(candidates: list[Pair], session_id: str, now: float) -> list[Pair]:
    """The candidates to show now, which are recorded as shown. Parallel callers never get the same one."""
    if {companion for _plugin, companion in candidates} <= dismissed_companions():
        return []
    session = file_name(session_id or "unknown")
    with _lock():
        count = _whole(read_object(_count_path(session)).get("count"))
        spent = dismissed_companions() | _shown(candidates, session)
        first: dict[str, Pair] = {}
        for pair in candidates:  # one tip per companion, however many plugins recommend it
            if pair[1] not in spent:
                first.setdefault(pair[1], pair)
        chosen = list(first.values())[: max(TIPS_PER_SESSION - count, 0)]
        if chosen:
            _forget_sessions_before(now - SESSION_KEPT_SECONDS)
            _record(chosen, session, count)
    return chosen


def dismissed_companions() -> set[str]:
    """Showings add up across plugins: to the user it is one tip."""
    showings: dict[str, int] = {}
    for key, entry in _state().items():
        count = SHOWINGS if as_dict(entry).get("dismissed") is True else _ignores(entry)
        showings[_companion(key)] = showings.get(_companion(key), 0) + count
    return {companion for companion, count in showings.items() if count >= SHOWINGS}


def dismiss(companions: list[str]) -> None:
    with _lock():
        state = _state()
        for key in {*state, *(f"{ANY_PLUGIN}:{companion}" for companion in companions)}:
            if _companion(key) in companions:
                state[key] = {"ignores": _ignores(state.get(key)), "dismissed": True}
        write_object(_path(STATE_FILE), state)


def restore(companions: list[str]) -> None:
    with _lock():
        write_object(_path(STATE_FILE), {k: entry for k, entry in _state().items() if _companion(k) not in companions})


def _shown(candidates: list[Pair], session: str) -> set[str]:
    names = set(os.listdir(_path()))
    return {name for plugin, name in candidates if {_marker(session, p, name) for p in (plugin, ANY_PLUGIN)} & names}


def _record(chosen: list[Pair], session: str, count: int) -> None:
    state = _state()
    for plugin, companion in chosen:
        ignores = _ignores(state.get(f"{plugin}:{companion}")) + 1
        state[f"{plugin}:{companion}"] = {"ignores": ignores, "dismissed": ignores >= SHOWINGS}
        make_folder(_path(_marker(session, plugin, companion)))
    write_object(_count_path(session), {"count": count + len(chosen)})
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


def _companion(key: str) -> str:
    return key.rpartition(":")[2]


def _ignores(entry: object) -> int:
    return _whole(as_dict(entry).get("ignores"))


def _whole(value: object) -> int:
    return max(int(as_number(value) or 0), 0)


def _marker(session: str, plugin: str, companion: str) -> str:
    return f"{MARKER_PREFIX}{session}-{plugin}-{companion}"


def _count_path(session: str) -> str:
    return _path(f"{COUNT_PREFIX}{session}.json")


def _path(*names: str) -> str:
    # Not XDG_CONFIG_HOME, which the bash SDK ignores.
    return os.path.join(os.path.expanduser("~/.config/interverse"), *names)
