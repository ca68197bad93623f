"""Finds the folder that a synthesis run says it wrote to."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

MAX_CANDIDATES = 200
_PATH = r"""(?:`([^`\n]{1,500})`|"([^"\n]{1,500})"|(?<!\w)'([^'\n]{1,500})'|([^\s`"'*,;=<>()\[\]]{1,500}))"""
_ANY_PATH = re.compile(_PATH)
_LABELS = (
    r"""\boutput[ _-]?(?:dir|directory|folder|path)\b[*`"'}]{0,3} {0,3}(?:[=:|]|is\b)?""",
    r"""\b(?:reports?|results?|verdicts?)[ _-]?(?:dir|directory|folder)\b[*`"'}]{0,3} {0,3}(?:[=:|]|is\b)""",
    r"\b(?:outputs|reports|(?:output|report|verdict) files|synthesis) (?:\w+ ){0,2}(?:in|under|from|to):?",
)
_EXPLICIT, _LABELLED, _DESCRIBED = (re.compile(rf"{label}[*\s]{{0,8}}{_PATH}", re.I) for label in _LABELS)
_OUTPUT_FILES = ("/synthesis.md", "/findings.json", "/synthesis.json")
_PROJECT_VARIABLE = re.compile(r"^\$?\{?(?:CLAUDE_PROJECT_DIR|PROJECT_ROOT|PWD)\}?/")


def named_folders(text: str, project: Path) -> list[Path]:
    """Existing folders inside the project, the most explicit first."""
    root = Path(os.path.realpath(project))
    names = chain(_after(_EXPLICIT, text), _after(_LABELLED, text), _parents_of_output(text), _described(text))
    folders = (_existing_folder(name, root) for name in list(dict.fromkeys(names))[:MAX_CANDIDATES])
    return list(dict.fromkeys(filter(None, folders)))


def _path(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].strip().rstrip(".:")


def _after(label: re.Pattern[str], text: str) -> Iterator[str]:
    for match in label.finditer(text):
        # An unquoted path with spaces runs to the end of its line.
        start = match.start(match.lastindex or 0)
        yield text[start : start + 500].partition("\n")[0].strip()
        yield _path(match)


def _parents_of_output(text: str) -> Iterator[str]:
    for line in text.splitlines():
        if any(name in line.lower() for name in _OUTPUT_FILES):
            paths = map(_path, _ANY_PATH.finditer(line))
            yield from (os.path.dirname(path) for path in paths if path.lower().endswith(_OUTPUT_FILES))


def _described(text: str) -> Iterator[str]:
    """In a sentence, only a slash tells a folder from a word."""
    return (path for path in map(_path, _DESCRIBED.finditer(text)) if "/" in path)


def _existing_folder(name: str, root: Path) -> Path | None:
    try:
        folder = Path(os.path.realpath(root / _PROJECT_VARIABLE.sub("", name)))
        return folder if root in folder.parents and folder.is_dir() else None
    except (OSError, ValueError):
        return None
