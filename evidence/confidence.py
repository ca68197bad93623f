"""A project's settings, from `.clavain/interspect/confidence.json`."""

import os
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_type_hints

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, TypeAdapter, ValidationError

from evidence.agents import MAX_NAME_LENGTH
from evidence.project_files import CONFIDENCE_FILE
from signals.base import fastjson
from signals.base.files import read_settings
from signals.base.refusal import Refusal
from signals.base.text import printable

DETAILS = "store_finding_details"
DETAILS_SINCE = "_details_since"  # in a record, when DETAILS was decided; in a project, its latest no
COMMITTED_AT = "_committed_at"  # when the default branch came to have the other settings
BASH_PLUGINS_KEYS = ("autonomy", "circuit_breaker_max", "circuit_breaker_days", "rate_limit_max", "rate_limit_hours")
MAX_TABLE_ENTRIES = 500


def _as_typed(value: Any) -> Any:
    """`Threshold` is `threshold`, and 9.0 is 9."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value.strip().lower() if isinstance(value, str) else value


def _whole(low: int, high: int = 1_000_000) -> Any:
    return Field(strict=True, ge=low, le=high, description=f"a whole number from {low} to {high}")


_TYPED = BeforeValidator(_as_typed)
_Flag = Annotated[StrictBool, Field(description="true or false")]
_Judge = Annotated[Literal["statistical", "threshold"], Field(description="statistical or threshold"), _TYPED]
_Dollars = Annotated[float, Field(strict=True, ge=0, le=1_000_000)]
_RoleName = Annotated[str, AfterValidator(lambda name: printable(name, MAX_NAME_LENGTH // 2))]
# A price with a misspelt part is refused whole: it would silently cost something else.
_Rates = dict[Annotated[Literal["input", "output", "cache_read", "cache_write"], _TYPED], _Dollars]
_ModelPrice = Annotated[_Rates, AfterValidator(lambda rates: rates if "input" in rates else {})]
_BotPrice = Annotated[dict[Annotated[Literal["per_month", "per_review"], _TYPED], _Dollars], Field(max_length=1)]
_PER_MODEL = "each model dollars per million for input, and any of output, cache_read, cache_write"
_Roles = Annotated[dict[str, _RoleName], Field(description="each phrase a name")]
_ModelPrices = Annotated[dict[str, _ModelPrice], Field(description=_PER_MODEL)]
_BotPrices = Annotated[dict[str, _BotPrice], Field(description="each bot dollars per_month or per_review")]


@dataclass(frozen=True)
class Confidence:
    min_sessions: Annotated[int, _whole(0), _TYPED] = 3
    min_diversity: Annotated[int, _whole(0), _TYPED] = 2
    min_events: Annotated[int, _whole(0), _TYPED] = 5
    min_agent_wrong_pct: Annotated[int, _whole(0, 100), _TYPED] = 80
    canary_window_uses: Annotated[int, _whole(1, 1000), _TYPED] = 20
    canary_window_days: Annotated[int, _whole(1, 365), _TYPED] = 14
    canary_min_baseline: Annotated[int, _whole(1, 1000), _TYPED] = 15
    canary_alert_pct: Annotated[int, _whole(1, 100), _TYPED] = 20
    canary_noise_floor: Annotated[float, Field(strict=True, gt=0, lt=10, description="above 0 and below 10")] = 0.1
    canary_judge: _Judge = "statistical"
    canary_auto_revert: _Flag = False
    enforce_overrides: _Flag = True
    store_finding_details: _Flag = True
    reviewer_roles: _Roles = field(default_factory=dict, hash=False)
    model_prices: _ModelPrices = field(default_factory=dict, hash=False)
    reviewer_prices: _BotPrices = field(default_factory=dict, hash=False)


_TYPES = get_type_hints(Confidence, include_extras=True)
_DEFAULTS = asdict(Confidence())


def read_confidence(root: str) -> tuple[Confidence, list[str]]:
    """A checkout's settings, and a warning for each that could not be taken as written."""
    try:
        return check_confidence(read_settings(os.path.join(root, CONFIDENCE_FILE)))
    except Refusal as refusal:  # it may have said no to details
        return Confidence(store_finding_details=False), [CONFIDENCE_FILE + str(refusal).partition(CONFIDENCE_FILE)[2]]


