"""What `doctor` says about the wiring, and why the client would not run hooks that are wired."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from hooks.wiring.entries import HOOKED_EVENTS, all_hooks, our_hooks, our_line
from hooks.wiring.installer import place_command
from hooks.wiring.other_plugins import doubled_work, own_plugin
from hooks.wiring.settings_file import LEFT_ALONE, SettingsFile, load, peek, settings_layers, settings_path
from hooks.wiring.slash_commands import COMMAND_FILES, commands_folder
from signals.base.client_settings import is_switched_on, managed_settings
from signals.base.fastjson import JsonObject, as_dict, as_list, as_number, as_text
from signals.base.home import client_config_path, launcher
from signals.base.refusal import Refusal
from signals.companions.ecosystem import OWN_NAME

BY_HAND = re.compile(r"""(?:manage\.py|interverse)['"]? (?:hook|record_sample)\b""")
# Without one of these, runs are lost. Events that were added later only serve newer features.
FIRST_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"),
    *("PostToolUseFailure", "SubagentStop", "Stop", "SessionEnd"),
)
HOOKLESS_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
TEXT, FLAG, LIST, OBJECT, NUMBER = "text", "true or false", "a list", "an object", "a number"
_PYTHON_TYPES = {TEXT: (str,), FLAG: (bool,), LIST: (list,), OBJECT: (dict,), NUMBER: (int, float)}
TYPES = {
    TEXT: "model apiKeyHelper outputStyle language agent plansDirectory permissions.defaultMode",
    FLAG: "disableAllHooks includeCoAuthoredBy alwaysThinkingEnabled enableAllProjectMcpServers respectGitignore "
    "spinnerTipsEnabled autoCompactEnabled autoMemoryEnabled skipDangerousModePermissionPrompt verbose sandbox.enabled",
    LIST: "permissions.allow permissions.deny permissions.ask permissions.additionalDirectories "
    "companyAnnouncements availableModels",
    OBJECT: "env permissions sandbox enabledPlugins attribution fileSuggestion worktree",
    NUMBER: "cleanupPeriodDays statusLine.padding",
}
PERMISSION_MODES = ("default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")
# A bad hook of another event is skipped alone. These can forbid things, so the client takes no chances.
GUARDING_EVENTS = ("PreToolUse", "PermissionRequest")
HOOK_NEEDS = {"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt", "mcp_tool": "tool"}


class Problem(NamedTuple):
    text: str
    remedy: str
    kind: Literal["unwired", "losing events", "minor"] = "minor"


def wiring_problems(project: Path | None) -> list[Problem]:
    """Each problem with its remedy, for a session in this project. The plugin counts as wiring."""
    files, problems = _load_layers(project)
    by_hand = [file for file in files if _is_wired_by_hand(file)]
    if wired := [file for file in files if our_hooks(file.settings)]:
        for file in wired:
            problems += _faults(file)
        if len({line.paths for file in wired for line in our_hooks(file.settings) if not line.missing_paths}) > 1:
            places = " and ".join(str(file.path) for file in wired)
            text = f"The hooks in {places} differ, so each event is handled twice."
            problems.append(Problem(text, _reinstall(wired[-1])))
        shown = next((file for file in reversed(files) if "statusLine" in file.settings), wired[-1])
        if not our_line(shown.settings.get("statusLine"), "statusline"):
            text = f"The status line in {shown.path} lacks Interverse's indicators and its context figures."
            problems.append(Problem(text, _reinstall(shown, project)))
        for file in by_hand:
            problems.append(Problem(f"A hand-written hook in {file.path} runs Interverse again.", "Remove it."))
    elif not by_hand and not any(map(our_hooks, managed_settings().values())):
        problems += _plugin_problems(project)
    return [*problems, *why_hooks_are_skipped(project), *(Problem(*work) for work in doubled_work(project))]


