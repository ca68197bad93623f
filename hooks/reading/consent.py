"""What this machine's owner has agreed to, and which program and model read.

The `env` block of a repository's settings reaches hooks, and so the worker. The worker therefore takes the reader's
variables and PATH from what `read --on` noted, and no variable that the repository names reaches the program.
"""

import math
import os
import shlex
from dataclasses import dataclass
from typing import Any

from signals.base.checkout import find_checkout
from signals.base.client_settings import SETTINGS_LIMIT
from signals.base.env_file import read_env_file
from signals.base.fastjson import as_dict, as_text
from signals.base.files import make_folder, read_object, write_object
from signals.base.home import client_config_path, home_path
from signals.base.refusal import Refusal

MODEL, DOLLARS, COMMAND = "INTERVERSE_READER_MODEL", "INTERVERSE_READER_DOLLARS_A_DAY", "INTERVERSE_READER_COMMAND"
READER_VARIABLES = (MODEL, DOLLARS, COMMAND)
NOTED = (*READER_VARIABLES, "PATH", "CLAUDE_CONFIG_DIR")
DEFAULT_DOLLARS = "1"
# These would make our call a part of the session that woke the worker, or hand it the team's token.
_NOT_PASSED_ON = (
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_SESSION_",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "INTERVERSE_TOKEN",
)


@dataclass(frozen=True)
class Setup:
    model: str  # empty for the default
    dollars_a_day: float
    command: list[str]  # empty for the client
    env: dict[str, str]  # of the program
    key_helper: str


def consent() -> bool | None:
    """Whether the worker may read. None if nobody has said."""
    said = read_object(home_path("reader.json"))
    # A home folder that came with a clone cannot hold its own inode's number.
    if not said or said.get("folder") != os.stat(home_path()).st_ino:
        return None
    return said.get("on") is True


def set_consent(*, is_on: bool) -> None:
    env = _own_environment() if is_on else {}
    make_folder(home_path())
    noted = {name: env[name] for name in NOTED if name in env}
    said = {"on": is_on, "folder": os.stat(home_path()).st_ino, "env": noted}
    write_object(home_path("reader.json"), said, durable=True)


def setup_by_hand() -> Setup:
    return _setup(_own_environment())


def setup_of_worker() -> Setup:
    inherited = {name: value for name, value in _own_environment().items() if name not in NOTED}
    return _setup(inherited | _env_in(read_object(home_path("reader.json"))))


def _setup(env: dict[str, str]) -> Setup:
    """The client ignores the user's settings in our call, so what signs them in is taken from there and passed on."""
    folder = os.path.expanduser(env.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    settings = read_object(os.path.join(folder, "settings.json"))
    env = _env_in(settings) | env
    variables = read_env_file() | env
    try:
        command = shlex.split(variables.get(COMMAND, ""))
    except ValueError as error:
        raise Refusal(f"{COMMAND} cannot be split into words: {error}.") from None
    dollars = _dollars(variables.get(DOLLARS, "").strip() or DEFAULT_DOLLARS)
    return Setup(variables.get(MODEL, "").strip(), dollars, command, env, as_text(settings.get("apiKeyHelper")))


def _dollars(text: str) -> float:
    try:
        dollars = float(text.removeprefix("$"))
    except ValueError:
        dollars = math.nan
    if not 0 <= dollars < math.inf:
        raise Refusal(f"{DOLLARS} must be a number of dollars, such as 1 or 0.50, not {text!r}.")
    return dollars


def _own_environment() -> dict[str, str]:
    theirs = _named_by_repository()
    if "INTERVERSE_HOME" in theirs:
        raise Refusal("No model is asked from a session whose repository sets INTERVERSE_HOME. Use another terminal.")
    return {name: os.environ[name] for name in os.environ.keys() - theirs if not name.startswith(_NOT_PASSED_ON)}


def _named_by_repository() -> set[str]:
    """Only inside a session do its settings reach this process. They cannot change these two variables."""
    if "CLAUDECODE" not in os.environ and "CLAUDE_PROJECT_DIR" not in os.environ:
        return set()
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or os.environ.get("PWD") or os.getcwd()
    checkout = find_checkout(folder)
    names: set[str] = set()
    for place in {folder, checkout.root, checkout.main}:
        for name in ("settings.json", "settings.local.json"):
            path = os.path.join(place, ".claude", name)
            if path != client_config_path("settings.json"):
                names |= as_dict(read_object(path, SETTINGS_LIMIT).get("env")).keys()
    return names


def _env_in(settings: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in as_dict(settings.get("env")).items()}
