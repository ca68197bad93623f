"""Finds a folder's checkout, branch and project by reading `.git`, never by running git. On the fast path."""

from __future__ import annotations

import os

from signals.base.fastjson import decode
from signals.base.files import read_bytes


class Checkout:
    """A working tree. A folder outside any repository is its own checkout, with no branch."""

    def __init__(self, root: str, git_folder: str = "") -> None:
        self.root = root
        self.git_folder = git_folder
        common = _read(git_folder, "commondir")
        self._common = os.path.realpath(os.path.join(git_folder, common)) if common else git_folder

    @property
    def main(self) -> str:
        """The main checkout, where `root` is a linked worktree."""
        return os.path.dirname(self._common) if os.path.basename(self._common) == ".git" else self.root

    @property
    def branch(self) -> str:
        """The branch's name, or a short commit id where HEAD is detached."""
        head = _read(self.git_folder, "HEAD")
        if head == "ref: refs/heads/.invalid":  # the reftable format keeps the real HEAD elsewhere
            return ""
        return head.removeprefix("ref: ").removeprefix("refs/heads/") if head.startswith("ref: ") else head[:7]

    @property
    def project_key(self) -> str:
        """What clones and worktrees of one repository have in common."""
        origin = _origin_url(_read(self._common, "config"))
        if origin:
            return normalise_origin(origin, self.main)
        is_worktree_of_a_bare_one = self._common != self.git_folder and self.main == self.root
        return self._common.removesuffix("/.bare") if is_worktree_of_a_bare_one else self.main

    @property
    def name(self) -> str:
        """The repository's, in the letter case that its origin has."""
        return project_name(_origin_url(_read(self._common, "config")).replace(":", "/") or self.project_key)


def find_checkout(folder: str) -> Checkout:
    start = root = os.path.realpath(folder)
    while True:
        marker = os.path.join(root, ".git")
        if os.path.isdir(marker):
            return Checkout(root, marker)
        if (pointer := _read(root, ".git")).startswith("gitdir:"):
            return Checkout(root, os.path.join(root, pointer.removeprefix("gitdir:").strip()))
        if root == os.path.dirname(root):
            return Checkout(start)
        root = os.path.dirname(root)


def project_name(key: str) -> str:
    return key.rstrip("/").rpartition("/")[2].removesuffix(".git") or key


def normalise_origin(url: str, checkout: str) -> str:
    """`host/owner/name` for every spelling of a remote, without credentials; the real path for a local one."""
    url = url.removeprefix("file://")
    if "://" in url:
        authority, _, path = url.partition("://")[2].rpartition("@")[2].partition("/")
        host = authority if authority.endswith("]") else authority.rsplit(":", 1)[0]
    elif ":" in url.partition("/")[0]:
        authority, _, path = url.rpartition("@")[2].partition(":")
        host = authority
    else:
        return os.path.realpath(os.path.join(checkout, url)).removesuffix("/.git")
    return f"{host}/{path.partition('?')[0].strip('/').removesuffix('.git')}".lower()


def _origin_url(config: str) -> str:
    in_origin = False
    for line in map(str.strip, config.splitlines()):
        if line.startswith("["):
            in_origin = line.partition("]")[0].lower().split() == ["[remote", '"origin"']
        elif in_origin:
            name, _, value = line.partition("=")
            if name.strip().lower() == "url":
                return value.strip().strip('"')
    return ""


def _read(folder: str, name: str) -> str:
    try:
        return decode(read_bytes(os.path.join(folder, name))).strip() if folder else ""
    except OSError:
        return ""
