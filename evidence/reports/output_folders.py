"""Finds the folder that a synthesis run says it wrote to."""

import os
import re
from pathlib import Path

MAX_CANDIDATES = 50
_PATH = r"""(?:`([^`\n]{1,500})`|"([^"\n]{1,500})"|'([^'\n]{1,500})'|([^\s`"'*,;<>()\[\]]{1,500}))"""
_LABEL = r"\b(?:output|reports?|reviews?|results?|verdicts?)[ _-]?(?:dir|directory|folder|path)\b"
_LABELLED = re.compile(rf"{_LABEL}[*`\"'}}]{{0,3}} {{0,3}}(?:[=:|]|is\b)?[*\s]{{0,8}}{_PATH}", re.I)
_ANY_PATH = re.compile(_PATH)
_OUTPUT_FILES = ("/synthesis.md", "/findings.json", "/synthesis.json")


def named_folders(text: str, project: Path) -> list[Path]:
    """Existing folders inside the project, the most explicit first."""
    root = Path(os.path.realpath(project))
    names = list(dict.fromkeys([*_labelled(text), *_parents_of_output(text)]))[:MAX_CANDIDATES]
    return list(dict.fromkeys(folder for name in names if (folder := _existing_folder(name, root))))


def _path(match: re.Match[str]) -> str:
    return next(group for group in match.groups() if group).strip().rstrip(".:")


def _labelled(text: str) -> list[str]:
    matches = sorted(_LABELLED.finditer(text), key=lambda match: not match[0].lower().startswith("output"))
    return [_path(match) for match in matches]


def _parents_of_output(text: str) -> list[str]:
    lines = (line for line in text.splitlines() if any(name in line for name in _OUTPUT_FILES))
    paths = (_path(match) for line in lines for match in _ANY_PATH.finditer(line))
    return [os.path.dirname(path) for path in paths if path.endswith(_OUTPUT_FILES)]


def _existing_folder(name: str, root: Path) -> Path | None:
    try:
        folder = Path(os.path.realpath(root / name))
        return folder if root in folder.parents and folder.is_dir() else None
    except (OSError, ValueError):
        return None
