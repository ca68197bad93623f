"""`manage.py statusline`: prints the status line, after the user's own if there is one. On the fast path."""

import os
import sys
import time
from _thread import start_new_thread  # `threading` is slow to import

from evidence.transcripts.tail import last_skill, parse_entry
from hooks.fast.context import compaction_point, model_size, reported_tokens, save_figures, status_figures
from signals.base.checkout import find_checkout
from signals.base.fastjson import JsonObject, as_dict, as_number, as_text, loads
from signals.base.files import read_bytes, read_text
from signals.base.home import client_config_path
from signals.base.log import Attempt
from signals.base.notices import open_alerts
from signals.base.text import printable, without_escapes
from signals.live.budget import true_percent
from signals.live.interband import BEAD, BUDGET, COORDINATION, DISPATCH, LEVELS, PRESSURE, keys, read, setting
from signals.live.pressure import GREEN, measured_level, read_pressure

MAX_PAYLOAD_BYTES = 1024 * 1024
CLIENT_MARGIN = 4  # columns that the client keeps free around the line
LAST_RESORT = b"[Claude]"
PLAIN_MARKS = str.maketrans({"·": "/", "…": "..."})
TIME_LIMIT_SECONDS = 5.0
MAX_OUTPUT_BYTES = 64 * 1024
POLL_SECONDS = 0.002
SIGKILL, SIGPIPE = 9, 13

GREY, YELLOW, ORANGE, RED = 245, 220, 208, 196
RESET = "\x1b[0m"
NAME_LENGTH = 60
FIRST_WIDE_CHARACTER = "\u2e80"
LEVEL_COLOURS = (GREY, YELLOW, ORANGE, RED)
SKILL_PHASES = {
    "strategy": "Strategy",
    "write-plan": "Planning",
    "flux-drive": "Reviewing",
    "work": "Executing",
    "execute-plan": "Executing",
    "quality-gates": "Quality Gates",
    "resolve": "Resolving",
    "landing-a-change": "Shipping",
    "compound": "Documenting",
    "engineering-docs": "Documenting",
    "interpeer": "Peer Review",
    "debate": "Peer Review",
    "smoke-test": "Testing",
    "doctor": "Diagnostics",
    "heal-skill": "Diagnostics",
}
SKILL_FAMILIES = {"brainstorm": "Brainstorming", "interserve": "Dispatching"}


def run_statusline(arguments: list[str]) -> None:
    """Always prints a line. The user's own line is printed even if ours fails."""
    command, stdin, output = _after_option(arguments), b"", b""
    with Attempt("the status line"):
        if sys.stdin and not sys.stdin.isatty():
            stdin = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES)
    if command:
        with Attempt("the status line"):
            output = run_user_line(command, stdin).rstrip()
    with Attempt("the status line"):
        line = StatusLine(parse_entry(stdin), time.time())
        with Attempt("the status line"):
            if line.session_id and line.figures["tokens"]:
                save_figures(line.session_id, line.figures, line.now)
        output = line.appended_to(output, interline=is_interline(command)) if output else line.whole()
    try:
        with open(1, "wb", closefd=False) as stdout:
            stdout.write((output or LAST_RESORT) + b"\n")
    except OSError:  # the client has moved on to a newer line
        pass


class Style:
    """interline's settings. One of the wrong type takes its default."""

    def __init__(self) -> None:
        self.config, self.coloured, self.fault = JsonObject(), not os.environ.get("NO_COLOR"), ""
        # interline itself never looks in CLAUDE_CONFIG_DIR.
        paths = (client_config_path("interline.json"), os.path.expanduser("~/.claude/interline.json"))
        try:
            if path := next(filter(os.path.exists, paths), ""):
                self.config = as_dict(loads(read_bytes(path) or b"{}"))
        except (OSError, ValueError) as error:
            self.fault = printable(f"interline.json ignored: {error}", 120)
        self.separator = self.text("format", "separator", " | ")

    def shows(self, layer: str) -> bool:
        return self._get("layers", layer) is not False

    def paint(self, text: str, layer: str, default: int | None = None, shade: str = "") -> str:
        """Empty if the layer is switched off. `text` must be printable already."""
        if not text or not self.shows(layer):
            return ""
        chosen = self._get("colors", layer + shade)
        if isinstance(chosen, str) and chosen.isdecimal() and len(chosen) <= 3:
            chosen = int(chosen)
        colour = chosen if type(chosen) is int and 0 <= chosen <= 255 else default
        return f"\x1b[38;5;{colour}m{text}{RESET}" if self.coloured and colour is not None else text

    def text(self, section: str, name: str, default: str) -> str:
        """Spaces are kept, since a separator needs them."""
        chosen = as_text(self._get(section, name))[:40]
        return " ".join(map(printable, chosen.split(" "))) or default

    def threshold(self, name: str, default: int) -> float:
        chosen = as_number(self._get("thresholds", name))
        return 1000 * (default if chosen is None else chosen)

    def _get(self, section: str, name: str) -> object:
        return as_dict(self.config.get(section)).get(name)


