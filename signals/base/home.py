"""Where Interverse keeps its files, and how it is started. On the fast path."""

import os
import sys

CODE_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
VERSION = "0.3.0"


def home_path(*parts: str) -> str:
    """A path inside the home folder. Nothing is created."""
    root = os.path.abspath(os.path.expanduser(os.environ.get("INTERVERSE_HOME") or "~/.interverse"))
    return os.path.join(root, *parts)


def client_config_path(*parts: str) -> str:
    """A path inside Claude Code's own folder."""
    return os.path.join(os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")), *parts)


def is_ci() -> bool:
    return os.environ.get("CI", "").strip().lower() in ("true", "1")


def is_job(entrypoint: str) -> bool:
    """Some people's shells set CI. A session in a terminal, an editor or the desktop app is a person's all the same."""
    is_headless = not entrypoint or entrypoint.startswith("sdk") or "action" in entrypoint
    return is_headless and is_ci()


def launcher() -> str:
    """The file that starts Interverse: manage.py in a clone, its twin in an installed package."""
    manage = os.path.join(CODE_ROOT, "manage.py")
    return manage if os.path.exists(manage) else os.path.join(CODE_ROOT, "interverse_site", "__main__.py")


def shell_quote(word: str) -> str:
    """`shlex.quote`, which would import `re`."""
    if word and all(c.isascii() and (c.isalnum() or c in "@%+=:,./-_") for c in word):
        return word
    return "'" + word.replace("'", "'\"'\"'") + "'"


def command_line(*arguments: str) -> str:
    """One of our commands as a person can paste it into a shell, in any folder."""
    script = os.path.join(os.path.dirname(sys.executable), "interverse")
    start = [script] if os.path.exists(script) else [sys.executable, launcher()]
    return " ".join(shell_quote(word) for word in [*start, *arguments])
