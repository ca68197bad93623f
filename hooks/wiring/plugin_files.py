"""Makes the plugin's manifests and hooks from the table that `install` uses: `python -m hooks.wiring.plugin_files`."""

import json
import tomllib
from pathlib import Path

from hooks.wiring.entries import hook_groups
from hooks.wiring.slash_commands import PLUGIN, PLUGINS_PROGRAM
from signals.base.home import CODE_ROOT
from signals.companions.ecosystem import OWN_MANIFEST_PATH

ROOT = Path(CODE_ROOT)


def plugin_files() -> dict[str, str]:
    """Path in the repository to content."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    about = {"name": project["name"], "description": project["description"]}
    maker = {"name": "Interverse"}
    manifest = about | {"version": project["version"], "author": maker, "license": project["license"]}
    marketplace = about | {"owner": maker, "plugins": [about | {"source": f"./{PLUGIN}"}]}
    return {
        ".claude-plugin/marketplace.json": _json(marketplace),
        f"{PLUGIN}/.claude-plugin/plugin.json": _json(manifest),
        f"{PLUGIN}/.claude-plugin/integration.json": Path(OWN_MANIFEST_PATH).read_text(),
        f"{PLUGIN}/hooks/hooks.json": _json({"hooks": hook_groups(f"{PLUGINS_PROGRAM} hook --plugin || true")}),
    }


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


if __name__ == "__main__":
    for name, content in plugin_files().items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(content)
