"""What is left to ask about one session, and the records that its answers give."""

import glob
import os
import time
from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import replace

from evidence.confidence import read_confidence
from evidence.reader.commits import Commit, Unfixed, commits_question, serious_and_unfixed
from evidence.reader.digest import Reported, digests, may_be_reviews
from evidence.reader.questions import Question
from evidence.reader.reviews import review_question
from evidence.transcripts.reading import read_session
from evidence.wire.fields import Record
from evidence.wire.records import without_details
from hooks.queue import outbox
from hooks.reading.asking import kept_answer
from signals.base.notices import read_notices
from signals.base.programs import run_program
from signals.base.timestamps import DAY_SECONDS

FOLLOWED_SECONDS = 14 * DAY_SECONDS
FOLLOW_UPS = 2
MAX_COMMITS = 20
GIT_SECONDS = 20


class SessionToRead:
    """`parcel` is an empty one, which says where the session's records go. Its `root` is the session's checkout."""

    def __init__(self, path: str, parcel: outbox.Parcel, *, with_details: bool, since: float) -> None:
        settings = read_confidence(parcel.root)[0]
        self.parcel, self.transcript = parcel, read_session(path, roles=settings.reviewer_roles)
        self.with_details = with_details and settings.store_finding_details
        self.runs = [] if read_notices(parcel.project).get("kept_out") else may_be_reviews(self.transcript)
        self.since = since

    def is_over(self, quiet_seconds: float) -> bool:
        return self.transcript.has_exited or time.time() - (self.transcript.last_seen or 0) > quiet_seconds

    def keys_of(self, ids: Collection[str]) -> set[str]:
        return {run.key for run in self.runs if (run.tool_use_id or run.run_id) in ids}

    def unread(self, stored: Set[str] = frozenset()) -> Iterator[tuple[Question, bool]]:
        """Each question, and whether the session has gone on so far that it is settled even if not over."""
        paid_for = {run["tool_use_id"] or run["run_id"] for _, kept in self._kept() for run in kept["answer"]["runs"]}
        for digest in digests(self.transcript, self.runs, self.keys_of(paid_for) | stored):
            if digest.runs[-1].ended >= self.since:
                question = review_question(digest, self.transcript.folder, with_details=self.with_details)
                yield replace(question, project=self.parcel.project), digest.is_full

    def unfixed(self) -> Iterator[tuple[Reported, list[Unfixed], list[Record]]]:
        """Each review that may be followed up: its first run, its serious findings, and the earlier follow-ups."""
        for run, kept in self._kept():
            earlier = [later["answer"] for later in _kept_follow_ups(run.key).values()]
            unfixed = serious_and_unfixed(kept["answer"]["runs"], [one for said in earlier for one in said["fates"]])
            if unfixed and run.ended >= self.since and len(earlier) < FOLLOW_UPS:
                yield run, unfixed, earlier

    def follow_ups(self, env: dict[str, str], ages: Sequence[float] = (0, 0)) -> Iterator[Question]:
        """A review is asked about again once it has each of these ages, if there are new commits to show."""
        for run, unfixed, earlier in self.unfixed():
            if time.time() - run.ended < ages[len(earlier)]:
                continue
            seen = {name for said in earlier for name in said["seen"]}
            commits = _commits(self.parcel.root, {entry.finding["file"] for entry in unfixed}, run.ended, env)
            if new := [commit for commit in commits if commit.name not in seen][:MAX_COMMITS]:
                question = commits_question(f"{run.key}-commits-{len(earlier)}", unfixed, new)
                yield replace(question, project=self.parcel.project)

    def records(self, sent: Collection[str]) -> dict[str, list[Record]]:
        """Of each question that has been answered, by its key, unless that has been `sent`."""
        session, found = self.transcript.session_id, {}
        allowed = dict if self.with_details else without_details
        for run, kept in self._kept():
            told = {"kind": "reading", "session": session} | {name: kept[name] for name in ("at", "model", "cost_usd")}
            found[run.key] = [told | allowed(kept["answer"])]
            for key, later in _kept_follow_ups(run.key).items():
                found[key] = [{"kind": "fates", "session": session, **allowed(one)} for one in later["answer"]["fates"]]
        return {key: records for key, records in found.items() if records and key not in sent}

    def _kept(self) -> Iterator[tuple[Reported, Record]]:
        return ((run, kept) for run in self.runs if (kept := kept_answer(run.key)))


def _kept_follow_ups(key: str) -> dict[str, Record]:
    keys = [f"{key}-commits-{number}" for number in range(FOLLOW_UPS)]
    return {key: kept for key in keys if (kept := kept_answer(key))}


def _commits(root: str, files: Collection[str], after: float, env: dict[str, str]) -> list[Commit]:
    """On any branch. A report may give only the end of a file's path."""
    inside = [glob.escape(file) for file in sorted(files) if not os.path.isabs(file) and ".." not in file.split("/")]
    if not inside:
        return []
    command = [
        *("git", "log", "--branches", "--remotes", "HEAD", "--no-merges", "--reverse", "--patch", "--no-color"),
        *("--no-ext-diff", "--no-textconv", "--no-show-signature", "--format=%x00%H %ct %s%n%b"),
        *(f"--since=@{after:.0f}", f"--until=@{after + FOLLOWED_SECONDS:.0f}", "--"),
        *(f":(glob)**/{file}" for file in inside),
    ]
    try:
        log = run_program(command, env, GIT_SECONDS, root).stdout
    except OSError:
        return []
    entries = [entry.split(" ", 2) for entry in ("\n" + log).split("\n\0")[1:]]
    return [Commit(name[:10], float(at), text.partition("\n")[0], text) for name, at, text in entries]
