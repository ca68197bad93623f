"""Finds a folder's checkout, branch and project by reading `.git`, never by running git. On the fast path.

Each repository's project is remembered, so that it stays there when its origin changes.
"""

import os

from signals.base.fastjson import JsonObject, as_dict, as_text
from signals.base.files import file_name, files_in, read_object, read_text, write_object
from signals.base.home import home_path


class Checkout:
    """A working tree. A folder outside any repository is its own checkout, with no branch."""

    def __init__(self, root: str, git_folder: str = "") -> None:
        self.root = root
        self.git_folder = git_folder
        # What a repository's worktrees share.
        self.common_folder = git_folder and os.path.realpath(os.path.join(git_folder, _read(git_folder, "commondir")))

    @property
    def main(self) -> str:
        """The main checkout, where `root` is a linked worktree."""
        if os.path.basename(self.common_folder) == ".git":
            return os.path.dirname(self.common_folder)
        return self.root

    @property
    def branch(self) -> str:
        """The branch's name, or a short commit id where HEAD is detached."""
        head = _read(self.git_folder, "HEAD")
        if head == "ref: refs/heads/.invalid":  # the reftable format keeps the real HEAD elsewhere
            return ""
        return head.removeprefix("ref: ").removeprefix("refs/heads/") if head.startswith("ref: ") else head[:7]

    @property
    def project_key(self) -> str:
        """What clones and worktrees of one repository have in common. It lasts when the origin changes."""
        if not self.git_folder:
            return self.root
        return self._remembered_key() or self._earlier_key() or self.origin_key

    @property
    def origin_key(self) -> str:
        """The key that a new clone would get today."""
        key = self._key_of_remote()
        source = os.path.join(key, ".git")
        if key.startswith("/") and key != self.main and os.path.isdir(source):
            return Checkout(key, source)._key_of_remote()  # a clone of a clone
        return key

    @property
    def name(self) -> str:
        """The repository's name, in the letter case that its origin has."""
        from signals.base.origins import origin_url

        return project_name(origin_url(self.git_folder, self.common_folder).replace(":", "/") or self.project_key)

    def remember(self, project: str = "") -> None:
        """Keeps a repository in this project, by default its present one, unless it is already kept in one."""
        if self.git_folder and not self._remembered_key():
            remember_project(self.common_folder, project or self.project_key)

    def _remembered_key(self) -> str:
        """Empty if there is none, also where another repository has since been put in this folder."""
        note = read_object(_path(self.common_folder))
        return as_text(note.get("project")) if note and note.get("birth") == _birth(self.common_folder) else ""

    def _earlier_key(self) -> str:
        """The key that this machine has been using for a repository that it does not remember yet, if any.

        That is the key that version 0.1 read from its settings, or its folder's path from before it had an origin.
        """
        from signals.base.notices import read_notices
        from signals.base.origins import address_key, parse

        if os.path.exists(_path(self.common_folder)):
            return ""
        settings = parse(_read(self.common_folder, "config"))  # with no includes and no `insteadOf`
        written = next((setting[3] for setting in settings if setting[:3] == ("remote", "origin", "url")), "")
        enrolled = as_dict(read_object(home_path("team.json")).get("enrolled"))
        for key in (address_key(written, self.main), self.main):
            if key in enrolled or read_notices(key):
                return key
        return ""

    def _key_of_remote(self) -> str:
        from signals.base.origins import origin_key, origin_url

        if url := origin_url(self.git_folder, self.common_folder):
            return origin_key(url, self.main)
        is_worktree_of_a_bare_one = self.main == self.root and _read(self.git_folder, "commondir")
        return self.common_folder.removesuffix("/.bare") if is_worktree_of_a_bare_one else self.main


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


def checkout_of(payload: JsonObject) -> Checkout:
    """That of a hook's session. The payload's `cwd` follows a `cd`; CLAUDE_PROJECT_DIR does not."""
    return find_checkout(os.environ.get("CLAUDE_PROJECT_DIR") or as_text(payload.get("cwd")) or ".")


def project_name(key: str) -> str:
    return key.rstrip("/").rpartition("/")[2].removesuffix(".git") or key


def _read(folder: str, name: str) -> str:
    return read_text(os.path.join(folder, name)).strip() if folder else ""


def remember_project(common_folder: str, project: str) -> None:
    write_object(_path(common_folder), {"project": project, "birth": _birth(common_folder)}, durable=True)


def remembered_projects() -> list[str]:
    return [project for path in files_in("checkouts") if (project := as_text(read_object(path).get("project")))]


def _birth(common_folder: str) -> int:
    """Tells a repository from an earlier one in the same folder. Git writes `description` once, when it makes one."""
    try:
        return os.stat(os.path.join(common_folder, "description")).st_mtime_ns
    except OSError:
        return 0


def _path(common_folder: str) -> str:
    return home_path("checkouts", file_name(common_folder) + ".json")
