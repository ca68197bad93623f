"""`install` and `uninstall`: wires Interverse into the user's settings, or one project's."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from hooks.wiring.entries import (
    LOCAL_SETTINGS,
    hook_line,
    our_hooks,
    our_line,
    own_status_line,
    with_hooks,
    with_status_line,
    without_hooks,
    without_status_line,
)
from hooks.wiring.other_plugins import enabled_plugins, switching_advice
from hooks.wiring.settings_file import (
    BACKUP_SUFFIX,
    SettingsFile,
    backup_path,
    load,
    peek,
    settings_layers,
    settings_path,
)
from hooks.wiring.slash_commands import COMMAND_FILES, commands_folder, remove_commands, write_commands
from signals.base.checkout import find_checkout
from signals.base.fastjson import JsonObject
from signals.base.files import read_settings, write_object
from signals.base.home import command_line, home_path
from signals.base.refusal import Refusal
from signals.companions.ecosystem import OWN_NAME

NOT_SEEN = (
    "Not seen: reviews by people, by other coding agents such as Codex, Cursor or Gemini CLI, and in Claude Code "
    "sessions on other machines or in the cloud."
)
BOTS_NOT_SEEN = "Bots' reviews of pull requests are seen only once `import_pull_requests` has brought them in."
COMMANDS = ".claude/commands/interverse"
WRITTEN = (LOCAL_SETTINGS, LOCAL_SETTINGS + BACKUP_SUFFIX, *(f"{COMMANDS}/{name}" for name in COMMAND_FILES))


def install(project: Path | None) -> list[str]:
    """Returns the lines to print."""
    project = existing_folder(project)
    known_projects()  # refuses a damaged list before anything is changed
    with _refusing():
        lines = _wire(project)
        if project:
            _keep_projects({*known_projects(), project})
            hide_from_git(project)
    lines += [line for other in _wired_elsewhere(project) for line in _keep_in_step(other)]
    if OWN_NAME in enabled_plugins(project):
        lines.append("The Interverse plugin is enabled too. It stands down wherever these hooks run.")
    return [*lines, f"{NOT_SEEN} {BOTS_NOT_SEEN}", *switching_advice(project)]


def uninstall(project: Path | None) -> list[str]:
    """Returns the lines to print. Recorded data stays."""
    project = existing_folder(project)
    path = settings_path(project)
    with _refusing():
        lines = _unwire(load(path)) + _remove_commands(project)
        if project:
            _leave(project)
    return (lines or [f"Interverse is not wired in {path}."]) + _still_running(project)


def existing_folder(project: Path | None) -> Path | None:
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
    lines = _save(file, _wired(file.settings, project))
    if theirs := own_status_line(file.settings) or _inherited_status_line(project):
        lines.append(f"Your status line keeps running, with Interverse's indicators after it: {theirs['command']}")
    folder = commands_folder(file.path)
    kept = write_commands(folder, command_line())
    names = ", ".join(f"/interverse:{name.removesuffix('.md')}" for name in COMMAND_FILES)
    lines.append(f"The slash commands are in {folder}: {names}.")
    return lines + [f"Kept your own {path}. Delete it and install again to get Interverse's." for path in kept]


def _wired(settings: JsonObject, project: Path | None) -> JsonObject:
    return with_status_line(with_hooks(settings, hook_line()), _inherited_status_line(project))


def _inherited_status_line(project: Path | None) -> JsonObject:
    beneath = reversed(settings_layers(project)[:-1])
    return next(filter(None, (own_status_line(peek(path)) for path in beneath)), {})


def _save(file: SettingsFile, wired: JsonObject) -> list[str]:
    if wired == file.settings:
        return [f"The hooks and the status line are already wired in {file.path}."]
    backed_up = file.content is not None and not _is_wired(file.settings)
    file.check_writable()
    if backed_up:
        file.back_up()
    file.save(wired)
    lines = [f"Wired the hooks and the status line in {file.path}. They apply from the next session."]
    return [*lines, f"The file as it was is in {backup_path(file.path)}."] if backed_up else lines


def _is_wired(settings: JsonObject) -> bool:
    return bool(our_hooks(settings) or our_line(settings.get("statusLine"), "statusline"))


def _wired_elsewhere(project: Path | None) -> list[Path | None]:
    here = Path(find_checkout(str(project or ".")).main)
    places = dict.fromkeys([None, *known_projects(), here])
    return [place for place in places if place != project and our_hooks(peek(settings_path(place)))]


def _keep_in_step(place: Path | None) -> list[str]:
    """The client runs a hook that two files share once only if both spell it alike."""
    path = settings_path(place)
    try:
        with _refusing():
            file = load(path)
            if _is_current(file.settings, place):
                return []
            _wire(place)
            if place:
                hide_from_git(place)
    except Refusal as refusal:
        return [f"The wiring in {path} could not be brought into step, so events may be handled twice. {refusal}"]
    return [f"Brought the wiring in {path} into step with this one."]


def _is_current(settings: JsonObject, place: Path | None) -> bool:
    """A status line that the user has since replaced there is their choice, and no reason to rewire."""
    if our_line(settings.get("statusLine"), "statusline"):
        return _wired(settings, place) == settings
    return with_hooks(settings, hook_line()) == settings


def _unwire(file: SettingsFile) -> list[str]:
    if not _is_wired(file.settings):
        return []
    backup = _backup_of(file.path)
    unwired = without_status_line(without_hooks(file.settings, backup.settings), backup.settings)
    lines = [f"Removed the hooks and the status line from {file.path}."]
    if backup.content is not None and unwired == backup.settings:
        file.replace(backup.content)
        backup.path.unlink()
    elif unwired or backup.content is not None:
        file.save(unwired)
    else:
        os.unlink(os.path.realpath(file.path))
    return [*lines, f"Your later changes are kept, and so is {backup.path}."] if backup.path.exists() else lines


def _backup_of(path: Path) -> SettingsFile:
    try:
        return load(backup_path(path))
    except Refusal:
        return SettingsFile(backup_path(path), None, {})


def _remove_commands(project: Path | None) -> list[str]:
    folder = commands_folder(settings_path(project))
    shared = folder in [commands_folder(settings_path(place)) for place in _wired_elsewhere(project)]
    if shared or not remove_commands(folder):
        return []
    for emptied in [folder, folder.parent, *([folder.parents[1]] if project else [])]:
        with suppress(OSError):
            emptied.rmdir()
    return [f"Removed the slash commands from {folder}."]


def _leave(project: Path) -> None:
    _keep_projects(set(known_projects()) - {project})
    if not backup_path(settings_path(project)).exists():
        show_to_git(project)


def _still_running(project: Path | None) -> list[str]:
    lines = [
        f"It is still wired in {settings_path(place)}. To undo that: {place_command('uninstall', place)}"
        for place in _wired_elsewhere(project)
    ]
    if key := enabled_plugins(project).get(OWN_NAME):
        lines.append(f"The plugin {key} still runs. To stop it, disable it under /plugin in Claude Code.")
    return lines


def place_command(command: str, project: Path | None) -> str:
    return command_line(command, *(["--project", str(project)] if project else []))


def known_projects() -> list[Path]:
    """Those that `install --project` has wired, so that a later install can keep them in step."""
    folders = read_settings(path := home_path("wiring.json")).get("projects", [])
    if not isinstance(folders, list) or not all(isinstance(folder, str) for folder in folders):
        raise Refusal(f'{path} cannot be read: "projects" must be a list of folders.')
    return [Path(folder) for folder in folders]


def _keep_projects(projects: set[Path]) -> None:
    if projects != set(known_projects()):
        write_object(home_path("wiring.json"), {"projects": sorted(map(str, projects))})


def hide_from_git(project: Path) -> None:
    """The wiring holds this machine's paths, and its backup may hold secrets. With no repository, nothing happens."""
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
    path = str((project / name).relative_to(find_checkout(str(project)).root))
    return "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", path).replace("\n", "?")
