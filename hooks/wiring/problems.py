"""What `doctor` says about the wiring."""

from pathlib import Path

from hooks.events import HOOKED_EVENTS
from hooks.wiring.presence import our_hooks
from hooks.wiring.settings_file import load, settings_layers
from signals.home import command_line
from signals.refusal import Refusal


def wiring_problems(project: Path | None) -> list[tuple[str, str]]:
    """Each problem with its remedy."""
    try:
        files = [load(path) for path in settings_layers(project)]
    except Refusal as refusal:
        return [(str(refusal), "Fix the file.")]
    wired = {event for file in files for event, line in our_hooks(file.settings) if not line.missing_paths()}
    missing = [event for event in HOOKED_EVENTS if event not in wired]
    return [(f"No hook for {', '.join(missing)}.", f"Run {command_line('install')}")] if missing else []
