"""Puts our status line around the user's own, and takes it away again. Pure."""

from hooks.wiring.hook_entries import Settings
from hooks.wiring.shell_lines import our_line, status_line
from signals.base.fastjson import as_dict, as_text


def with_status_line(settings: Settings, inherited: Settings) -> Settings:
    """`inherited` is the `statusLine` of another settings file, which this file's would hide."""
    own = own_status_line(settings)
    theirs = own or inherited
    command = status_line(as_text(theirs.get("command")), inherited=not own)
    current = as_dict(settings.get("statusLine"))
    return settings | {"statusLine": (current or inherited) | {"type": "command", "command": command}}


def without_status_line(settings: Settings, original: Settings) -> Settings:
    """`original`, from before `install`, may have had a `statusLine` with no command to wrap."""
    if not our_line(settings.get("statusLine"), "statusline"):
        return settings
    if own := own_status_line(settings):
        return settings | {"statusLine": own}
    if "statusLine" in original and not own_status_line(original):
        return settings | {"statusLine": original["statusLine"]}
    return {key: value for key, value in settings.items() if key != "statusLine"}


def own_status_line(settings: Settings) -> Settings:
    """The `statusLine` that the user put in this file, whether or not we have wrapped it. Empty if none."""
    entry = as_dict(settings.get("statusLine"))
    line = our_line(entry, "statusline")
    if line is None:
        return entry if entry.get("command") else {}
    return entry | {"command": line.wrapped} if line.wrapped and not line.inherited else {}
