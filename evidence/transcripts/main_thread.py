"""Finds the turns in which the main thread reviewed something itself. docs/reviewers.md states the rule."""

import re
from collections.abc import Sequence

from evidence.agents import MAIN_PREFIX
from evidence.reports import read_final_message, read_findings_data
from evidence.roles import OTHER, REVIEW, assign
from evidence.transcripts.lines import Line, blocks_of, mark_of_call, parse_line, time_of
from evidence.transcripts.runs import Run, Said
from evidence.transcripts.tail import text_of
from evidence.transcripts.turns import DATA_TOOLS, EDIT_TOOLS
from evidence.transcripts.usage import Spending
from evidence.wire.records import digest
from signals.base.fastjson import as_dict, as_text

TYPED = "review"  # the name of a review that no command or skill began
# In characters. A shorter message is a note along the way, and one in between may be a plan or a question.
SHORTEST_REPORT, PLAINLY_A_REPORT = 700, 2000
MAX_UNPARSED_BYTES = 4 * 1024 * 1024
DELEGATING_TOOLS = ("Workflow", "TaskOutput", "SendMessage")

_TYPED_COMMAND = re.compile(r"/([\w:.-]+)(?:\s|$)")
_COMMAND = re.compile(r"<command-name>/?([^<\s]+)")
_MAY_BEGIN_A_REVIEW = re.compile(mark_of_call("Skill", *DATA_TOOLS))
_NAMES_A_REVIEW = re.compile(rb'"skill": ?"[^"]*(?:eview|udit)')
_APIS_OWN_ID = re.compile(r"msg_\w{20,}")
_CLIENTS_NOTE = re.compile(r"<(ide_\w+|system-reminder)>.*?</\1>", re.DOTALL)
_OTHER_REVIEWERS = "codex|gemini|coderabbit|copilot|greptile"
_OTHER_WORK = re.compile(rf"receiv|address|fix|resolv|respond|handl|repl|comment|wait|loop|{_OTHER_REVIEWERS}")
_REQUEST = re.compile(
    r"(?:(?:please|now|ok|okay|then|next|also|let'?s|(?:can|could|would) you|i (?:want|need|would like) you to)\W+)*"
    r"(?:(?:do|run|perform|conduct|give me) (?:[\w-]+ ){0,4}?|(?:code|security|\w+ly)[ -])?(?:review|audit)\b"
    r"|you(?: are|'re) (?:reviewing|auditing|an? (?:[\w-]+ ){0,4}?(?:reviewer|auditor))\b"
)
_OF_ANOTHERS_REVIEW = re.compile(r"comment|feedback|finding|suggestion|\bbot\b")
_FETCHES_A_REVIEW = re.compile(
    rf"(?:^|[;&|(]\s*)(?:{_OTHER_REVIEWERS})\s|/(?:comments|reviews)\b|reviewThreads|gh pr view.*--comments"
)
_MAY_DECLARE = re.compile(r"\n|\b(?:no|none|clean|lgtm)\b", re.IGNORECASE)  # spares parsing one-line notes
_ANNOUNCES_FINDINGS = re.compile(
    r"^[\W\d]{0,8}?(?:#|\*\*|\|).{0,80}?(?:\b(?:finding|issue|bug|problem|concern|suggestion|observation|vulnerabilit"
    r"|verdict|severity|critical|high\b|medium\b|major|minor|p[0-3]\b)|レビュー結果|検査結果|指摘)",
    re.IGNORECASE | re.MULTILINE,
)


def names_a_review(name: str) -> bool:
    """Of a command or a skill."""
    return bool(re.search(r"(?<!p)review|audit", name)) and not _OTHER_WORK.search(name)


class MainTurns:
    """Takes the main thread's prompts and replies. A turn's are parsed only if it may be a review."""

    def __init__(self) -> None:
        self._turns: list[_Turn] = []  # those with a report, and the latest
        self._unparsed: list[bytes] = []
        self._bytes = 0

    def take(self, raw: bytes, *, may_begin: bool) -> None:
        self._unparsed.append(raw)
        self._bytes += len(raw)
        if may_begin or (self._turns and self._turns[-1].name) or self._bytes > MAX_UNPARSED_BYTES:
            self._parse_latest_turn()

    def reviews(self, subagents: Sequence[Run]) -> list[Run]:
        reported = [turn for turn in self._turns if turn.run.started and turn.run.ended]
        return [turn.run for turn in reported if not any(map(turn.relies_on, subagents))]

    def _parse_latest_turn(self) -> None:
        replies = []
        for line in (parse_line(raw) or {} for raw in reversed(self._unparsed)):
            if line.get("type") == "assistant":
                replies.append(line)
            elif prompt := _prompt_in(line):
                if self._turns and not self._turns[-1].run.ended:
                    self._turns.pop()
                self._turns.append(_Turn(line, prompt))
                break
        for line in reversed(replies):
            self._turns = self._turns or [_Turn(line, "")]  # a headless run's output does not repeat its prompt
            self._turns[-1].take(line)
        self._unparsed, self._bytes = [], 0


