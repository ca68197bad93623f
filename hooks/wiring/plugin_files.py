"""The plugin's files. `install` copies its slash commands; `python -m hooks.wiring.plugin_files` makes the rest."""

import json
import tomllib
from pathlib import Path

from hooks.wiring.entries import hook_groups
from signals.base.files import checksum, read_text, write_atomic
from signals.base.home import CODE_ROOT
from signals.companions.ecosystem import OWN_MANIFEST_PATH

ROOT = Path(CODE_ROOT)
PLUGIN = "hooks/plugin"
PLUGINS_PROGRAM = 'sh "${CLAUDE_PLUGIN_ROOT}/scripts/interverse.sh"'
COMMAND_FILES = ("report.md", "status.md", "findings.md", "quality.md", "correct.md", "revert.md")
SIGNATURE = "<!-- Written by `interverse install`. Once edited, it is left alone. {} -->\n"


def commands_folder(settings: Path) -> Path:
    return settings.parent / "commands" / "interverse"


def write_commands(folder: Path, program: str) -> list[Path]:
    """`program` is the shell line that starts Interverse. Returns the user's own files, which were left as they are."""
    # The client would fill in a `$1` in a path. A `$` always stands in single quotes, where `''` adds nothing.
    program, theirs = program.replace("$", "$''"), []
    for name in COMMAND_FILES:
        if (path := folder / name).is_symlink() or (path.exists() and not is_ours(path)):
            theirs.append(path)
            continue
        text = (ROOT / PLUGIN / "commands" / name).read_text("utf-8").replace(PLUGINS_PROGRAM, program)
        text = text.replace(_in_header(PLUGINS_PROGRAM), _in_header(program))
        write_atomic(str(path), (text + SIGNATURE.format(checksum(text))).encode(), mode=0o644)
    return theirs


def is_ours(path: Path) -> bool:
    content = read_text(str(path))
    text = content[: -len(SIGNATURE.format(checksum("")))]
    return not path.is_symlink() and content == text + SIGNATURE.format(checksum(text))


def _in_header(program: str) -> str:
    """There it stands inside double quotes."""
    return json.dumps(program, ensure_ascii=False)[1:-1]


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
