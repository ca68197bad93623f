"""Finds the hooks that `install` wrote, so that the plugin can stand down. On the fast path."""

from __future__ import annotations

import os

from hooks.wiring.shell_lines import OurLine, our_line
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_dict, as_list
from signals.base.files import read_object
from signals.base.home import client_config_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

SETTINGS_LIMIT = 16 * 1024 * 1024
LOCAL_SETTINGS = ".claude/settings.local.json"


def installed_hooks_present() -> bool:
    """Whether this session's settings hold hooks of ours that can still run."""
    project = os.environ.get("CLAUDE_PROJECT_DIR") or "."
    return any(
        not line.missing_paths()
        for path in (client_config_path("settings.json"), *local_settings(project))
        for _event, line in our_hooks(read_object(path, SETTINGS_LIMIT))
    )


def local_settings(project: str) -> list[str]:
    """In a subfolder or a worktree, the client reads the main checkout's local settings as well."""
    folders = dict.fromkeys([find_checkout(project).main, os.path.realpath(project)])
    return [os.path.join(folder, LOCAL_SETTINGS) for folder in folders]


def our_hooks(settings: dict[str, Any]) -> list[tuple[str, OurLine]]:
    return [(event, line) for event, hook in all_hooks(settings) if (line := our_line(hook, "hook"))]


def all_hooks(settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for event, groups in as_dict(settings.get("hooks")).items():
        for group in as_list(groups):
            for hook in as_list(as_dict(group).get("hooks")):
                yield event, as_dict(hook)
