"""What `doctor` says about the wiring."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from hooks.client.events import HOOKED_EVENTS
from hooks.wiring.installer import place_command
from hooks.wiring.other_plugins import doubled_work, enabled_plugins
from hooks.wiring.presence import all_hooks, our_hooks, our_line
from hooks.wiring.settings_file import SettingsFile, load, managed_files, peek, settings_layers, settings_path
from hooks.wiring.skipping import skipped_files, switches_against_us
from hooks.wiring.slash_commands import COMMAND_FILES, commands_folder
from signals.base.fastjson import as_dict, as_text
from signals.base.home import client_config_path, launcher
from signals.base.refusal import Refusal
from signals.companions.ecosystem import OWN_NAME

BY_HAND = re.compile(r"""(?:manage\.py|interverse)['"]? (?:hook|record_sample)\b""")
# Without one of these, runs are lost. Events that were added later only serve newer features.
FIRST_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"),
    *("PostToolUseFailure", "SubagentStop", "Stop", "SessionEnd"),
)


class Problem(NamedTuple):
    text: str
    remedy: str
    kind: Literal["unwired", "losing events", "minor"] = "minor"


def wiring_problems(project: Path | None) -> list[Problem]:
    """Each problem with its remedy, for a session in this project. The plugin counts as wiring."""
    files, problems = _load_layers(project)
    wired = [file for file in files if our_hooks(file.settings)]
    by_hand = [file for file in files if _is_wired_by_hand(file)]
    if wired:
        for file in wired:
            problems += _faults(file, _reinstall(file))
        problems += _doubled_hooks(wired)
        problems += _hidden_status_line(files, wired[-1], project)
        for file in by_hand:
            problems.append(Problem(f"A hand-written hook in {file.path} runs Interverse again.", "Remove it."))
    elif not by_hand and not any(our_hooks(file.settings) for file in managed_files()):
        problems += _plugin_problems(project)
    return [*problems, *why_hooks_are_skipped(project), *(Problem(*work) for work in doubled_work(project))]


def why_hooks_are_skipped(project: Path | None) -> list[Problem]:
    """What would keep the client from running hooks that are wired."""
    files, _ = _load_layers(project)
    by_hand = [file for file in files if _is_wired_by_hand(file)]
    causes = [*skipped_files(files, by_hand), *switches_against_us(files)]
    return [Problem(text, remedy, "losing events") for text, remedy in causes]


def _load_layers(project: Path | None) -> tuple[list[SettingsFile], list[Problem]]:
    files, problems = [], []
    for path in settings_layers(project):
        try:
            files.append(load(path))
        except Refusal as refusal:
            problems.append(
                Problem(f"Cannot use {path}: {refusal.__cause__}.", "Fix that file in an editor.", "losing events")
            )
    return files, problems


def _is_wired_by_hand(file: SettingsFile) -> bool:
    theirs = [hook for _event, hook in all_hooks(file.settings) if not our_line(hook, "hook")]
    return any(BY_HAND.search(as_text(hook.get("command"))) for hook in theirs)


def _reinstall(file: SettingsFile) -> str:
    return "Run " + place_command("install", None if file.path == settings_path(None) else file.path.parents[1])


def _faults(file: SettingsFile, remedy: str) -> Iterator[Problem]:
    hooks = our_hooks(file.settings)
    scripts = {line.paths[1] for _event, line in hooks}
    if gone := sorted({path for _event, line in hooks for path in line.missing_paths()}):
        yield Problem(
            f"The hooks in {file.path} do nothing, because {' and '.join(gone)} cannot be found.",
            remedy,
            "losing events",
        )
    elif others := sorted(path for path in scripts if not os.path.samefile(path, launcher())):
        yield Problem(f"The hooks in {file.path} run another copy of Interverse, {others[0]}.", remedy)
    missing = [event for event in HOOKED_EVENTS if event not in dict(hooks)]
    if set(missing) & set(FIRST_EVENTS):
        yield Problem(f"{file.path} has no Interverse hook for {', '.join(missing)}.", remedy, "losing events")
    elif unheard := missing + _unmatched_tools(file):
        text = f"The hooks in {file.path} are an earlier version's, and do not listen to {', '.join(unheard)}."
        yield Problem(text, remedy)
    folder = commands_folder(file.path)
    if absent := [name for name in COMMAND_FILES if not (folder / name).exists()]:
        yield Problem(f"Slash commands are missing from {folder}: {', '.join(absent)}.", remedy)


def _unmatched_tools(file: SettingsFile) -> list[str]:
    """The tools that an event's hook should listen to, and that its matcher leaves out."""
    unmatched = []
    for event, wanted in HOOKED_EVENTS.items():
        matched: set[str] = set()
        for group in file.settings["hooks"].get(event, []):
            if any(our_line(hook, "hook") for hook in group.get("hooks", [])):
                matched.update((as_text(group.get("matcher")) or "*").split("|"))
        if wanted and matched and "*" not in matched:
            unmatched += [f"{event} of {tool}" for tool in wanted.split("|") if tool not in matched]
    return unmatched


def _doubled_hooks(wired: list[SettingsFile]) -> Iterator[Problem]:
    live = {line.paths for file in wired for _event, line in our_hooks(file.settings) if not line.missing_paths()}
    if len(live) > 1:
        places = " and ".join(str(file.path) for file in wired)
        yield Problem(f"The hooks in {places} differ, so each event is handled twice.", _reinstall(wired[-1]))


def _hidden_status_line(files: list[SettingsFile], wired: SettingsFile, project: Path | None) -> Iterator[Problem]:
    shown = next((file for file in reversed(files) if "statusLine" in file.settings), wired)
    if not our_line(shown.settings.get("statusLine"), "statusline"):
        remedy = "Run " + place_command("install", None if shown.path == settings_path(None) else project)
        yield Problem(f"The status line in {shown.path} lacks Interverse's indicators and its context figures.", remedy)


def _plugin_problems(project: Path | None) -> Iterator[Problem]:
    key = enabled_plugins(project).get(OWN_NAME)
    install = place_command("install", None)
    if not key:
        yield Problem("Interverse is not wired into Claude Code, so nothing is recorded.", f"Run {install}", "unwired")
    elif not shutil.which(OWN_NAME) and not _is_run_from_a_clone(key.partition("@")[2]):
        yield Problem(
            f"The plugin {key} cannot find the package.",
            f"Put the interverse command on PATH, or run {install}",
            "losing events",
        )


def _is_run_from_a_clone(marketplace: str) -> bool:
    known = peek(Path(client_config_path("plugins", "known_marketplaces.json")))
    folder = as_text(as_dict(as_dict(known.get(marketplace)).get("source")).get("path"))
    return bool(folder) and os.path.exists(os.path.join(folder, ".venv", "bin", "python"))