def may_ask_for_a_review(prompt: bytes) -> bool:
    lowered = prompt.lower()
    return b"review" in lowered or b"audit" in lowered


def may_call_for_a_review(reply: bytes) -> bool:
    call = _MAY_BEGIN_A_REVIEW.search(reply)
    return bool(call and (b"Skill" not in call[0] or _NAMES_A_REVIEW.search(reply)))


def _prompt_in(line: Line) -> str:
    if line.get("type") != "user" or line.get("isMeta") or line.get("isCompactSummary") or time_of(line) is None:
        return ""
    return text_of(as_dict(line.get("message")).get("content"))


class _Turn:
    """A review lasts from its command, request or skill until the first edit."""

    def __init__(self, line: Line, text: str) -> None:
        text = _CLIENTS_NOTE.sub("", text[:100_000]).strip()
        self.name = _name_in(text)  # empty while no review is under way
        self.run = Run(prompt=text, is_main_thread=True)
        self.run.begin_at(line)
        self._began = self._until = self.run.started or 0
        self._prompt_id = as_text(line.get("uuid")) or digest(self._began, text)
        self._spending = Spending()

    def relies_on(self, subagent: Run) -> bool:
        """Then its report only announces, or sums up, what subagents found."""
        has_started = self._began <= (subagent.started or 0) <= self._until
        has_reported = self._began <= (subagent.ended or 0) <= (self.run.ended or 0)
        return subagent.job != OTHER and (has_started or has_reported)

    def take(self, line: Line) -> None:
        at = time_of(line)
        if line.get("isApiErrorMessage") or at is None:
            return
        if not self.run.run_id:
            # A fork and a headless run's output repeat the first reply's id, but so may a gateway.
            reply_id = as_text(as_dict(line.get("message")).get("id"))
            self.run.run_id = f"main-{reply_id if _APIS_OWN_ID.fullmatch(reply_id) else self._prompt_id}"
        self._spending.count(line)
        for block in blocks_of(line):
            if block.get("type") == "tool_use":
                self._take_call(as_text(block.get("name")), as_dict(block.get("input")), at)
            elif self.name and self._is_better_report(text := as_text(block.get("text"))):
                self._report(at, endings=[(at, text)])
        if self.name:
            self._until = at

    def _take_call(self, tool: str, given: Line, at: float) -> None:
        self._spending.replies.note_result()
        run = self.run
        if tool == "Skill" and not run.ended and names_a_review(skill := as_text(given.get("skill")).lower()):
            if self.name in ("", TYPED):
                self.name, self._began = skill.removeprefix("/"), at
        elif tool in DATA_TOOLS and not run.data and read_findings_data(given) is not None:
            if not self.name and not run.ended and assign("", "", run.prompt).job == REVIEW:
                self.name = TYPED
            if self.name:
                self._report(at, data=[(at, given)])
        elif tool in EDIT_TOOLS and not (tool == "Write" and as_text(given.get("file_path")).endswith(".md")):
            self.name = ""
        elif self.name and _hands_over(tool, given):
            self.name, run.ended = "", run.ended if run.data or tool != "Workflow" else None

    def _is_better_report(self, text: str) -> bool:
        if self.run.data or any(len(said) > len(text) for _, said in self.run.endings):
            return False
        if len(text) >= PLAINLY_A_REPORT or (len(text) >= SHORTEST_REPORT and _ANNOUNCES_FINDINGS.search(text)):
            return True
        declared = read_final_message(text) if _MAY_DECLARE.search(text) else None
        return declared is not None and declared.findings is not None

    def _report(self, at: float, endings: Sequence[Said] = (), data: Sequence[tuple[float, Line]] = ()) -> None:
        run = self.run
        run.reviewer, run.skill = MAIN_PREFIX + self.name, "" if self.name == TYPED else self.name
        run.ended, run.endings, run.data = at, list(endings), list(data)
        run.model, run.usage = self._spending.model, self._spending.usage()


def _name_in(prompt: str) -> str:
    if command := _TYPED_COMMAND.match(prompt, 0, 1000) or _COMMAND.search(prompt, 0, 1000):
        name = command[1].lower()
        return name if names_a_review(name) else ""
    opening = prompt[:120].lower().replace("\u2019", "'")
    return TYPED if _REQUEST.match(opening) and not _OF_ANOTHERS_REVIEW.search(opening) else ""


def _hands_over(tool: str, given: Line) -> bool:
    """Another program, or someone on a pull request, does the reviewing."""
    if tool == "Bash":
        return bool(_FETCHES_A_REVIEW.search(as_text(given.get("command"))[:2000]))
    return tool in DELEGATING_TOOLS or bool(re.search(rf"^mcp__.*(?:{_OTHER_REVIEWERS}|comments)", tool))
