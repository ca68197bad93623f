"""Finds the project of a session whose folder has been deleted since."""

import os
import re
from collections.abc import Iterable
from functools import cache

from signals.base.checkout import Checkout, find_checkout, project_name
from signals.base.files import list_folder, read_text

SHARED_BRANCHES = ("", "HEAD", "main", "master", "develop", "trunk")
MAX_REFS_BYTES = 16 * 1024 * 1024


class Finder:
    """Among the repositories near the folder, and those that other sessions ran in."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._known = {c.main: c for c in map(find_checkout, filter(os.path.isdir, set(folders))) if c.git_folder}
        self._roots = {checkout.project_key: checkout.root for checkout in self._known.values()}
        self.project_of = cache(self._project_of)

    def checkout_of(self, project: str) -> str:
        """The root of one that is still there, among those met so far."""
        return self._roots.get(project, "")

    def _project_of(self, folder: str, branch: str) -> str | None:
        if not os.path.isabs(folder):
            return None  # recorded on Windows
        if os.path.isdir(folder):
            return find_checkout(folder).project_key
        above = folder
        while not os.path.isdir(above := os.path.dirname(above) or "/"):
            pass
        around = find_checkout(above)
        # A home folder that is a repository of dotfiles does not own all that was ever beneath it.
        if around.git_folder and around.root not in (os.path.realpath(os.path.expanduser("~")), "/"):
            self._roots.setdefault(around.project_key, around.root)
            return around.project_key
        candidates = dict(self._known)
        for parent in (above, os.path.dirname(above)):
            near = (os.path.join(parent, name) for name in list_folder(parent))
            candidates |= {path: find_checkout(path) for path in near if os.path.isdir(os.path.join(path, ".git"))}
        self._roots = {checkout.project_key: checkout.root for checkout in candidates.values()} | self._roots
        for is_its_own in (_still_lists, _is_named_for):
            if len(keys := {c.project_key for c in candidates.values() if is_its_own(c, folder, branch)}) == 1:
                return keys.pop()
        return None


def _still_lists(checkout: Checkout, folder: str, _branch: str) -> bool:
    """git remembers a deleted worktree until it is pruned."""
    listed = os.path.join(checkout.main, ".git", "worktrees")
    roots = (os.path.dirname(read_text(os.path.join(listed, name, "gitdir")).strip()) for name in list_folder(listed))
    return any(root and (folder + "/").startswith(root + "/") for root in roots)


def _is_named_for(checkout: Checkout, folder: str, branch: str) -> bool:
    """`shop-docs` may be another repository, so the path must also speak of worktrees, or the branch be known."""
    name = "|".join(map(re.escape, {os.path.basename(checkout.main), project_name(checkout.project_key)}))
    if re.search(rf"/({name})[._-]worktrees?/|worktrees?/([^/]+/)?({name})(/|$)", folder):
        return True
    is_alike = re.search(rf"/({name})([/._-]|$)", folder)
    return bool(is_alike) and branch not in SHARED_BRANCHES and _has_had(checkout, branch)


def _has_had(checkout: Checkout, branch: str) -> bool:
    """A merged branch is soon deleted, but the log of HEAD still names it."""
    git = os.path.join(checkout.main, ".git")
    if any(os.path.isfile(os.path.join(git, "refs", kind, branch)) for kind in ("heads", "remotes/origin")):
        return True
    names = "".join(read_text(os.path.join(git, name), MAX_REFS_BYTES) for name in ("packed-refs", "logs/HEAD"))
    return bool(re.search(rf"(heads/|origin/|merge | to ){re.escape(branch)}(:|$)", names, re.MULTILINE))
