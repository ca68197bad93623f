"""`install` and `uninstall`: wires Interverse into the user's settings, or one project's."""

import os
import re
from contextlib import suppress
from pathlib import Path

from hooks.wiring.entries import our_hooks, our_line, own_status_line, unwired, wired
from hooks.wiring.other_plugins import doubled_work, import_advice, own_plugin
from hooks.wiring.settings_file import BACKUP_SUFFIX, backup_path, load, peek, settings_layers, settings_path
from hooks.wiring.slash_commands import COMMAND_FILES, commands_folder, is_ours, write_commands
from signals.base.checkout import find_checkout
from signals.base.client_settings import LOCAL_SETTINGS
from signals.base.fastjson import JsonObject
from signals.base.files import read_settings, write_atomic, write_object
from signals.base.home import command_line, home_path
from signals.base.refusal import Refusal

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
    others = _wired_elsewhere(project)  # refuses a damaged list of projects before anything is changed
    lines = _wire(project)
    for other in others:
        lines += _keep_in_step(other)
    if own_plugin(settings_layers(project)):
        lines.append("The Interverse plugin is enabled too. It stands down wherever these hooks run.")
    # History comes first, so that nobody disables interspect and then forgets its database.
    lines += [f"{NOT_SEEN} {BOTS_NOT_SEEN}", *import_advice(project or Path.cwd())]
    return lines + [f"{work} {remedy}" for work, remedy in doubled_work(project)]


def uninstall(project: Path | None) -> list[str]:
    """Returns the lines to print. Recorded data stays."""
    project = existing_folder(project)
    path = settings_path(project)
    try:
        lines = _unwire(path)
        others = _wired_elsewhere(project)
        if commands_folder(path) not in [commands_folder(settings_path(other)) for other in others]:
            lines += _remove_commands(commands_folder(path), project)
        if project:
            _keep_projects(set(known_projects()) - {project})
            if not backup_path(path).exists():
                _list_in_git_exclude(project, is_wired=False)
    except OSError as error:
        raise Refusal(f"Cannot change Claude Code's settings: {error}") from error
    lines = lines or [f"Interverse is not wired in {path}."]
    for other in others:
        lines.append(f"It is still wired in {settings_path(other)}. To undo that: {place_command('uninstall', other)}")
    if key := own_plugin(settings_layers(project)):
        lines.append(f"The plugin {key} still runs. To stop it, disable it under /plugin in Claude Code.")
    return lines


def existing_folder(project: Path | None) -> Path | None:
    if project and not project.is_dir():
        raise Refusal(f"{project} is not a folder. Name the folder in which you start Claude Code.")
    return project and project.resolve()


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


def _wire(project: Path | None) -> list[str]:
    file, inherited = load(settings_path(project)), _inherited_status_line(project)
    folder, backup = commands_folder(file.path), backup_path(file.path)
    lines = [f"The hooks and the status line are already wired in {file.path}."]
    try:
        if (settings := wired(file.settings, inherited)) != file.settings:
            lines = [f"Wired the hooks and the status line in {file.path}. They apply from the next session."]
            if file.content is not None and unwired(file.settings, {}) == file.settings:
                file.write(backup, file.content)
                lines.append(f"The file as it was is in {backup}.")
            file.save(settings)
        kept = write_commands(folder, command_line())
        if project:
            _keep_projects({*known_projects(), project})
            _list_in_git_exclude(project, is_wired=True)
    except OSError as error:
        raise Refusal(f"Cannot change Claude Code's settings: {error}") from error
    if theirs := own_status_line(file.settings) or inherited:
        lines.append(f"Your status line keeps running, with Interverse's indicators after it: {theirs['command']}")
    names = ", ".join(f"/interverse:{name.removesuffix('.md')}" for name in COMMAND_FILES)
    lines.append(f"The slash commands are in {folder}: {names}.")
    return lines + [f"Kept your own {path}. Delete it and install again to get Interverse's." for path in kept]


def _inherited_status_line(project: Path | None) -> JsonObject:
    beneath = reversed(settings_layers(project)[:-1])
    return next(filter(None, (own_status_line(peek(path)) for path in beneath)), {})


def _wired_elsewhere(project: Path | None) -> list[Path | None]:
    here = Path(find_checkout(str(project or ".")).main)
    places = dict.fromkeys([None, *known_projects(), here])
    return [place for place in places if place != project and our_hooks(peek(settings_path(place)))]


def _keep_in_step(place: Path | None) -> list[str]:
    """The client runs a hook that two files share once only if both spell it alike."""
    path = settings_path(place)
    try:
        settings = load(path).settings
        wanted = wired(settings, _inherited_status_line(place))
        # A status line that the user has since replaced there is their choice, and no reason to rewire.
        is_replaced = not our_line(settings.get("statusLine"), "statusline")
        if wanted == settings or (is_replaced and wanted["hooks"] == settings["hooks"]):
            return []
        _wire(place)
    except Refusal as refusal:
        return [f"The wiring in {path} could not be brought into step, so events may be handled twice. {refusal}"]
    return [f"Brought the wiring in {path} into step with this one."]


def _unwire(path: Path) -> list[str]:
    file, backup = load(path), backup_path(path)
    content, original = None, JsonObject()
    with suppress(Refusal):
        _, content, original = load(backup)
    if (settings := unwired(file.settings, original)) == file.settings:
        return []
    if content is not None and settings == original:
        file.write(path, content)
        backup.unlink()
    elif settings or content is not None:
        file.save(settings)
    else:
        path.resolve().unlink()
    lines = [f"Removed the hooks and the status line from {path}."]
    return [*lines, f"Your later changes are kept, and so is {backup}."] if backup.exists() else lines


def _remove_commands(folder: Path, project: Path | None) -> list[str]:
    if not (ours := [path for path in folder.glob("*.md") if is_ours(path)]):
        return []
    for path in ours:
        path.unlink()
    for emptied in [folder, folder.parent, *([folder.parents[1]] if project else [])]:
        with suppress(OSError):
            emptied.rmdir()
    return [f"Removed the slash commands from {folder}."]


def _list_in_git_exclude(project: Path, *, is_wired: bool) -> None:
    """The wiring holds this machine's paths, and its backup may hold secrets. With no repository, nothing happens."""
    checkout = find_checkout(str(project))
    if not checkout.git_folder:
        return
    path, root = Path(checkout.common_folder, "info", "exclude"), Path(checkout.root)
    inside = "".join(f"/{part}" for part in project.resolve().relative_to(root).parts)
    start = re.sub(r"[\\*?\[]", r"\\\g<0>", inside).replace("\n", "?")
    # Worktrees share one exclude file, so each block names its checkout.
    heading = f"\n# interverse install --project, in {root.name!r}\n"
    lines = [heading, *(f"{start}/{name}\n" for name in WRITTEN)]
    block = "".join(lines) if is_wired else ""
    # An earlier version listed fewer slash commands.
    ours = re.escape("".join(lines[:3])) + "(?:" + re.escape(f"{start}/{COMMANDS}") + r"/\w+\.md\n)*"
    with suppress(OSError):
        content = os.fsdecode(path.read_bytes()) if path.exists() else ""
        before, *after = re.split(ours, content, maxsplit=1)
        if any(after) and not before.endswith("\n"):
            before += "\n"
        is_right = block in content if is_wired else not after
        if not is_right:
            mode = path.stat().st_mode & 0o777 if path.exists() else 0o644
            write_atomic(str(path.resolve()), os.fsencode("".join([before, *after, block])), mode=mode)
