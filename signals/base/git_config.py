"""Reads a repository's git configuration as git does, with the user's files and what they include. On the fast path."""

from __future__ import annotations

import os

from signals.base.files import read_text

# Section, subsection, name and value. Git compares the section and the name without regard to letter case.
Setting = tuple[str, str, str, str]

MAX_FILES = 50  # includes may form a circle
ESCAPES = {"n": "\n", "t": "\t", "b": "\b"}


def origin_url(git_folder: str, common_folder: str) -> str:
    """What `git remote get-url origin` prints. A repository's only remote is its origin, whatever its name."""
    settings = _Reader(git_folder).read_all(common_folder)
    urls: dict[str, str] = {}
    for section, remote, name, value in settings:
        if (section, name) != ("remote", "url"):
            continue
        if not value or not urls.get(remote):  # a remote's first URL counts, and an empty one starts its list anew
            urls[remote] = value
    if len(urls) == 1:
        return _rewritten(urls.popitem()[1], settings)
    return _rewritten(urls.get("origin", ""), settings)


def _rewritten(url: str, settings: list[Setting]) -> str:
    """The longest `insteadOf` that fits is used."""
    old_start = new_start = ""
    for section, base, name, value in settings:
        if (section, name) == ("url", "insteadof") and url.startswith(value) and len(value) > len(old_start):
            old_start, new_start = value, base
    return new_start + url.removeprefix(old_start)


class _Reader:
    def __init__(self, git_folder: str) -> None:
        self.git_folder = git_folder
        self.settings: list[Setting] = []
        self.files = 0

    def read_all(self, common_folder: str) -> list[Setting]:
        own = [os.path.join(common_folder, "config"), os.path.join(self.git_folder, "config.worktree")]
        for path in _users_files() + own:
            self._read(path)
        return self.settings

    def _read(self, path: str) -> None:
        self.files += 1
        if self.files > MAX_FILES:
            return
        folder = os.path.dirname(path)
        for setting in parse(read_text(path)):
            section, condition, name, value = setting
            if name == "path" and (section == "include" or (section == "includeif" and self._holds(condition, folder))):
                self._read(os.path.join(folder, os.path.expanduser(value)))
            else:
                self.settings.append(setting)

    def _holds(self, condition: str, folder: str) -> bool:
        """Only conditions on the repository's place: a project must not change with its branch."""
        kind, _, pattern = condition.partition(":")
        if kind not in ("gitdir", "gitdir/i"):
            return False
        from fnmatch import fnmatchcase

        pattern = os.path.expanduser(pattern)
        if pattern.startswith("./"):
            pattern = os.path.realpath(folder) + pattern[1:]
        elif not pattern.startswith("/"):
            pattern = f"*/{pattern}"
        if pattern.endswith("/"):
            pattern += "*"
        place = os.path.realpath(self.git_folder)
        if kind == "gitdir/i":
            place, pattern = place.lower(), pattern.lower()
        return fnmatchcase(place, pattern.replace("**/", "*"))


def _users_files() -> list[str]:
    env = os.environ
    system = [] if env.get("GIT_CONFIG_NOSYSTEM") else [env.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig")]
    if "GIT_CONFIG_GLOBAL" in env:
        return [*system, env["GIT_CONFIG_GLOBAL"]]
    shared = env.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return [*system, os.path.join(shared, "git", "config"), os.path.expanduser("~/.gitconfig")]


def parse(text: str) -> list[Setting]:
    """Lines that git would refuse are skipped."""
    settings = []
    section = subsection = ""
    lines = text.splitlines()[::-1]
    while lines:
        line = lines.pop().lstrip()
        if line.startswith("["):
            section, subsection, line = _heading(line[1:])
        name, equals, rest = line.partition("=")
        if equals and name.strip().replace("-", "").isalnum():
            settings.append((section, subsection, name.strip().lower(), _value(rest, lines)))
    return settings


def _heading(line: str) -> tuple[str, str, str]:
    """`remote "origin"]`, or the older `remote.origin]`, and the rest of the line."""
    if '"' in line.partition("]")[0]:
        section, _, quoted = line.partition('"')
        subsection, _, rest = quoted.partition('"]')
        return section.strip().lower(), subsection, rest
    heading, _, rest = line.partition("]")
    section, _, subsection = heading.strip().lower().partition(".")
    return section, subsection, rest


def _value(line: str, later_lines: list[str]) -> str:
    """A backslash at the end of a line takes the next one from `later_lines`, which are in reverse order."""
    characters = []
    is_quoted = is_escaped = False
    while True:
        for character in line:
            if is_escaped:
                characters.append(ESCAPES.get(character, character))
                is_escaped = False
            elif character == "\\":
                is_escaped = True
            elif character == '"':
                is_quoted = not is_quoted
            elif character in "#;" and not is_quoted:
                break
            else:
                characters.append(character)
        if not (is_escaped and later_lines):
            return "".join(characters).strip()
        line, is_escaped = later_lines.pop(), False
