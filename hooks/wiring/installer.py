"""`install` and `uninstall`: wires Interverse into the user's settings, or one project's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hooks.wiring.hook_entries import Settings, with_hooks, without_hooks
from hooks.wiring.presence import SETTINGS_LIMIT, our_hooks
from hooks.wiring.settings_file import SettingsFile, backup_path, load, settings_layers, settings_path
from hooks.wiring.shell_lines import hook_line, our_line
from hooks.wiring.slash_commands import commands_folder, remove_commands, write_commands
from hooks.wiring.status_entry import own_status_line, with_status_line, without_status_line
from signals.files import read_object
from signals.home import command_line
from signals.refusal import Refusal


def install(project: Path | None) -> list[str]:
    """Returns the lines to print."""
    project = _existing(project)
    with _refusing():
        return _wire(project)


def uninstall(project: Path | None) -> list[str]:
    """Returns the lines to print. Recorded data stays."""
    path = settings_path(_existing(project))
    with _refusing():
        lines = _unwire(load(path))
        if remove_commands(commands_folder(path)):
            lines.append(f"Removed the slash commands from {commands_folder(path)}.")
            _remove_if_empty(commands_folder(path), commands_folder(path).parent, *([path.parent] if project else []))
    return lines or [f"Interverse is not wired in {path}."]


def _existing(project: Path | None) -> Path | None:
    if project and not project.is_dir():
        raise Refusal(f"{project} is not a folder. Name the folder in which you start Claude Code.")
    return project and project.resolve()


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"Cannot change Claude Code's settings: {error}") from error


def _wire(project: Path | None) -> list[str]:
    file = load(settings_path(project))
    inherited = _inherited_status_line(project)
    lines = _save(file, with_status_line(with_hooks(file.settings, hook_line()), inherited))
    if theirs := own_status_line(file.settings) or inherited:
        lines.append(f"Your status line keeps running, with Interverse's indicators after it: {theirs['command']}")
    folder = commands_folder(file.path)
    kept = write_commands(folder, command_line())
    lines.append(f"/interverse:status, /interverse:correct and /interverse:revert are in {folder}.")
    return lines + [f"Kept your own {path}. Delete it and install again to get Interverse's." for path in kept]


def _inherited_status_line(project: Path | None) -> Settings:
    layers = [read_object(str(path), SETTINGS_LIMIT) for path in settings_layers(project)[:-1]]
    return next(filter(None, map(own_status_line, reversed(layers))), {})


def _save(file: SettingsFile, wired: Settings) -> list[str]:
    if wired == file.settings:
        return [f"The hooks and the status line are already wired in {file.path}."]
    lines = [f"Wired the hooks and the status line in {file.path}."]
    if file.content is not None and not is_wired(file.settings):
        file.back_up()
        lines.append(f"The file as it was is in {backup_path(file.path)}.")
    file.save(wired)
    return lines


def is_wired(settings: Settings) -> bool:
    return any(our_hooks(settings)) or bool(our_line(settings.get("statusLine"), "statusline"))


def _unwire(file: SettingsFile) -> list[str]:
    if not is_wired(file.settings):
        return []
    backup = _backup_of(file.path)
    unwired = without_status_line(without_hooks(file.settings, backup.settings))
    if backup.content is not None and unwired == backup.settings:
        file.replace(backup.content)
        backup.path.unlink()
    elif unwired or backup.content is not None:
        file.save(unwired)
    else:
        os.unlink(os.path.realpath(file.path))
    return [f"Removed the hooks and the status line from {file.path}."]


def _backup_of(path: Path) -> SettingsFile:
    try:
        return load(backup_path(path))
    except Refusal:
        return SettingsFile(backup_path(path), None, {})


def _remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
