"""The bead bridge: a review that needs attention becomes a task in the `bd` issue tracker, once."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from evidence.agents import agent_key
from evidence.wire.fields import Record
from signals.base.checkout import find_checkout
from signals.base.fastjson import as_dict
from signals.base.files import Lock, file_name, read_text, write_atomic
from signals.base.home import home_path
from signals.base.programs import run_program
from signals.base.refusal import Refusal
from signals.base.text import printable

TITLE_PREFIX = "Review finding: "
REFERENCE_PREFIX = "interverse:"
TITLE_SUMMARY_LENGTH = 100  # with the prefix, within bd's 500 bytes in any script
BASH_TITLE_SUMMARY_LENGTH = 60  # what the intersynth plugin's own bridge keeps
_DISTINCTIVE_LENGTH = 20  # a shorter summary may be part of an unrelated title


def create_beads(folder: str, reviews: Sequence[Record], *, env: Mapping[str, str], timeout: float) -> list[str]:
    """The ids of the new beads. `timeout` is for the whole call. Does nothing without `bd` on the PATH of `env`.

    Each review is its `agent`, `summary` and `detail_path`. After a refusal, trying again makes no bead twice.
    """
    program, deadline = shutil.which("bd", path=env.get("PATH", "")), time.monotonic() + timeout
    wanted = {_reference(review): review for review in reviews if printable(review["summary"])}
    if not program or not wanted:
        return []

    def bd(command: str, *flags: str) -> Any:
        words, named = [os.path.abspath(program), command, *flags, "--json"], f"`bd {command}`"
        try:
            done = run_program(words, env, max(0, deadline - time.monotonic()), folder)
        except TimeoutError:
            raise Refusal(f"{named} in {folder} was stopped at the limit of {timeout:g} seconds.") from None
        if done.returncode:
            reason = printable(f"{done.stderr} {done.stdout}") or f"exit status {done.returncode}"
            raise Refusal(f"{named} failed in {folder}: {reason}")
        try:
            value = json.loads(done.stdout)
        except (ValueError, RecursionError):
            raise Refusal(f"{named} in {folder} did not print JSON: {printable(done.stdout)}") from None
        return value["data"] if isinstance(value, dict) and {"schema_version", "data"} <= value.keys() else value

    ledger = home_path("beads", file_name(find_checkout(folder).project_key))
    try:
        with Lock(f"{ledger}.lock", timeout):
            return _create_missing(bd, folder, wanted, ledger)
    except OSError as error:
        raise Refusal(f"Could not create beads in {folder}: {error}.") from error


def _create_missing(bd: Callable[..., Any], folder: str, wanted: dict[str, Record], ledger: str) -> list[str]:
    """The ledger lists the references that have been dealt with."""
    known, created = read_text(ledger).split(), []
    missing = {reference: review for reference, review in wanted.items() if reference not in known}
    listed = bd("list", "--all", "--limit=0") if missing else None
    if not isinstance(listed, list | None):
        raise Refusal(f"`bd list` in {folder} did not print a list of beads.")
    beads = list(map(as_dict, listed or []))
    for reference, review in missing.items():
        if not any(_covers(bead, reference, review["summary"]) for bead in beads):
            new = as_dict(bd("create", *_flags(review), f"--external-ref={reference}"))
            if not isinstance(new.get("id"), str):
                raise Refusal(f"`bd create` in {folder} did not print the new bead's id.")
            created.append(new["id"])
            beads.append({"external_ref": reference})
        known.append(reference)
        write_atomic(ledger, "\n".join(known).encode(), durable=True)
    return created


def _flags(review: Record) -> list[str]:
    title = TITLE_PREFIX + printable(review["summary"], TITLE_SUMMARY_LENGTH)
    description = f"{printable(review['summary'], 2000)}\n\nAgent: {printable(review['agent'])}"
    if review["detail_path"]:
        description += f"\nReport: {printable(review['detail_path'], 1000)}"
    return [f"--title={title}", f"--description={description}", "--type=task", "--priority=1"]


def _comparable(text: str) -> str:
    return printable(text, 2000).casefold().rstrip(". ")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _reference(review: Record) -> str:
    return f"{REFERENCE_PREFIX}{_digest(agent_key(review['agent']))}:{_digest(_comparable(review['summary']))}"


def _covers(bead: Record, reference: str, summary: str) -> bool:
    """A closed bead covers only the review that it was made for; any other covers whatever says the same."""
    theirs = str(bead.get("external_ref"))
    if bead.get("status") == "closed":
        return theirs == reference
    if theirs.startswith(REFERENCE_PREFIX):
        return theirs.rpartition(":")[2] == reference.rpartition(":")[2]
    title = _comparable(str(bead.get("title"))).removeprefix(TITLE_PREFIX.casefold())
    start = _comparable(summary[:BASH_TITLE_SUMMARY_LENGTH])
    return title == start or (len(start) >= _DISTINCTIVE_LENGTH and start in title)
