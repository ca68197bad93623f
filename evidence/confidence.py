"""A project's settings, from `.clavain/interspect/confidence.json`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from evidence.agents import MAX_NAME_LENGTH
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
PRICE_KINDS = ("input", "output", "cache_read", "cache_write")
MAX_TABLE_ENTRIES = 500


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
    store_finding_details: bool = True
    reviewer_roles: dict[str, str] = field(default_factory=dict, hash=False)  # a phrase or a role, and its name
    model_prices: dict[str, dict[str, float]] = field(default_factory=dict, hash=False)  # dollars per million tokens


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


def is_about_damage(warning: str) -> bool:
    """Whether a warning of `read_confidence` says that the whole file could not be read."""
    return warning.startswith((f"{CONFIDENCE_FILE} cannot be read", f"{CONFIDENCE_FILE} must hold"))


def check_confidence(values: Mapping[str, Any]) -> tuple[Confidence, list[str]]:
    given = {key.strip().lower(): value for key, value in values.items()}
    taken: dict[str, Any] = {}
    warnings = []
    for setting in fields(Confidence):
        name = setting.name
        if name not in given:
            continue
        if name in _TABLES:
            taken[name], problem = _check_table(name, given[name])
        else:
            taken[name], need = _check(name, given[name], setting.default)
            problem = need and f"is {_shown(given[name])} but must be {need}; using {fastjson.dumps(taken[name])}"
        if problem:
            warnings.append(f"confidence.json: {name} {problem}")
    return Confidence(**taken), warnings


def _check_table(name: str, table: Any) -> tuple[Any, str]:
    """The entries that can be used, and what is wrong with the others."""
    check_entry, need = _TABLES[name]
    if not isinstance(table, dict) or len(table) > MAX_TABLE_ENTRIES:
        return {}, f"must be an object of at most {MAX_TABLE_ENTRIES} entries, so it is ignored"
    taken, refused = {}, []
    for key, value in table.items():
        entry, shown_key = check_entry(value), printable(key, MAX_NAME_LENGTH)
        if entry and shown_key:
            taken[shown_key] = entry
        else:
            refused.append(_shown(key))
    return taken, f"must give {need}; ignoring {', '.join(refused[:3])}" if refused else ""


def _role_name(value: Any) -> str:
    return printable(fastjson.as_text(value), MAX_NAME_LENGTH // 2)


def _prices(value: Any) -> dict[str, float]:
    """Empty unless every price can be used: a misspelt one would silently cost something else."""
    prices = {}
    for kind, given in fastjson.as_dict(value).items():
        price = fastjson.as_number(given)
        if kind.strip().lower() not in PRICE_KINDS or price is None or not 0 <= price <= 1_000_000:
            return {}
        prices[kind.strip().lower()] = price
    return prices if "input" in prices else {}


_TABLES: dict[str, tuple[Callable[[Any], object], str]] = {
    "reviewer_roles": (_role_name, "each phrase a name"),
    "model_prices": (_prices, "each model dollars per million for input, and any of output, cache_read, cache_write"),
}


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