def is_about_damage(warning: str) -> bool:
    """Whether a warning of `read_confidence` says that the whole file could not be read."""
    return warning.startswith((f"{CONFIDENCE_FILE} cannot be read", f"{CONFIDENCE_FILE} must hold"))


def check_confidence(values: Mapping[str, Any]) -> tuple[Confidence, list[str]]:
    taken, warnings = usable_settings(values)
    return Confidence(**taken), warnings


def clean_settings(values: Any) -> dict[str, Any]:
    """A checkout's settings as they arrive in a record. What they leave out does not pass for a default."""
    taken = usable_settings(fastjson.as_dict(values))[0]
    for name in (COMMITTED_AT, DETAILS_SINCE) if DETAILS in taken else (COMMITTED_AT,):
        if moment := fastjson.as_number(fastjson.as_dict(values).get(name)):
            taken[name] = min(moment, time.time())
    return taken


def with_settings(stored: Mapping[str, Any], stated: Mapping[str, Any]) -> dict[str, Any]:
    """Any no to details turns them off. Only a yes that was decided after every no turns them on again.

    Laptops at version 0.2 give no time, and say yes for a file that says nothing.
    """
    merged = {**stored, **{name: value for name, value in stated.items() if name not in (DETAILS, DETAILS_SINCE)}}
    if 0 < stated.get(COMMITTED_AT, 0) < stored.get(COMMITTED_AT, 0):  # that checkout has not pulled yet
        merged = dict(stored)
    latest_no, since = stored.get(DETAILS_SINCE, 0), stated.get(DETAILS_SINCE, 0)
    if stated.get(DETAILS) is False:
        return merged | {DETAILS: False, DETAILS_SINCE: max(latest_no, since)}
    return merged | {DETAILS: True} if since > latest_no else merged


def no_to_details(settings: Mapping[str, Any]) -> dict[str, Any]:
    """That part of them alone, which holds however old it is. Empty unless they say no."""
    return {DETAILS: False, DETAILS_SINCE: settings.get(DETAILS_SINCE, 0)} if settings.get(DETAILS) is False else {}


def usable_settings(values: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Only those that are given, and a warning for each that could not be taken as written."""
    taken, warnings = {}, []
    for key, value in values.items():
        name, problem = key.strip().lower(), ""
        if name in _TYPES:
            taken[name], problem = (_table if isinstance(_DEFAULTS[name], dict) else _setting)(name, value)
        elif not name.startswith(("_", "$")) and name not in BASH_PLUGINS_KEYS:
            alike = get_close_matches(name, _TYPES, 1, cutoff=0.75)
            problem = f"is not a setting.{f' Did you mean {alike[0]}?' if alike else ''}"
            if alike == [DETAILS] and value is not True:
                taken.setdefault(DETAILS, False)
        if problem:
            warnings.append(f"confidence.json: {printable(name, 60)} {problem}")
    return taken, warnings


def _setting(name: str, value: Any) -> tuple[Any, str]:
    """The value to use and, where that is not the one given, why. A number out of bounds is clamped."""
    try:
        return _check_of(name).validate_python(value), ""
    except ValidationError as error:
        bounds = error.errors()[0].get("ctx", {})
        used = False if name == DETAILS else bounds.get("ge", bounds.get("le", _DEFAULTS[name]))
        return used, f"is {_shown(value)} but must be {_need(name)}; using {fastjson.dumps(used)}"


def _table(name: str, table: Any) -> tuple[Any, str]:
    """The entries that can be used, and what is wrong with the others."""
    if not isinstance(table, dict) or len(table) > MAX_TABLE_ENTRIES:
        return {}, f"must be an object of at most {MAX_TABLE_ENTRIES} entries, so it is ignored"
    taken, refused = {}, []
    for key, value in table.items():
        try:
            entry = _check_of(name).validate_python({"entry": value})["entry"]
        except ValidationError:
            entry = None
        if entry and printable(key):
            taken[printable(key, MAX_NAME_LENGTH)] = entry
        else:
            refused.append(_shown(key))
    return taken, f"must give {_need(name)}; ignoring {', '.join(refused[:3])}" if refused else ""


@cache
def _check_of(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_TYPES[name])


def _need(name: str) -> str:
    return next(part.description for part in get_args(_TYPES[name]) if hasattr(part, "description"))


def _shown(value: Any) -> str:
    return "a list or an object" if isinstance(value, dict | list) else printable(fastjson.dumps(value), 40)
