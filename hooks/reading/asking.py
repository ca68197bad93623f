"""Asks a model each question once, a few at a time, and keeps the worker within its dollars a day.

The program writes its answer to a file that it holds locked. So no other process asks the same question meanwhile, and
if this one is killed, the next finds the answer that was paid for.
"""

import fcntl
import subprocess
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from tempfile import TemporaryFile
from typing import IO, Any, Literal, NamedTuple

from evidence.reader.questions import BadAnswer, Question
from hooks.reading.consent import Setup
from hooks.reading.programs import Reply, invocation, reply_of
from signals.base.files import make_folder, read_object, remove, write_object
from signals.base.home import home_path
from signals.base.programs import end_program, text_in
from signals.base.session_state import FAILED, KEPT, MAX_STATE_BYTES, LockedState, state_path
from signals.base.timestamps import DAY_SECONDS

CALLS_AT_ONCE = 4
CALL_SECONDS = 600
CALL_DOLLARS = 3
TRIES = 3
FAILURES_IN_A_ROW = 5
OUTPUT = ".reading"


@dataclass(frozen=True)
class Result:
    """`known` was answered before, and cost nothing now. `kept` has the checked `answer`, `model`, `cost_usd`, `at`."""

    question: Question
    state: Literal["answered", "known", "later", "failed"]
    why: str = ""
    kept: dict[str, Any] = field(default_factory=dict)
    cost: float | None = None


class _Call(NamedTuple):
    question: Question
    output: IO[bytes]
    errors: IO[bytes]
    process: subprocess.Popen[bytes]
    reserved: float


def kept_answer(key: str) -> dict[str, Any]:
    """Empty if there is none. The worker deletes these with the rest of a session's state."""
    return read_object(state_path(key, KEPT), MAX_STATE_BYTES)


def account() -> LockedState:
    """What the worker has `spent` on that `day`, the last day that it was `full_on`, and the program's `problem`."""
    defaults = {"day": 0, "spent": 0.0, "full_on": 0, "problem": "", "problem_at": 0.0}
    return LockedState(home_path("reader-account.json"), defaults)


