"""Why the client would not run hooks that are wired: each cause with its remedy."""

import os
from collections.abc import Iterator
from pathlib import Path

from hooks.wiring.managed_settings import managed_files
from hooks.wiring.presence import our_hooks
from hooks.wiring.setting_types import fatal_mistakes
from hooks.wiring.settings_file import SettingsFile
from signals.base.fastjson import as_dict, as_list
from signals.companions.plugins import OWN_NAME

HOOKLESS_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
Cause = tuple[str, str]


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
