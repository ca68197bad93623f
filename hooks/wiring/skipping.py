"""Why the client would not run hooks that are wired: each cause with its remedy."""

import os
from collections.abc import Iterator
from pathlib import Path

from hooks.wiring.entries import Settings
from hooks.wiring.presence import our_hooks
from hooks.wiring.settings_file import SettingsFile, managed_files
from signals.base.fastjson import as_dict, as_list, as_number
from signals.companions.ecosystem import OWN_NAME

HOOKLESS_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
Cause = tuple[str, str]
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


def skipped_files(files: list[SettingsFile], by_hand: list[SettingsFile]) -> Iterator[Cause]:
    """`by_hand` are those of `files` with a hand-written hook of ours."""
    for file in files:
        runs_us = our_hooks(file.settings) or file in by_hand or _enables_plugin(file)
        if runs_us and (mistake := next(fatal_mistakes(file.settings), None)):
            yield f"Claude Code skips all of {file.path}, with Interverse's hooks: {mistake}.", "Fix that in an editor."


def switches_against_us(files: list[SettingsFile]) -> Iterator[Cause]:
    managed = managed_files()
    in_effect = [file for file in files if not any(fatal_mistakes(file.settings))] + managed
    if any(our_hooks(file.settings) for file in managed):
        yield from _disabled(managed)  # a user's settings cannot switch managed hooks off
    else:
        yield from _disabled(in_effect)
        yield from _forbidden(managed, is_by_plugin=any(map(_enables_plugin, in_effect)))
    yield from _hookless_modes(in_effect)


def _disabled(files: list[SettingsFile]) -> Iterator[Cause]:
    path, value = _last_setting(files, "disableAllHooks")
    if value is True:
        yield (
            f"{path} switches off all hooks, so nothing is recorded.",
            'Remove its "disableAllHooks", or ask whoever manages it to.',
        )


def _forbidden(managed: list[SettingsFile], *, is_by_plugin: bool) -> Iterator[Cause]:
    path, value = _last_setting(managed, "allowManagedHooksOnly")
    if value is True and not any(map(_enables_plugin, managed)):
        yield (
            f'{path} has "allowManagedHooksOnly", so nothing is recorded.',
            "Ask whoever manages it to add Interverse's hooks there. Until then, import your transcripts.",
        )
    path, value = _last_setting(managed, "strictPluginOnlyCustomization")
    if (value is True or "hooks" in as_list(value)) and not is_by_plugin:
        yield (
            f'{path} has "strictPluginOnlyCustomization", so only the hooks of plugins run.',
            "Uninstall, and use Interverse's plugin instead.",
        )


def _hookless_modes(files: list[SettingsFile]) -> Iterator[Cause]:
    variables = dict(os.environ)
    for file in files:
        variables |= as_dict(file.settings.get("env"))
    for name in HOOKLESS_MODES:
        if str(variables.get(name, "")).lower() in ("1", "true", "yes", "on"):
            yield (
                f"With {name} set, Claude Code runs no hooks, so nothing is recorded.",
                'Remove it from the environment, or from "env" in the settings.',
            )


def _enables_plugin(file: SettingsFile) -> bool:
    switches = as_dict(file.settings.get("enabledPlugins"))
    return any(is_on and key.partition("@")[0] == OWN_NAME for key, is_on in switches.items())


def _last_setting(files: list[SettingsFile], name: str) -> tuple[Path | None, object]:
    for file in reversed(files):
        if name in file.settings:
            return file.path, file.settings[name]
    return None, None


def fatal_mistakes(settings: Settings) -> Iterator[str]:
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


def _group_mistakes(group: Settings) -> Iterator[str]:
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
