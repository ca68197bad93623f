"""Keeps a project's wiring out of its commits: it holds this machine's paths, and the backup may hold secrets."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hooks.wiring.presence import LOCAL_SETTINGS
from hooks.wiring.settings_file import BACKUP_SUFFIX
from hooks.wiring.slash_commands import COMMAND_FILES
from signals.base.checkout import find_checkout

COMMANDS = ".claude/commands/interverse"
WRITTEN = (LOCAL_SETTINGS, LOCAL_SETTINGS + BACKUP_SUFFIX, *(f"{COMMANDS}/{name}" for name in COMMAND_FILES))


def hide_from_git(project: Path) -> None:
    """A courtesy: with no repository, or one that cannot be written to, nothing happens."""
    with suppress(OSError):
        path, block = _exclude_file(project), _block(project, WRITTEN)
        path.parent.mkdir(exist_ok=True)
        if not path.exists() or block not in path.read_bytes():
            show_to_git(project)  # an earlier version listed fewer files
            with path.open("ab") as file:
                file.write(block)


def show_to_git(project: Path) -> None:
    """Takes our block out of the exclude file, whichever slash commands it lists."""
    with suppress(OSError):
        path = _exclude_file(project)
        commands = re.escape(os.fsencode(_line(project, COMMANDS))) + rb"/\w+\.md\n"
        block = re.escape(_block(project, WRITTEN[:2])) + b"(?:" + commands + b")*"
        content = path.read_bytes()
        if found := re.search(block, content):
            before, after = content[: found.start()], content[found.end() :]
            if after and not before.endswith(b"\n"):
                before += b"\n"
            path.write_bytes(before + after)


def _exclude_file(project: Path) -> Path:
    """In a submodule or a worktree, `.git` is a file that names the folder."""
    checkout = find_checkout(str(project))
    if not checkout.git_folder:
        raise FileNotFoundError(f"{project} is in no repository")
    return Path(checkout.common_folder, "info", "exclude")


def _block(project: Path, names: Sequence[str]) -> bytes:
    """Worktrees share one exclude file, so each block names its checkout."""
    heading = f"# interverse install --project, in {Path(find_checkout(str(project)).root).name!r}"
    return os.fsencode("\n".join(["", heading, *(_line(project, name) for name in names), ""]))


def _line(project: Path, name: str) -> str:
    return _pattern(str((project / name).relative_to(find_checkout(str(project)).root)))


def _pattern(path: str) -> str:
    return "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", path).replace("\n", "?")
