"""The mistakes for which the client skips a whole settings file, our hooks with it. Pure.

These were tried on Claude Code 2.1.358. It has many more settings, so a file may be skipped for one that is not here.
"""

from collections.abc import Iterator

from hooks.wiring.hook_entries import Settings
from signals.base.fastjson import as_dict, as_list, as_number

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
