"""The little that we ask of git: to commit one file, and to say when a line came into it."""

import os

from evidence.wire.redaction import clean_text
from signals.base.checkout import find_checkout
from signals.base.files import read_text
from signals.base.programs import run_program

TIMEOUT_SECONDS = 60
# Set when we are run from a git hook. They would point git at another repository or index.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# A commit would end each of these, or take its message.
_UNFINISHED = {
    "MERGE_HEAD": "a merge",
    "SQUASH_MSG": "a squash merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick or a revert",
}


class GitRefused(Exception):
    pass


class NotVersioned(GitRefused):
    """The file is kept out of this repository's commits, so there is nothing to try again."""


def commit_file(root: str, path: str, message: str) -> str | None:
    """Commit that file alone, leaving the rest of the index as it is. None if HEAD already has it as it is."""
    if why := why_unversioned(root, path):
        raise NotVersioned(why)
    if not (state := _status(root, path)):
        return None
    if operation := _unfinished_operation(root, find_checkout(root).git_folder):
        raise GitRefused(f"git cannot commit one file in the middle of {operation}")
    before = _resolve(root, "HEAD")
    if state == "??":
        _git(root, "add", "--intent-to-add", "--", _pathspec(root, path))
    try:
        _git(root, "commit", "--quiet", "--only", "--message", message, "--", _pathspec(root, path))
    except GitRefused:
        # A post-commit hook can run out of time after the commit has been made.
        if _resolve(root, "HEAD") == before or _status(root, path):
            if state == "??":
                _git(root, "reset", "--quiet", "--", _pathspec(root, path))
            raise
    return _git(root, "rev-list", "-1", "HEAD", "--", _pathspec(root, path))


def why_unversioned(root: str, path: str) -> str:
    """Why no commit can hold a change to the file, which need not exist yet. Empty if one can."""
    checkout, real = find_checkout(root), os.path.realpath(os.path.join(root, path))
    if not checkout.git_folder:
        return f"{root} is not a git repository"
    if find_checkout(os.path.dirname(real)).root != checkout.root:
        return f"{real} is in a submodule, or outside this repository"
    if is_hidden(root, path):
        return f"git has been told to overlook changes to {path}"
    return f"{path} is ignored by git" if _answer(root, "check-ignore", "--", _behind_links(root, path)) else ""


def file_state(root: str, path: str) -> str:
    """The two letters of `git status`. Empty if there is nothing to commit, or git cannot tell."""
    try:
        return _status(root, path) if find_checkout(root).git_folder else ""
    except GitRefused:
        return ""


def is_hidden(root: str, path: str) -> bool:
    """Whether git tracks the file but does not look at it: a sparse checkout, skip-worktree or assume-unchanged."""
    return _answer(root, "ls-files", "-v", "--", _pathspec(root, path))[:1] in ("S", "s", "h")


def branch_of(root: str) -> str:
    """It is HEAD where it is detached. Pages ask, so git is run only where the file HEAD does not name a branch."""
    checkout = find_checkout(root)
    if checkout.branch and read_text(os.path.join(checkout.git_folder, "HEAD")).startswith("ref: "):
        return checkout.branch
    return _answer(root, "rev-parse", "--symbolic-full-name", "HEAD").removeprefix("refs/heads/")


def is_bare(root: str) -> bool:
    """Whether `root/.git` is a repository with no working tree. Pages ask, so git is run only in doubt."""
    if os.path.exists(os.path.join(root, ".git", "index")) or not os.path.isdir(os.path.join(root, ".git")):
        return False
    return _answer(root, "rev-parse", "--is-bare-repository") == "true"


def committed_text(root: str, path: str, ref: str = "HEAD") -> str:
    """The file as that commit has it; empty if it lacks it, or git cannot tell."""
    return _answer(root, "cat-file", "blob", f"{ref}:./{_behind_links(root, path)}").removeprefix("\ufeff")


def default_refs(root: str, name: str = "") -> list[str]:
    """The default branch, or the one that is named, as the origin and as this clone have it. Empty if there is none."""
    listed = _answer(root, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes/origin")
    refs = dict(line.partition(" ")[::2] for line in listed.splitlines())
    of_the_origin = refs.get("refs/remotes/origin/HEAD", "").removeprefix("refs/remotes/origin/")
    for branch in [name] if name else [of_the_origin, "main", "master", "trunk"]:
        if found := [ref for ref in (f"refs/remotes/origin/{branch}", f"refs/heads/{branch}") if ref in refs]:
            return found
    return []


def is_on_default_branch(root: str) -> bool:
    """Also true where there is none. It is asked after every event, so git is run only in doubt."""
    named = read_text(os.path.join(find_checkout(root).common_folder, "refs/remotes/origin/HEAD")).strip()
    if (branch := branch_of(root)) == (named.removeprefix("ref: refs/remotes/origin/") or "main"):
        return True
    refs = default_refs(root)
    return not refs or f"refs/heads/{branch}" in refs


def commit_that_added(root: str, path: str, texts: list[str]) -> str:
    """The latest commit to change how often any of the texts is in the file. Empty if there is none."""
    search = ("log", "-1", "--no-show-signature", "--format=%at %H")
    found = [_answer(root, *search, f"-S{text}", "--", _pathspec(root, path)).split() for text in texts]
    return max(filter(None, found), key=lambda commit: int(commit[0]), default=["", ""])[1]


def changed_at(root: str, path: str, ref: str = "HEAD") -> int:
    """When the file came to be as that commit has it, in seconds since 1970. Zero if the commit lacks it."""
    if not _resolve(root, f"{ref}:./{_behind_links(root, path)}"):
        return 0
    search = ("log", "-1", "--first-parent", "--no-show-signature", "--format=%ct", ref)
    return int(_answer(root, *search, "--", _pathspec(root, path)) or 0)


def user_name(root: str) -> str:
    return _answer(root, "config", "user.name")


def _status(root: str, path: str) -> str:
    return _git(root, "status", "--porcelain", "--untracked-files=all", "--", _pathspec(root, path))[:2]


def _unfinished_operation(root: str, git_folder: str) -> str:
    keeps_refs_in_a_table = os.path.isdir(os.path.join(git_folder, "reftable"))
    for marker, operation in _UNFINISHED.items():
        if os.path.exists(os.path.join(git_folder, marker)) or (keeps_refs_in_a_table and _resolve(root, marker)):
            return operation
    return ""


def _resolve(root: str, name: str) -> str:
    return _answer(root, "rev-parse", "--quiet", "--verify", name)


def _pathspec(root: str, path: str) -> str:
    return f":(literal){_behind_links(root, path)}"


def _behind_links(root: str, path: str) -> str:
    """git tracks a link as a link, and it is the file behind it that changes."""
    return os.path.relpath(os.path.realpath(os.path.join(root, path)), os.path.realpath(root))


def _answer(root: str, *arguments: str) -> str:
    """Empty where git refuses."""
    try:
        return _git(root, *arguments)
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
