"""Reads and rewrites the client's settings files, keeping their layout, mode and links."""

import json
import math
import re
import stat
from pathlib import Path
from typing import NamedTuple

from signals.base.client_settings import LOCAL_SETTINGS, SETTINGS_LIMIT, own_settings_paths
from signals.base.fastjson import JsonObject, as_dict, as_list
from signals.base.files import read_bytes, read_object, write_atomic
from signals.base.home import client_config_path
from signals.base.refusal import Refusal

BACKUP_SUFFIX = ".before-interverse"
LEFT_ALONE = "It was left alone; fix it and try again."
DEPTH_LIMIT = 100


class SettingsFile(NamedTuple):
    path: Path
    content: bytes | None
    settings: JsonObject

    def save(self, settings: JsonObject) -> None:
        """As plain UTF-8, with the indent and line ends that the file has."""
        model = _decode(self.content or b"")
        indent = re.match(r"\s*\{\r?\n([ \t]+)", model)
        text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
        # A lone surrogate can only stand inside a string, where its backslash form is JSON's own escape.
        self.write(self.path, text.replace("\n", "\r\n" if "\r\n" in model else "\n").encode(errors="backslashreplace"))

    def write(self, target: Path, content: bytes) -> None:
        """Writes the file or its backup. A rename would get past the file's mode, which its owner set for a reason."""
        mode = 0o600 if self.content is None else stat.S_IMODE(self.path.stat().st_mode)
        if not mode & stat.S_IWUSR:
            raise Refusal(f"{self.path} is read-only, so it was left alone. Make it writable and try again.")
        write_atomic(str(target.resolve() if target == self.path else target), content, mode=mode, durable=True)


def settings_path(project: Path | None) -> Path:
    return project / LOCAL_SETTINGS if project else Path(client_config_path("settings.json"))


def settings_layers(project: Path | None) -> list[Path]:
    return list(map(Path, own_settings_paths(str(project or ""))))


def peek(path: Path) -> JsonObject:
    """For a file that is only consulted: empty where it cannot be read."""
    return read_object(str(path), SETTINGS_LIMIT)


def backup_path(path: Path) -> Path:
    return path.with_name(path.name + BACKUP_SUFFIX)


def load(path: Path) -> SettingsFile:
    """A missing or blank file holds no settings. Refuses one that could not be rewritten without loss."""
    try:
        content = read_bytes(str(path), SETTINGS_LIMIT)
        text = _decode(content)
        settings = json.loads(text if text.strip() else "{}", parse_constant=_finite, parse_float=_finite)
        _check_depth(settings)
        _check_shape(settings)
    except FileNotFoundError:
        return SettingsFile(path, None, {})
    except (OSError, ValueError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or error
        if isinstance(error, json.JSONDecodeError):
            cause = f"it is not valid JSON ({error})"
        raise Refusal(f"Cannot use {path}: {cause}. {LEFT_ALONE}") from error
    return SettingsFile(path, content, settings)


def _decode(content: bytes) -> str:
    return content.decode(json.detect_encoding(content))


def _finite(number: str) -> float:
    if not math.isfinite(float(number)):
        raise ValueError(f"it holds {number}, which is not a finite number")
    return float(number)


def _check_depth(value: object, depth: int = 0) -> None:
    if depth > DEPTH_LIMIT:
        raise ValueError(f"it is nested more than {DEPTH_LIMIT} levels deep")
    for item in value.values() if isinstance(value, dict) else as_list(value):
        _check_depth(item, depth + 1)


def _check_shape(settings: object) -> None:
    if not isinstance(settings, dict):
        raise ValueError("it must hold a JSON object")
    for key in ("hooks", "statusLine"):
        if not isinstance(settings.get(key, {}), dict):
            raise ValueError(f'"{key}" must be an object')
    for event, groups in settings.get("hooks", {}).items():
        if not isinstance(groups, list) or not all(isinstance(group, dict) for group in groups):
            raise ValueError(f'"hooks.{event}" must be a list of objects')
        if not all(isinstance(group.get("hooks", []), list) for group in groups):
            raise ValueError(f'"hooks" inside "hooks.{event}" must be a list')
    status = as_dict(settings.get("statusLine"))
    if not isinstance(status.get("command", ""), str) or status.get("type", "command") != "command":
        raise ValueError('"statusLine" must have the type "command", and text as its "command"')
