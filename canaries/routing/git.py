"""The little that we ask of git: to commit one file, and to say when a line came into it."""

from __future__ import annotations

import os
from dataclasses import dataclass

from evidence.wire.redaction import clean_text
from signals.base.checkout import find_checkout
from signals.base.programs import run_program

TIMEOUT_SECONDS = 60
# Set when we are run from a git hook. They would point git at another repository or index.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_UNFINISHED = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
}


class GitRefused(Exception):
    pass


@dataclass(frozen=True)
class Commit:
    sha: str
    time: float


def commit_file(root: str, path: str, message: str) -> str | None:
    """Commit that file alone, leaving the rest of the index as it is. None if HEAD already has it as it is."""
    git_folder = find_checkout(root).git_folder
    if not git_folder:
        raise GitRefused(f"{root} is not a git repository")
    state = _git(root, "status", "--porcelain", "--untracked-files=all", "--ignored", "--", path)
    if not state:
        return None
    for marker, operation in _UNFINISHED.items():
        if os.path.exists(os.path.join(git_folder, marker)):
            raise GitRefused(f"git cannot commit one file in the middle of {operation}")
    is_new = state.startswith(("??", "!!"))
    if is_new:
        _git(root, "add", "--intent-to-add", "--", path)
    try:
        _git(root, "commit", "--quiet", "--only", "--message", message, "--", path)
    except GitRefused:
        if is_new:
            _git(root, "rm", "--quiet", "--cached", "--force", "--", path)
        raise
    return _git(root, "rev-parse", "HEAD")


def committed_text(root: str, path: str) -> str:
    """The file as HEAD has it; empty if it lacks it, or git cannot tell."""
    try:
        return _git(root, "cat-file", "blob", f"HEAD:./{path}")
    except GitRefused:
        return ""


def commit_that_added(root: str, path: str, text: str) -> Commit | None:
    """The last commit to change how often `text` is in the file."""
    try:
        found = _git(root, "log", "-1", "--no-show-signature", "--format=%H %at", f"-S{text}", "--", path).split()
    except (GitRefused, ValueError):
        return None
    return Commit(found[0], float(found[1])) if found else None


def user_name(root: str) -> str:
    try:
        return _git(root, "config", "user.name")
    except GitRefused:
        return ""


def _git(root: str, *arguments: str) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
    try:
        done = run_program(["git", "-C", root, *arguments], environment, TIMEOUT_SECONDS)
    except TimeoutError:
        raise GitRefused(f"git {arguments[0]} did not finish within {TIMEOUT_SECONDS} seconds") from None
    except OSError as error:
        raise GitRefused(f"git could not be run: {error}") from None
    if done.returncode:
        said = clean_text(f"{done.stderr} {done.stdout}", 400)
        why = said or "nothing; a pre-commit or commit-msg hook may have failed"
        raise GitRefused(f"git {arguments[0]} refused, and said: {why}")
    return done.stdout.strip("\n")