class StatusLine:
    """Each layer is a method, which gives "" if it has nothing to say."""

    def __init__(self, payload: JsonObject, now: float) -> None:
        self.payload, self.now, self.style = payload, now, Style()
        self.session_id = as_text(payload.get("session_id"))
        folder = _folder(payload)
        self.project = os.path.basename(folder.rstrip("/"))
        self.checkout = find_checkout(folder)
        self.figures = status_figures(payload, folder)
        self.alerts = open_alerts(self.checkout.project_key) if self.style.shows("canary") else []

    def whole(self) -> bytes:
        """The client cuts a line that is too long, so there the indicators come first."""
        activity = self._dispatch() or self._coordination() or self._bead() or self._skill()
        place, signals = self._joined(self._heading(), activity), self._joined(self._pressure(), self._budget())
        if not _fits(line := self._joined(place, signals, self._canaries())):
            line = self._joined(self._narrowed(signals), place)
        return _encode(self._joined(line, self.style.fault))

    def appended_to(self, theirs: bytes, *, interline: bool) -> bytes:
        """Where the user's line leaves no room for the indicators, they get a line of their own."""
        if interline:  # it shows the budget, and intercheck's pressure however old
            shown = read(PRESSURE, self.session_id, self.now, stale=True)
            signals = "" if shown and shown.payload["level"] != LEVELS[GREEN] else self._pressure()
        else:
            signals = self._joined(self._pressure(), self._budget())
        if not (indicators := self._joined(signals, self._canaries())):
            return theirs
        ours = self.style.separator + indicators
        if not _fits(theirs.rpartition(b"\n")[2].decode("utf-8", "replace") + ours):
            ours = "\n" + self._narrowed(signals)
        return theirs + _encode(RESET + ours if b"\x1b" in theirs else ours)

    def _joined(self, *parts: str) -> str:
        return self.style.separator.join(filter(None, parts))

    def _narrowed(self, signals: str) -> str:
        """If even the indicators alone are too long, the canary's alert goes first, and names no agent."""
        if _fits(line := self._joined(signals, self._canaries())):
            return line
        return self._joined(self._canaries(is_brief=True), signals)

    def _heading(self) -> str:
        model, place = self.payload.get("model"), _name(self.project)
        name = as_text(as_dict(model).get("display_name")) or as_text(as_dict(model).get("id")) or as_text(model)
        if branch := self.style.paint(_name(self.checkout.branch), "branch"):
            place += self.style.text("format", "branch_separator", ":") + branch
        return f"[{' · '.join(filter(None, (_name(name) or 'Claude', self._context())))}] {place}".rstrip()

    def _context(self) -> str:
        percent = as_number(as_dict(self.payload.get("context_window")).get("used_percentage"))
        is_guessed = not (reported_tokens(self.payload) or model_size(self.payload))
        tokens = 0 if is_guessed else self.figures["tokens"]
        if not (tokens or percent):
            return ""
        share = min(100, max(0, int(percent or 0)))
        size = f"{tokens // 1000}k" if tokens >= 1000 else str(tokens or "")
        text = "·".join(filter(None, (size, "" if percent is None else f"{share}%")))
        if share >= 95 or tokens >= self.style.threshold("context_abs_critical_k", 200):
            return self.style.paint(text, "context", RED, "_critical")
        if share >= 80 or tokens >= self.style.threshold("context_abs_warn_k", 100):
            return self.style.paint(text, "context", YELLOW, "_warn")
        return self.style.paint(text, "context", GREY)

    def _dispatch(self) -> str:
        found = filter(None, (read(DISPATCH, pid, self.now) for pid in keys(DISPATCH) if _is_running(pid)))
        signal = min(found, key=lambda signal: (signal.session_id != self.session_id, signal.age), default=None)
        if signal is None:
            return ""
        name, activity = _name(signal.payload["name"]), _name(signal.payload["activity"])
        doing = "" if activity in ("starting", "done") else f" ({activity})"
        label = self.style.text("labels", "dispatch_prefix", "Dispatch")
        return self.style.paint(f"{label}: {name}{doing}", "dispatch")

    def _coordination(self) -> str:
        agent = os.environ.get("INTERMUTE_AGENT_ID")
        if not agent or not (signal := read(COORDINATION, f"{self.project}-{agent}", self.now)):
            return ""
        start = COORDINATION.path(f"{self.project}-").removesuffix(".json")
        peers = [key for key in keys(COORDINATION) if COORDINATION.path(key).startswith(start)]
        agents = sum(read(COORDINATION, key, self.now) is not None for key in peers)
        count = f"{agents} agents: " if agents > 1 else ""
        return self.style.paint(count + _name(signal.payload["text"]), "coordination")

    def _bead(self) -> str:
        signal = read(BEAD, self.session_id, self.now)
        if not signal or not (bead := self.style.paint(_name(signal.payload["id"]), "bead")):
            return ""
        phase = self.style.paint(f"({signal.payload['phase']})", "phase")
        return f"{bead} {phase}".strip()

    def _skill(self) -> str:
        if not self.style.shows("phase"):  # which spares reading the transcript
            return ""
        name = last_skill(as_text(self.payload.get("transcript_path"))).rpartition(":")[2]
        family = next((phase for start, phase in SKILL_FAMILIES.items() if name.startswith(start)), "")
        return self.style.paint(SKILL_PHASES.get(name, family), "phase")

    def _pressure(self) -> str:
        """The client's own figures can be a reply ahead of the signal, and overrule the limit that a hook assumed."""
        tokens, limit = self.figures["tokens"], compaction_point(self.figures["window"])
        level = measured_level(tokens, limit)
        if signal := read_pressure(self.session_id, self.now):
            signalled = LEVELS.index(signal.payload["level"])
            if tokens and "compaction_tokens" in signal.payload:
                signalled = min(signalled, measured_level(signal.payload["est_tokens"], limit))
            level = max(level, signalled)
        return self.style.paint(f"{LEVELS[level]} pressure", "pressure", LEVEL_COLOURS[level]) if level else ""

    def _budget(self) -> str:
        signal = read(BUDGET, self.session_id, self.now)
        if not signal or (percent := int(true_percent(signal.payload))) < 50:
            return ""
        return self.style.paint(f"{percent}% budget", "budget", RED if percent >= 80 else YELLOW)

    def _canaries(self, *, is_brief: bool = False) -> str:
        if len(self.alerts) != 1:
            return self.style.paint(f"{len(self.alerts)} canary alerts", "canary", RED) if self.alerts else ""
        agent = "" if is_brief else _name(as_text(self.alerts[0].get("agent")))
        return self.style.paint(f"canary alert: {agent}" if agent else "canary alert", "canary", RED)


