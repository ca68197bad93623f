"""The plugins that the client runs beside our hooks, and the bash ones whose work Interverse takes over."""

from pathlib import Path

from hooks.wiring.settings_file import peek, settings_layers
from signals.base.checkout import find_checkout
from signals.base.fastjson import JsonObject, as_dict
from signals.base.home import command_line, shell_quote
from signals.companions.ecosystem import OWN_NAME, installed_plugins

INTERSPECT_DATABASE = ".clavain/interspect/interspect.db"
DOUBLED_WORK = {
    "interspect": "also records agents and runs canaries on the same routing file",
    "interpulse": "also warns the model about context pressure",
    "interstat": "also writes the token budget signal",
}
# Later versions of intercheck left this to interpulse.
PRESSURE_HOOK = "hooks/context-monitor.sh"


def own_plugin(paths: list[Path]) -> str:
    """`interverse@MARKETPLACE`, if these settings files switch it on."""
    return next((key for key, is_on in _switches(paths).items() if is_on and key.partition("@")[0] == OWN_NAME), "")


def doubled_work(project: Path | None) -> list[tuple[str, str]]:
    """For each bash plugin that does what Interverse does: what is doubled, and how to stop that."""
    installed, switches = installed_plugins(), _switches(settings_layers(project))
    keys = {name: f"{name}@{Path(folder).parents[1].name}" for name, folder in installed.items()}
    work = dict(DOUBLED_WORK)
    if "intercheck" in installed and Path(installed["intercheck"], PRESSURE_HOOK).exists():
        work["intercheck"] = DOUBLED_WORK["interpulse"]
    return [
        (f"The bash plugin {name} {what}.", f"Disable it: claude plugin disable {shell_quote(keys[name])}")
        for name, what in work.items()
        if name in keys and switches.get(keys[name], True)
    ]


def import_advice(folder: Path) -> list[str]:
    checkout = find_checkout(str(folder))
    for database in (Path(root, INTERSPECT_DATABASE) for root in (folder, checkout.root, checkout.main)):
        if database.is_file():
            command = command_line("import_interspect", str(database))
            return [f"The bash plugin interspect has history here. Bring it in, then disable that plugin: {command}"]
    if "interspect" in installed_plugins():
        command = command_line("import_interspect", INTERSPECT_DATABASE)
        return [f"To keep the history of the bash plugin interspect, run this in each project that has it: {command}"]
    return []


def _switches(paths: list[Path]) -> JsonObject:
    return {key: is_on for path in paths for key, is_on in as_dict(peek(path).get("enabledPlugins")).items()}
