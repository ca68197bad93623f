"""Keeps a project's wiring out of its commits: it holds this machine's paths, and the backup may hold secrets."""

import os
import re
from contextlib import suppress
from pathlib import Path

from hooks.wiring.presence import LOCAL_SETTINGS
from hooks.wiring.settings_file import BACKUP_SUFFIX
from hooks.wiring.slash_commands import COMMAND_FILES
from signals.base.checkout import find_checkout

WRITTEN = (LOCAL_SETTINGS, LOCAL_SETTINGS + BACKUP_SUFFIX, *(f".claude/commands/interverse/{n}" for n in COMMAND_FILES))


def hide_from_git(project: Path) -> None:
    """A courtesy: with no repository, or one that cannot be written to, nothing happens."""
    with suppress(OSError):
        path, block = _exclude_file(project), _block(project)
        path.parent.mkdir(exist_ok=True)
        if not path.exists() or block not in path.read_bytes():
            with path.open("ab") as file:
                file.write(block)


def show_to_git(project: Path) -> None:
    with suppress(OSError):
        path, block = _exclude_file(project), _block(project)
        before, found, after = path.read_bytes().partition(block)
        if found:
            path.write_bytes(before + (b"\n" if after and not before.endswith(b"\n") else b"") + after)


def _exclude_file(project: Path) -> Path:
    return Path(find_checkout(str(project)).main, ".git", "info", "exclude")


def _block(project: Path) -> bytes:
    """Worktrees share one exclude file, so each block names its checkout."""
    root = Path(find_checkout(str(project)).root)
    patterns = [_pattern(str((project / name).relative_to(root))) for name in WRITTEN]
    return os.fsencode("\n".join(["", f"# interverse install --project, in {root.name!r}", *patterns, ""]))


def _pattern(path: str) -> str:
    return "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", path).replace("\n", "?")
