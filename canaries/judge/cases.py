"""Cases for the `judge` command: one JSON object per line, checked and answered in order."""

import codecs
import json
from collections.abc import Iterator
from functools import partial
from io import BufferedReader, TextIOWrapper
from typing import Any, NamedTuple

from canaries.judge.figures import effect_of
from canaries.judge.statistical import judge_change, judge_statistical
from canaries.judge.threshold import judge_threshold, means
from canaries.judge.values import Rules, UseCounts
from signals.base.refusal import Refusal

MAX_LINE_CHARACTERS = 4_000_000
MAX_SESSIONS = 10_000
MAX_COUNT = 10**12
REQUIRED = ("dispatches", "overrides", "agent_wrong")
# Each count that is a part of another.
PARTS = {
    "agent_wrong": "overrides",
    "useful_serious": "useful",
    **dict.fromkeys(("serious", "settled", "useful", "sole_serious", "sole_useful", "sole_useful_serious"), "findings"),
}
CHECKED = {*REQUIRED, *PARTS, "findings", "verdicts", "readable", "read", "unfinished"}
RULES = ("statistical", "threshold")
KINDS = {"exclude": False, "change": True, "model": True, "guidance": True, "observed": True}


class Case(NamedTuple):
    agent: str
    baseline: list[UseCounts]
    canary: list[UseCounts]
    is_change: bool = False


def answer(case: Case, rule: str) -> dict[str, Any]:
    rules = Rules()
    if rule == "statistical":
        judge = judge_change if case.is_change else judge_statistical
        judgement = judge(case.agent, case.baseline, case.canary, rules, out_of_time=True)
    else:
        before = means(case.baseline[-rules.window_uses :]) if len(case.baseline) >= rules.min_baseline else None
        samples = case.canary[: rules.window_uses]
        judgement = judge_threshold(before, means(samples), len(samples), rules)
    status = "inconclusive" if judgement.status == "active" else judgement.status
    reason = f"{judgement.reason} {judgement.caveat}".rstrip()
    effect = effect_of(map(vars, judgement.metrics)).as_json()
    return {"status": status, "uses": judgement.uses, "reason": reason, "cause": judgement.cause, **effect}


def read_cases(stream: BufferedReader) -> Iterator[Case]:
    """Skips blank lines, and refuses the first line that is not a case."""
    utf16 = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = TextIOWrapper(stream, encoding="utf-16" if utf16 else "utf-8-sig", errors="replace")
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS + 1), ""), 1):
        try:
            if len(line.removesuffix("\n")) > MAX_LINE_CHARACTERS:
                raise Refusal(f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
            if line.strip():
                yield parse_case(line)
        except Refusal as fault:
            raise Refusal(f"line {number}: {fault}.") from fault


def parse_case(line: str) -> Case:
    try:
        case = json.loads(line)
    except json.JSONDecodeError as error:
        raise Refusal(f"not valid JSON ({error.msg}, column {error.pos + 1}); give one whole case per line") from error
    except (RecursionError, ValueError) as error:
        raise Refusal("nested too deeply, or holds a number that is too long") from error
    if not isinstance(case, dict):
        raise Refusal('a case must be an object with "agent", "baseline" and "canary"')
    agent = case.get("agent")
    if not isinstance(agent, str) or not agent.strip():
        raise Refusal('"agent" must be the name of the agent that was excluded or changed')
    kind = str(case.get("kind") or "exclude").strip().lower()
    if kind not in KINDS:
        raise Refusal(f'"kind" must be one of {", ".join(KINDS)}')
    return Case(agent, _sessions(case, "baseline"), _sessions(case, "canary"), is_change=KINDS[kind])


def _sessions(case: dict[str, Any], key: str) -> list[UseCounts]:
    sessions = case.get(key)
    if not isinstance(sessions, list) or len(sessions) > MAX_SESSIONS:
        raise Refusal(f'"{key}" must be a list of at most {MAX_SESSIONS:,} sessions')
    for number, session in enumerate(sessions, 1):
        if not isinstance(session, dict):
            raise Refusal(f"{key} session {number} must be an object that maps agents to their counts")
        for agent, counts in session.items():
            if fault := _fault(counts):
                raise Refusal(f"{key} session {number}, agent {agent[:80]!r}: {fault}")
    return sessions


def _fault(counts: object) -> str | None:
    if not isinstance(counts, dict):
        return "its counts must be an object"
    given: dict[str, Any] = dict.fromkeys(REQUIRED) | counts
    for key, value in given.items():
        is_count = type(value) in (int, float) and 0 <= value <= MAX_COUNT and value % 1 == 0
        if not is_count and key in CHECKED and (value is not None or key in REQUIRED):
            return f'"{key}" must be a whole number from 0 to {MAX_COUNT:,}'
    for part, whole in PARTS.items():
        if (counts.get(part) or 0) > (counts.get(whole) or 0):
            return f'"{part}" cannot be more than "{whole}"'
    return None
