"""The slash commands that `install` writes. They are the plugin's, with another way to start Interverse."""

import json
from pathlib import Path

from signals.base.files import checksum, read_text, write_atomic
from signals.base.home import CODE_ROOT

PLUGIN = Path(CODE_ROOT, "hooks", "plugin")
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
        text = (PLUGIN / "commands" / name).read_text("utf-8").replace(PLUGINS_PROGRAM, program)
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
