"""A project's settings, from `.clavain/interspect/confidence.json`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from evidence.project_files import CONFIDENCE_FILE
from signals.base import fastjson
from signals.base.files import read_bytes
from signals.base.text import printable

JUDGES = ("statistical", "threshold")
BOUNDS = {
    "min_sessions": (0, 1_000_000),
    "min_diversity": (0, 1_000_000),
    "min_events": (0, 1_000_000),
    "min_agent_wrong_pct": (0, 100),
    "canary_window_uses": (1, 1000),
    "canary_window_days": (1, 365),
    "canary_min_baseline": (1, 1000),
    "canary_alert_pct": (1, 100),
}


@dataclass(frozen=True)
class Confidence:
    min_sessions: int = 3
    min_diversity: int = 2
    min_events: int = 5
    min_agent_wrong_pct: int = 80
    canary_window_uses: int = 20
    canary_window_days: int = 14
    canary_min_baseline: int = 15
    canary_alert_pct: int = 20
    canary_noise_floor: float = 0.1
    canary_judge: str = "statistical"
    canary_auto_revert: bool = False
    enforce_overrides: bool = True


def read_confidence(root: str) -> tuple[Confidence, list[str]]:
    """A checkout's settings, and a warning for each that could not be taken as written."""
    try:
        values = fastjson.loads(read_bytes(os.path.join(root, CONFIDENCE_FILE)))
    except (FileNotFoundError, NotADirectoryError):
        return Confidence(), []
    except (OSError, ValueError) as error:
        return Confidence(), [f"{CONFIDENCE_FILE} cannot be read, so the defaults apply: {error}"]
    if not isinstance(values, dict):
        return Confidence(), [f"{CONFIDENCE_FILE} must hold a JSON object, so the defaults apply"]
    return check_confidence(values)


def check_confidence(values: Mapping[str, Any]) -> tuple[Confidence, list[str]]:
    given = {key.strip().lower(): value for key, value in values.items()}
    taken, warnings = {}, []
    for field in fields(Confidence):
        if field.name in given:
            taken[field.name], need = _check(field.name, given[field.name], field.default)
            if need:
                written, used = _shown(given[field.name]), fastjson.dumps(taken[field.name])
                warnings.append(f"confidence.json: {field.name} is {written} but must be {need}; using {used}")
    return Confidence(**taken), warnings


def _shown(value: Any) -> str:
    return "a list or an object" if isinstance(value, dict | list) else printable(fastjson.dumps(value), 40)


def _check(name: str, value: Any, default: Any) -> tuple[Any, str]:
    """The value to use and, where that is not the one given, what the setting must be."""
    if isinstance(default, bool):
        return (value, "") if isinstance(value, bool) else (default, "true or false")
    if isinstance(default, str):
        word = fastjson.as_text(value).strip().lower()
        return (word, "") if word in JUDGES else (default, " or ".join(JUDGES))
    number = fastjson.as_number(value)
    if isinstance(default, float):
        return (number, "") if number is not None and 0 < number < 10 else (default, "above 0 and below 10")
    if number is None or number != int(number):
        return default, "a whole number"
    low, high = BOUNDS[name]
    return (int(number), "") if low <= number <= high else (int(min(max(number, low), high)), f"from {low} to {high}")
