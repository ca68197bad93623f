"""The bead bridge: a review that needs attention becomes a task in the `bd` issue tracker, once."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evidence.agents import agent_key
from signals.base.checkout import find_checkout
from signals.base.files import Lock, file_name, write_atomic
from signals.base.home import home_path
from signals.base.programs import run_program
from signals.base.text import printable

TITLE_PREFIX = "Review finding: "
REFERENCE_PREFIX = "interverse:"
TITLE_SUMMARY_LENGTH = 100  # with the prefix, within bd's 500 bytes in any script
BASH_TITLE_SUMMARY_LENGTH = 60  # what the intersynth plugin's own bridge keeps
_DISTINCTIVE_LENGTH = 20  # a shorter summary may be part of an unrelated title


class BeadError(Exception):
    """`bd` failed or took too long. Beads made before that are remembered, so trying again is safe."""


@dataclass(frozen=True)
class BeadRequest:
    agent: str
    summary: str
    detail_path: str


def create_beads(folder: str, reviews: Sequence[BeadRequest], *, env: Mapping[str, str], timeout: float) -> list[str]:
    """The ids of the new beads. `timeout` is for the whole call. Does nothing without `bd` on the PATH of `env`."""
    program = shutil.which("bd", path=env.get("PATH", ""))
    wanted = {_reference(review): review for review in reviews if printable(review.summary)}
    if not program or not wanted:
        return []
    tracker = _Tracker(os.path.abspath(program), folder, env, timeout)
    ledger = home_path("beads", file_name(find_checkout(folder).project_key))
    try:
        with Lock(f"{ledger}.lock", timeout):
            return _create_missing(tracker, wanted, ledger)
    except OSError as error:
        raise BeadError(f"Could not create beads in {folder}: {error}.") from error


def _create_missing(tracker: "_Tracker", wanted: dict[str, BeadRequest], ledger: str) -> list[str]:
    known = _read_ledger(ledger)
    missing = {reference: review for reference, review in wanted.items() if reference not in known}
    beads = tracker.beads() if missing else []
    created = []
    for reference, review in missing.items():
        if not any(_covers(bead, reference, review) for bead in beads):
            beads.append(tracker.create(reference, review))
            created.append(beads[-1]["id"])
        known.append(reference)
        write_atomic(ledger, "\n".join(known).encode(), durable=True)
    return created


def _read_ledger(path: str) -> list[str]:
    try:
        with open(path, encoding="ascii", errors="ignore") as file:
            return file.read().split()
    except FileNotFoundError:
        return []


def _comparable(text: str) -> str:
    return printable(text, 2000).casefold().rstrip(". ")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _reference(review: BeadRequest) -> str:
    return f"{REFERENCE_PREFIX}{_digest(agent_key(review.agent))}:{_digest(_comparable(review.summary))}"


def _covers(bead: dict[str, Any], reference: str, review: BeadRequest) -> bool:
    """A closed bead covers only the review that it was made for; any other covers whatever says the same."""
    theirs = str(bead.get("external_ref"))
    if bead.get("status") == "closed":
        return theirs == reference
    if theirs.startswith(REFERENCE_PREFIX):
        return theirs.rpartition(":")[2] == reference.rpartition(":")[2]
    title = _comparable(str(bead.get("title"))).removeprefix(TITLE_PREFIX.casefold())
    start = _comparable(review.summary[:BASH_TITLE_SUMMARY_LENGTH])
    return title == start or (len(start) >= _DISTINCTIVE_LENGTH and start in title)


def _description(review: BeadRequest) -> str:
    report = f"\nReport: {printable(review.detail_path, 1000)}" if review.detail_path else ""
    return f"{printable(review.summary, 2000)}\n\nAgent: {printable(review.agent)}{report}"


class _Tracker:
    def __init__(self, program: str, folder: str, env: Mapping[str, str], timeout: float) -> None:
        self.program, self.folder, self.env, self.timeout = program, folder, env, timeout
        self.deadline = time.monotonic() + timeout

    def beads(self) -> list[dict[str, Any]]:
        listed = self._run("list", "--all", "--limit=0")
        if not isinstance(listed, list | None):
            raise BeadError(f"`bd list` in {self.folder} did not print a list of beads.")
        return [bead for bead in listed or [] if isinstance(bead, dict)]

    def create(self, reference: str, review: BeadRequest) -> dict[str, Any]:
        bead = self._run(
            "create",
            f"--title={TITLE_PREFIX}{printable(review.summary, TITLE_SUMMARY_LENGTH)}",
            f"--description={_description(review)}",
            f"--external-ref={reference}",
            "--type=task",
            "--priority=1",
        )
        if not isinstance(bead, dict) or not isinstance(bead.get("id"), str):
            raise BeadError(f"`bd create` in {self.folder} did not print the new bead's id.")
        return {"id": bead["id"], "external_ref": reference}

    def _run(self, command: str, *flags: str) -> Any:
        seconds = max(0, self.deadline - time.monotonic())
        try:
            done = run_program([self.program, command, *flags, "--json"], self.env, seconds, self.folder)
        except TimeoutError:
            limit = f"the limit of {self.timeout:g} seconds"
            raise BeadError(f"`bd {command}` in {self.folder} was stopped at {limit}.") from None
        if done.returncode:
            reason = printable(f"{done.stderr} {done.stdout}") or f"exit status {done.returncode}"
            raise BeadError(f"`bd {command}` failed in {self.folder}: {reason}")
        try:
            value = json.loads(done.stdout)
        except (ValueError, RecursionError):
            raise BeadError(f"`bd {command}` in {self.folder} did not print JSON: {printable(done.stdout)}") from None
        return value["data"] if isinstance(value, dict) and {"schema_version", "data"} <= value.keys() else value