def why_hooks_are_skipped(project: Path | None) -> list[Problem]:
    """What would keep the client from running hooks that are wired."""
    causes, used = [], []
    for file in _load_layers(project)[0]:
        if not (mistake := next(fatal_mistakes(file.settings), None)):
            used.append(file)
        elif our_hooks(file.settings) or _is_wired_by_hand(file) or own_plugin([file.path]):
            text = f"Claude Code skips all of {file.path}, with Interverse's hooks: {mistake}."
            causes.append((text, "Fix that in an editor."))
    return [Problem(text, remedy, "losing events") for text, remedy in (*causes, *_switches_against_us(used))]


def _load_layers(project: Path | None) -> tuple[list[SettingsFile], list[Problem]]:
    files, problems = [], []
    for path in settings_layers(project):
        try:
            files.append(load(path))
        except Refusal as refusal:
            text = str(refusal).removesuffix(f" {LEFT_ALONE}")
            problems.append(Problem(text, "Fix that file in an editor.", "losing events"))
    return files, problems


def _is_wired_by_hand(file: SettingsFile) -> bool:
    theirs = [hook for _event, _matcher, hook in all_hooks(file.settings) if not our_line(hook, "hook")]
    return any(BY_HAND.search(as_text(hook.get("command"))) for hook in theirs)


def _reinstall(file: SettingsFile, project: Path | None = None) -> str:
    is_the_users = file.path == settings_path(None)
    return "Run " + place_command("install", None if is_the_users else project or file.path.parents[1])


def _faults(file: SettingsFile) -> Iterator[Problem]:
    lines, remedy = our_hooks(file.settings), _reinstall(file)
    if gone := sorted({path for line in lines for path in line.missing_paths}):
        text = f"The hooks in {file.path} do nothing, because {' and '.join(gone)} cannot be found."
        yield Problem(text, remedy, "losing events")
    elif others := [line.paths[1] for line in lines if not os.path.samefile(line.paths[1], launcher())]:
        yield Problem(f"The hooks in {file.path} run another copy of Interverse, {min(others)}.", remedy)
    heard = defaultdict(set)
    for event, matcher, hook in all_hooks(file.settings):
        if our_line(hook, "hook"):
            heard[event].update(matcher.split("|"))
    missing = [event for event in HOOKED_EVENTS if event not in heard]
    if set(missing) & set(FIRST_EVENTS):
        yield Problem(f"{file.path} has no Interverse hook for {', '.join(missing)}.", remedy, "losing events")
    else:
        for event, wanted in HOOKED_EVENTS.items():
            if wanted and event in heard and "*" not in heard[event]:
                missing += [f"{event} of {tool}" for tool in wanted.split("|") if tool not in heard[event]]
        if missing:
            text = f"The hooks in {file.path} are an earlier version's, and do not listen to {', '.join(missing)}."
            yield Problem(text, remedy)
    folder = commands_folder(file.path)
    if absent := [name for name in COMMAND_FILES if not (folder / name).exists()]:
        yield Problem(f"Slash commands are missing from {folder}: {', '.join(absent)}.", remedy)


def _plugin_problems(project: Path | None) -> Iterator[Problem]:
    key = own_plugin(settings_layers(project))
    install = place_command("install", None)
    marketplace = peek(Path(client_config_path("plugins", "known_marketplaces.json"))).get(key.partition("@")[2])
    clone = as_text(as_dict(as_dict(marketplace).get("source")).get("path"))
    if not key:
        yield Problem("Interverse is not wired into Claude Code, so nothing is recorded.", f"Run {install}", "unwired")
    elif not shutil.which(OWN_NAME) and not (clone and os.path.exists(f"{clone}/.venv/bin/python")):
        remedy = f"Put the interverse command on PATH, or run {install}"
        yield Problem(f"The plugin {key} cannot find the package.", remedy, "losing events")


