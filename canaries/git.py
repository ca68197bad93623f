"""The little that we ask of git: to commit one file, and to say when a line came into it."""

import os
from dataclasses import dataclass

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
_SILENT_REFUSAL = "nothing; a pre-commit or commit-msg hook may have failed"


class GitRefused(Exception):
    pass


@dataclass(frozen=True)
class GitFile:
    """A file of a checkout. It need not exist, nor the checkout be a repository."""

    root: str
    relative: str

    @property
    def path(self) -> str:
        return os.path.join(self.root, self.relative)

    def commit(self, message: str) -> str | None:
        """This file alone, leaving the rest of the index as it is. None if HEAD already has it as it is."""
        if why := self.why_unversioned():
            raise GitRefused(why)
        if not (state := self.state(check=True)):
            return None
        if operation := _unfinished_operation(self.root):
            raise GitRefused(f"git cannot commit one file in the middle of {operation}")
        before = _resolve(self.root, "HEAD")
        if state == "??":
            self._git("add", "--intent-to-add", check=True)
        try:
            self._git("commit", "--quiet", "--only", "--message", message, check=True)
        except GitRefused:
            # A post-commit hook can run out of time after the commit has been made.
            if _resolve(self.root, "HEAD") == before or self.state(check=True):
                if state == "??":
                    self._git("reset", "--quiet", check=True)
                raise
        return self._git("rev-list", "-1", "HEAD", check=True)

    def why_unversioned(self) -> str:
        """Why no commit can hold a change to it. Empty if one can."""
        checkout, real = find_checkout(self.root), os.path.realpath(self.path)
        if not checkout.git_folder:
            return f"{self.root} is not a git repository"
        if find_checkout(os.path.dirname(real)).root != checkout.root:
            return f"{real} is in a submodule, or outside this repository"
        if self.is_hidden():
            return f"git has been told to overlook changes to {self.relative}"
        return f"{self.relative} is ignored by git" if _git(self.root, "check-ignore", "--", self._tracked()) else ""

    def state(self, *, check: bool = False) -> str:
        """The two letters of `git status`. Empty if there is nothing to commit."""
        return self._git("status", "--porcelain", "--untracked-files=all", check=check)[:2]

    def is_hidden(self) -> bool:
        """Whether git tracks it but does not look at it: a sparse checkout, skip-worktree or assume-unchanged."""
        return self._git("ls-files", "-v")[:1] in ("S", "s", "h")

    def committed_text(self, ref: str = "HEAD") -> str:
        """Empty if that commit lacks it."""
        return _git(self.root, "cat-file", "blob", f"{ref}:./{self._tracked()}").removeprefix("\ufeff")

    def commit_that_added(self, texts: list[str]) -> str:
        """The latest commit to change how often any of the texts is in it. Empty if there is none."""
        search = ("log", "-1", "--no-show-signature", "--format=%at %H")
        found = [self._git(*search, f"-S{text}").split() for text in texts]
        return max(filter(None, found), key=lambda commit: int(commit[0]), default=["", ""])[1]

    def changed_at(self, ref: str = "HEAD") -> int:
        """When it came to be as that commit has it, in seconds since 1970. Zero if the commit lacks it."""
        if not _resolve(self.root, f"{ref}:./{self._tracked()}"):
            return 0
        return int(self._git("log", "-1", "--first-parent", "--no-show-signature", "--format=%ct", ref) or 0)

    def matched_since(self, pattern: str) -> float:
        """When it came to match the pattern, in any letter case: at the commit that did it, or else when saved."""
        search = ("-i", "--pickaxe-regex", f"-S{pattern}", "HEAD")
        committed = self._git("log", "-1", "--no-show-signature", "--no-patch", "--format=%at", *search)
        if committed and not self._git("diff", "--name-only", *search):
            return float(committed)
        return os.path.getmtime(self.path)

    def _git(self, *arguments: str, check: bool = False) -> str:
        return _git(self.root, *arguments, "--", f":(literal){self._tracked()}", check=check)

    def _tracked(self) -> str:
        """git tracks a link as a link, and it is the file behind it that changes."""
        return os.path.relpath(os.path.realpath(self.path), os.path.realpath(self.root))


def branch_of(root: str) -> str:
    """It is HEAD where it is detached. Pages ask, so git is run only where the file HEAD does not name a branch."""
    checkout = find_checkout(root)
    if checkout.branch and read_text(os.path.join(checkout.git_folder, "HEAD")).startswith("ref: "):
        return checkout.branch
    return _git(root, "rev-parse", "--symbolic-full-name", "HEAD").removeprefix("refs/heads/")


def is_bare(root: str) -> bool:
    """Whether `root/.git` is a repository with no working tree. Pages ask, so git is run only in doubt."""
    if os.path.exists(os.path.join(root, ".git", "index")) or not os.path.isdir(os.path.join(root, ".git")):
        return False
    return _git(root, "rev-parse", "--is-bare-repository") == "true"


def default_refs(root: str, name: str = "") -> list[str]:
    """The default branch, or the one that is named, as the origin and as this clone have it. Empty if there is none."""
    listed = _git(root, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes/origin")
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


def user_name(root: str) -> str:
    return _git(root, "config", "user.name")


def _unfinished_operation(root: str) -> str:
    git_folder = find_checkout(root).git_folder
    keeps_refs_in_a_table = os.path.isdir(os.path.join(git_folder, "reftable"))
    for marker, operation in _UNFINISHED.items():
        if os.path.exists(os.path.join(git_folder, marker)) or (keeps_refs_in_a_table and _resolve(root, marker)):
            return operation
    return ""


def _resolve(root: str, name: str) -> str:
    return _git(root, "rev-parse", "--quiet", "--verify", name)


def _git(root: str, *arguments: str, check: bool = False) -> str:
    """Where git refuses or cannot be run, the answer is empty, or with `check` GitRefused is raised."""
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
    try:
        done = run_program(["git", "-C", root, *arguments], environment, TIMEOUT_SECONDS)
    except TimeoutError:
        why = f"git {arguments[0]} did not finish within {TIMEOUT_SECONDS} seconds"
    except OSError as error:
        why = f"git could not be run: {error}"
    else:
        if not done.returncode:
            return done.stdout.strip("\n")
        said = clean_text(f"{done.stderr} {done.stdout}", 400) or _SILENT_REFUSAL
        why = f"git {arguments[0]} refused, and said: {said}"
    if check:
        raise GitRefused(why)
    return ""