def _fits(line: str) -> bool:
    """East Asian scripts and emoji take two columns."""
    columns = setting(0, "COLUMNS")
    width = sum(1 + (character >= FIRST_WIDE_CHARACTER) for character in without_escapes(line))
    return not columns or width <= columns - CLIENT_MARGIN


def _name(text: str) -> str:
    return printable(text, NAME_LENGTH)


def _is_running(pid: str) -> bool:
    if not (pid.isdecimal() and len(pid) < 10 and int(pid)):
        return False
    try:
        os.getpgid(int(pid))
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _after_option(arguments: list[str]) -> str:
    if "--after" in arguments[:-1]:
        return arguments[arguments.index("--after") + 1]
    return next((word.removeprefix("--after=") for word in arguments if word.startswith("--after=")), "")


def _folder(payload: JsonObject) -> str:
    workspace = as_dict(payload.get("workspace"))
    named = (workspace.get("project_dir"), workspace.get("current_dir"), payload.get("cwd"))
    usable = (text for text in map(as_text, (*named, os.environ.get("CLAUDE_PROJECT_DIR"))) if _is_path(text))
    return next(usable, "") or os.getcwd()


def _is_path(text: str) -> bool:
    try:
        return 0 < len(text) < 4096 and b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def _encode(text: str) -> bytes:
    encoding = sys.stdout.encoding if sys.stdout else "utf-8"
    try:
        return text.encode(encoding)
    except UnicodeError:
        return text.translate(PLAIN_MARKS).encode(encoding, "replace")


def run_user_line(command: str, stdin: bytes, seconds: float = TIME_LIMIT_SECONDS) -> bytes:
    """What the command has printed by the time it ends or reaches a limit, whatever its exit code."""
    child_in, feed = os.pipe()
    drain, child_out = os.pipe()
    wiring = [(os.POSIX_SPAWN_DUP2, child_in, 0), (os.POSIX_SPAWN_DUP2, child_out, 1)]
    shell = ["/bin/sh", "-c", command]
    pid = os.posix_spawn(shell[0], shell, os.environ, file_actions=wiring, setpgroup=0, setsigdef=[SIGPIPE])
    os.close(child_in)
    os.close(child_out)
    os.set_blocking(drain, False)
    start_new_thread(_feed, (feed, stdin))
    with open(drain, "rb", buffering=0) as reader:
        output, ended, deadline = b"", False, time.monotonic() + seconds
        while not ended and len(output) < MAX_OUTPUT_BYTES and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            # Not the end of the pipe: a job that it left in the background may hold that open.
            ended = os.waitpid(pid, os.WNOHANG)[0] != 0
            output += reader.read(MAX_OUTPUT_BYTES - len(output)) or b""
    if not ended:
        try:
            os.killpg(pid, SIGKILL)
        except (ProcessLookupError, PermissionError):  # it ended in the meantime
            pass
        os.waitpid(pid, 0)
    return output


def is_interline(command: str) -> bool:
    """By its name or, since it is often copied to `statusline.sh`, by the settings file that the script reads."""
    unquoted = command.replace('"', " ").replace("'", " ")
    words = {*command.split('"'), *command.split("'"), *unquoted.split()}
    # `expandvars` would import `re`.
    paths = [word.replace("${HOME}", "~", 1).replace("$HOME", "~", 1) for word in words if "/" in word]
    return "interline" in command.lower() or any("interline.json" in read_text(os.path.expanduser(p)) for p in paths)


def _feed(descriptor: int, data: bytes) -> None:
    try:
        with open(descriptor, "wb") as pipe:
            pipe.write(data)
    except BrokenPipeError:  # the command need not read it
        pass