def today() -> int:
    """In UTC, since a repository can set the time zone."""
    return int(time.time() // DAY_SECONDS)


def spent_today(state: dict[str, Any]) -> float:
    return state["spent"] if state["day"] == today() else 0.0


class Asker:
    """Only a caller that has the person's yes may make one: from a terminal, or for the worker from `consent`."""

    def __init__(self, setup: Setup, *, is_worker: bool = False) -> None:
        self.setup, self.is_worker = setup, is_worker
        self.stopped = ""  # why no more is asked
        self._failures_in_a_row = 0
        self._name = " ".join([setup.model, *setup.command])

    def settled(self, question: Question) -> Result | None:
        """What it comes to without a call, if it has been answered or has failed too often."""
        if kept := kept_answer(question.key):
            return Result(question, "known", kept=kept)
        failure = self._failure(question)
        if failure.get("tries", 0) >= TRIES or (self.is_worker and failure.get("was_paid")):
            return Result(question, "failed", f"{failure.get('why')} This reader is not asked about it again.")
        return None

    def ask(self, questions: Iterable[Question]) -> Iterator[Result]:
        """One result for each, in no fixed order."""
        calls: deque[_Call] = deque()
        for question in questions:
            if len(calls) >= (1 if self.is_worker else CALLS_AT_ONCE):
                yield self._finish(calls.popleft())
            begun = self.settled(question) or self._begin(question)
            if isinstance(begun, Result):
                yield begun
            else:
                calls.append(begun)
        while calls:
            yield self._finish(calls.popleft())

    def _begin(self, question: Question) -> Result | _Call:
        if self.stopped:
            return Result(question, "later", self.stopped)
        make_folder(home_path("sessions"))
        with ExitStack() as files:
            output = files.enter_context(open(state_path(question.key, OUTPUT), "a+b", buffering=0))
            try:
                fcntl.flock(output, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return Result(question, "later", "another process is asking")
            if result := self.settled(question):
                return result
            left_behind = reply_of(self.setup, 0, text_in(output, MAX_STATE_BYTES), "")
            if left_behind.state == "answered" or left_behind.cost:
                return self._conclude(question, left_behind, output)
            begun = self._start(question, output, files.enter_context(TemporaryFile()))
            if isinstance(begun, _Call):
                files.pop_all()
            return begun

    def _start(self, question: Question, output: IO[bytes], errors: IO[bytes]) -> Result | _Call:
        likely = question.likely_cost(self.setup.model)
        with account() as state:
            left = self.setup.dollars_a_day - spent_today(state) if self.is_worker else CALL_DOLLARS
            if self.is_worker and left < 2 * likely:  # a call that reaches its limit is paid for, and gives nothing
                state["full_on"] = today()
                return Result(question, "later", "the worker's dollars for today are spent")
        output.truncate(0)
        self._spend(likely)
        try:
            command, prompt = invocation(self.setup, question, min(left, CALL_DOLLARS))
            with TemporaryFile() as given:
                given.write(prompt.encode(errors="replace"))
                given.seek(0)
                folder = None if self.setup.command else home_path("sessions")
                streams: dict[str, Any] = {"stdin": given, "stdout": output, "stderr": errors}
                process = subprocess.Popen(command, cwd=folder, env=self.setup.env, start_new_session=True, **streams)
        except OSError as error:
            self._spend(-likely)
            why = f"The reader cannot be started: {error}" if error.errno else str(error)
            return self._conclude(question, Reply("unavailable", why), output)
        return _Call(question, output, errors, process, likely)

    def _finish(self, call: _Call) -> Result:
        with call.output, call.errors:
            try:
                status = call.process.wait(CALL_SECONDS)
                output, errors = text_in(call.output, MAX_STATE_BYTES), text_in(call.errors, MAX_STATE_BYTES)
                reply = reply_of(self.setup, status, output, errors)
            except subprocess.TimeoutExpired:
                end_program(call.process)
                reply = Reply("wrong", f"The reader gave no answer within {CALL_SECONDS // 60} minutes.")
            if reply.cost is not None:
                self._spend(reply.cost - call.reserved)
            return self._conclude(call.question, reply, call.output)

    def _conclude(self, question: Question, reply: Reply, output: IO[bytes]) -> Result:
        """Only what has been checked is kept: the answer itself may quote source code."""
        kept: dict[str, Any] = {}
        if reply.state == "answered":
            try:
                answer = question.checked(reply.answer)
                kept = {"answer": answer, "model": reply.model, "cost_usd": reply.cost, "at": time.time()}
                write_object(state_path(question.key, KEPT), kept | {"project": question.project}, durable=True)
                remove(state_path(question.key, FAILED))
                remove(output.name)
            except BadAnswer as error:
                reply = replace(reply, state="wrong", why=f"The model's answer was refused: {error}.")
        why = reply.why.strip()
        if reply.state in ("failed", "wrong"):
            tries = self._failure(question).get("tries", 0) + 1
            failure = {"reader": self._name, "tries": tries, "was_paid": reply.state == "wrong", "why": why}
            write_object(state_path(question.key, FAILED), failure | {"project": question.project}, durable=True)
        output.truncate(0)
        if reply.state == "later":
            return Result(question, "later", why)
        self._failures_in_a_row = 0 if kept else self._failures_in_a_row + 1
        if reply.state == "unavailable" or self._failures_in_a_row >= FAILURES_IN_A_ROW:
            self.stopped = "no more was asked after a failure"
        with account() as state:
            state["problem"] = why if reply.state in ("unavailable", "failed") else ""
            state["problem_at"] = time.time()
        return Result(question, "answered" if kept else "failed", why, kept, reply.cost)

    def _spend(self, dollars: float) -> None:
        """A call counts at its likely cost until its own is known, which after a kill or with a command is never."""
        if self.is_worker:
            with account() as state:
                state["spent"] = max(spent_today(state) + dollars, 0.0)
                state["day"] = today()

    def _failure(self, question: Question) -> dict[str, Any]:
        """Another model or command starts afresh."""
        failure = read_object(state_path(question.key, FAILED))
        return failure if failure.get("reader") == self._name else {}