def _switches_against_us(files: list[SettingsFile]) -> Iterator[tuple[str, str]]:
    managed = [SettingsFile(Path(path), None, settings) for path, settings in managed_settings().items()]
    in_effect = files + managed
    is_managed = any(our_hooks(file.settings) for file in managed)  # then a user's settings cannot switch them off
    path, value = _last_setting(managed if is_managed else in_effect, "disableAllHooks")
    if value is True:
        remedy = 'Remove its "disableAllHooks", or ask whoever manages it to.'
        yield f"{path} switches off all hooks, so nothing is recorded.", remedy
    path, value = _last_setting(managed, "allowManagedHooksOnly")
    if value is True and not is_managed and not own_plugin([file.path for file in managed]):
        remedy = "Ask whoever manages it to add Interverse's hooks there. Until then, import your transcripts."
        yield f'{path} has "allowManagedHooksOnly", so nothing is recorded.', remedy
    path, value = _last_setting(managed, "strictPluginOnlyCustomization")
    is_strict = value is True or "hooks" in as_list(value)
    if is_strict and not is_managed and not own_plugin([file.path for file in in_effect]):
        remedy = "Uninstall, and use Interverse's plugin instead."
        yield f'{path} has "strictPluginOnlyCustomization", so only the hooks of plugins run.', remedy
    variables = dict(os.environ)
    for file in in_effect:
        variables |= as_dict(file.settings.get("env"))
    for name in HOOKLESS_MODES:
        if is_switched_on(variables.get(name)):
            remedy = 'Remove it from the environment, or from "env" in the settings.'
            yield f"With {name} set, Claude Code runs no hooks, so nothing is recorded.", remedy


def _last_setting(files: list[SettingsFile], name: str) -> tuple[Path | None, object]:
    for file in reversed(files):
        if name in file.settings:
            return file.path, file.settings[name]
    return None, None


def fatal_mistakes(settings: JsonObject) -> Iterator[str]:
    """Those for which Claude Code 2.1.358 skips a whole file. It has many more settings than these."""
    for expected, names in TYPES.items():
        for name in names.split():
            outer, _, inner = name.rpartition(".")
            holder = as_dict(settings.get(outer)) if outer else settings
            if inner in holder and type(holder[inner]) not in _PYTHON_TYPES[expected]:
                yield f'"{name}" must be {expected}'
    if as_dict(settings.get("permissions")).get("defaultMode", "default") not in PERMISSION_MODES:
        yield f'"permissions.defaultMode" must be one of {", ".join(PERMISSION_MODES)}'
    if settings.get("cleanupPeriodDays") == 0:
        yield '"cleanupPeriodDays" must be above 0'
    for plugin, switch in as_dict(settings.get("enabledPlugins")).items():
        if not isinstance(switch, bool | list):
            yield f'"enabledPlugins.{plugin}" must be {FLAG}'
    if "statusLine" in settings and not {"type", "command"} <= as_dict(settings["statusLine"]).keys():
        yield '"statusLine" must have a "type" and a "command"'
    for event in GUARDING_EVENTS:
        for group in as_list(as_dict(settings.get("hooks")).get(event)):
            for mistake in _group_mistakes(as_dict(group)):
                yield f'in "hooks.{event}", {mistake}'


def _group_mistakes(group: JsonObject) -> Iterator[str]:
    if not isinstance(group.get("matcher", ""), str):
        yield '"matcher" must be text, such as "Bash|Edit"'
    if "hooks" not in group:
        yield 'each entry must have a list of "hooks"'
    for hook in map(as_dict, as_list(group.get("hooks"))):
        needed = HOOK_NEEDS.get(str(hook.get("type")))
        if needed is None:
            yield f'a hook\'s "type" must be one of {", ".join(HOOK_NEEDS)}'
        elif not isinstance(hook.get(needed), str):
            yield f'a hook of the type "{hook["type"]}" must have text as its "{needed}"'
        if (as_number(hook.get("timeout", 1)) or 0) <= 0:
            yield 'a hook\'s "timeout" must be a number above 0'
        if not isinstance(hook.get("async", False), bool):
            yield f'a hook\'s "async" must be {FLAG}'
