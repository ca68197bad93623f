"""`manage.py statusline`: prints the status line, after the user's own if there is one. On the fast path."""

from __future__ import annotations

import os
import sys
import time

from evidence.transcripts.tail import last_skill
from hooks.fast.window import compaction_point, model_size, reported_tokens, save_figures, status_figures
from signals import line as layers
from signals.base.checkout import find_checkout
from signals.base.fastjson import JsonObject, as_dict, as_number, as_text, loads
from signals.base.files import read_text
from signals.live.interband import setting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MAX_PAYLOAD_BYTES = 1024 * 1024
CLIENT_MARGIN = 4  # columns that the client keeps free around the line
LAST_RESORT = b"[Claude]"
PLAIN_MARKS = str.maketrans({"·": "/", "…": "..."})
TIME_LIMIT_SECONDS = 5.0
MAX_OUTPUT_BYTES = 64 * 1024
POLL_SECONDS = 0.002
SIGKILL, SIGPIPE = 9, 13


class StatusLine:
    def __init__(self, payload: JsonObject, now: float) -> None:
        self.payload, self.now, self.style = payload, now, layers.load_style()
        self.session_id = as_text(payload.get("session_id"))
        self.folder = _folder(payload)
        self.project = os.path.basename(self.folder.rstrip("/"))
        self.checkout = find_checkout(self.folder or "/")
        self.figures = status_figures(payload, self.folder)

    def leave_figures(self) -> None:
        if self.session_id and self.figures["tokens"]:
            save_figures(self.session_id, self.figures, self.now)

    def whole(self) -> bytes:
        """The client cuts a line that is too long, so there the indicators come first."""
        place, indicators = [self._heading(), self._activity()], self._indicators()
        if not indicators or self._fits(self._joined(*place, *indicators)):
            return _encode(self._joined(*place, *indicators, self.style.fault))
        return _encode(self._joined(self._narrowed(indicators), *place, self.style.fault))

    def appended_to(self, theirs: bytes, *, interline: bool) -> bytes:
        """Where the user's line leaves no room for the indicators, they get a line of their own."""
        if not (indicators := self._indicators(beside_interline=interline)):
            return theirs
        reset = layers.RESET if b"\x1b" in theirs else ""
        ours = self.style.separator + self._joined(*indicators)
        if not self._fits(theirs.rpartition(b"\n")[2].decode("utf-8", "replace") + ours):
            ours = "\n" + self._narrowed(indicators, beside_interline=interline)
        return theirs + _encode(reset + ours)

    def _joined(self, *parts: str) -> str:
        return self.style.separator.join(filter(None, parts))

    def _fits(self, line: str) -> bool:
        columns = setting(0, "COLUMNS")
        return not columns or layers.width(line) <= columns - CLIENT_MARGIN

    def _narrowed(self, indicators: list[str], *, beside_interline: bool = False) -> str:
        if self._fits(line := self._joined(*indicators)):
            return line
        return self._joined(*self._indicators(beside_interline=beside_interline, is_brief=True))

    def _heading(self) -> str:
        model = self.payload.get("model")
        name = as_text(as_dict(model).get("display_name")) or as_text(as_dict(model).get("id")) or as_text(model)
        percent = as_number(as_dict(self.payload.get("context_window")).get("used_percentage"))
        is_guessed = not (reported_tokens(self.payload) or model_size(self.payload))
        context = layers.context_layer(self.style, 0 if is_guessed else self.figures["tokens"], percent)
        return layers.heading(self.style, name, context, self.project, self.checkout.branch)

    def _activity(self) -> str:
        text = layers.activity_layer(self.style, self.session_id, self.project, self.now)
        if text or not self.style.shows("phase"):
            return text
        return layers.skill_layer(self.style, last_skill(as_text(self.payload.get("transcript_path"))))

    def _indicators(self, *, beside_interline: bool = False, is_brief: bool = False) -> list[str]:
        """Brief ones name no agent, and put the canary's alert first."""
        style, session, now, shown = self.style, self.session_id, self.now, []
        if not (beside_interline and layers.interline_shows_pressure(session, now)):
            limit = compaction_point(self.figures["window"])
            shown.append(layers.pressure_layer(style, session, self.figures["tokens"], limit, now))
        if not beside_interline:
            shown.append(layers.budget_layer(style, session, now))
        canaries = layers.canary_layer(style, self.checkout.project_key, is_brief=is_brief)
        return list(filter(None, [canaries, *shown] if is_brief else [*shown, canaries]))


def run_statusline(arguments: list[str]) -> None:
    """Always prints a line. The user's own line is printed even if ours fails."""
    stdin = _attempt(_read_stdin)
    command = _after_option(arguments)
    theirs = _attempt(run_user_line, command, stdin).rstrip() if command else b""
    line = _attempt(_our_line, stdin, command, theirs) or theirs or LAST_RESORT
    try:
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(line + b"\n")
    except OSError:  # the client has moved on to a newer line
        pass


def _our_line(stdin: bytes, command: str, theirs: bytes) -> bytes:
    line = StatusLine(_parse(stdin), time.time())
    _attempt(line.leave_figures)
    return line.appended_to(theirs, interline=is_interline(command)) if theirs else line.whole()


def _attempt(step: Callable[..., bytes | None], *arguments: object) -> bytes:
    """What the step gives; nothing if it fails."""
    try:
        return step(*arguments) or b""
    except Exception as error:
        from signals.base.log import log_failure

        log_failure("the status line", error)
        return b""


def _after_option(arguments: list[str]) -> str:
    if "--after" in arguments[:-1]:
        return arguments[arguments.index("--after") + 1]
    return next((word.removeprefix("--after=") for word in arguments if word.startswith("--after=")), "")


def _read_stdin() -> bytes:
    return b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read(MAX_PAYLOAD_BYTES)


def _parse(stdin: bytes) -> JsonObject:
    try:
        return as_dict(loads(stdin or b"{}"))
    except ValueError:
        return {}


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
    os.set_blocking(feed, False)
    os.set_blocking(drain, False)
    with open(feed, "wb", buffering=0) as writer, open(drain, "rb", buffering=0) as reader:
        output, ended, deadline = b"", False, time.monotonic() + seconds
        while not ended and len(output) < MAX_OUTPUT_BYTES and time.monotonic() < deadline:
            if not writer.closed and not (stdin := _feed(feed, stdin)):
                writer.close()
            time.sleep(POLL_SECONDS)
            # Not the end of the pipe: a job that it left in the background may hold that open.
            ended = os.waitpid(pid, os.WNOHANG)[0] != 0
            output += reader.read(MAX_OUTPUT_BYTES - len(output)) or b""
        if not ended:
            _stop(pid)
    return output


def is_interline(command: str) -> bool:
    """By its name or, since it is often copied to `statusline.sh`, by the settings file that the script reads."""
    unquoted = command.replace('"', " ").replace("'", " ")
    words = {*command.split('"'), *command.split("'"), *unquoted.split()}
    return "interline" in command.lower() or any(map(_reads_interline_settings, words))


def _reads_interline_settings(word: str) -> bool:
    path = os.path.expanduser(word.replace("${HOME}", "~", 1).replace("$HOME", "~", 1))  # `expandvars` imports `re`
    return "/" in word and "interline.json" in read_text(path)


def _feed(descriptor: int, data: bytes) -> bytes:
    """Returns what is left to write."""
    try:
        return data[os.write(descriptor, data) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return b""


def _stop(pid: int) -> None:
    try:
        os.killpg(pid, SIGKILL)
    except (ProcessLookupError, PermissionError):  # it ended in the meantime
        pass
    os.waitpid(pid, 0)
