"""A repository's origin, read as git reads it, and one key for all its addresses. On the fast path."""

import os

from signals.base.files import read_text

# Second host names of a forge, mostly for ssh over port 443.
SAME_HOSTS = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
    "vs-ssh.visualstudio.com": "ssh.dev.azure.com",
}
AZURE = "dev.azure.com"
BITBUCKET_FOLDERS = ("", "bitbucket", "stash", "git")
# Section, subsection, name and value. Git compares the section and the name without regard to letter case.
Setting = tuple[str, str, str, str]

MAX_FILES = 50  # includes may form a circle
ESCAPES = {"n": "\n", "t": "\t", "b": "\b"}


def origin_key(url: str, checkout: str) -> str:
    """`host/owner/name` without credentials; the real path for a local remote."""
    key = address_key(url, checkout)
    if key.startswith("/") or url.lower().startswith("http"):
        return canonical_key(key)
    host, _, path = key.partition("/")
    return canonical_key(f"{_ssh_host(host)}/{path}")


def address_key(url: str, checkout: str) -> str:
    """The address without its scheme, login, port and `.git`. Version 0.1 took this as the project's key."""
    url = url.removeprefix("file://")
    if "://" in url:
        authority, _, path = url.partition("://")[2].rpartition("@")[2].partition("/")
        host = authority if authority.endswith("]") else authority.rsplit(":", 1)[0]
    elif ":" in url.partition("/")[0]:
        host, _, path = url.rpartition("@")[2].partition(":")
    else:
        return os.path.realpath(os.path.join(checkout, url)).removesuffix("/.git")
    return f"{host}/{path.partition('?')[0].strip('/').removesuffix('.git')}".lower()


def canonical_key(key: str) -> str:
    """Some forges give a repository one path over ssh and another over https. This gives one key for both."""
    if key.startswith("/") or "/" not in key:
        return key
    host, *parts = filter(None, key.split("/"))
    host = host.rstrip(".").removeprefix("www.")
    host = SAME_HOSTS.get(host, host)
    if host.removeprefix("ssh.") == AZURE or host.endswith(".visualstudio.com"):
        return _azure_key(host, parts) or key
    if parts[-3:-2] == ["scm"] and "/".join(parts[:-3]) in BITBUCKET_FOLDERS and "gitlab" not in host:
        parts = parts[-2:]
    elif parts[:1] == ["a"] and (host.endswith(".googlesource.com") or host.startswith("gerrit.")):
        parts = parts[1:]
    return "/".join([host, *parts])


def _azure_key(host: str, parts: list[str]) -> str:
    """As its https address. A repository that has its project's name may leave the project out."""
    names = [part for part in parts if part not in ("_git", "_ssh", "_optimized", "_full", "defaultcollection")]
    if host == f"ssh.{AZURE}":
        names = names[1:] if names[:1] == ["v3"] else []
    elif host != AZURE:
        names.insert(0, host.partition(".")[0])
    if len(names) not in (2, 3):
        return ""
    return f"{AZURE}/{names[0]}/{names[1]}/_git/{names[-1]}"


def _ssh_host(name: str) -> str:
    """People with two accounts give a forge a nickname in ssh's settings, such as `github.com-work`.

    A name that could be a host's own is kept: its `HostName` may be an address that only this machine uses.
    """
    applies = False
    for line in read_text(os.path.expanduser("~/.ssh/config")).lower().splitlines():
        keyword, *values = line.replace("=", " ").replace('"', "").split() or [""]
        if keyword in ("host", "match"):
            applies = keyword == "host" and name in values
        elif keyword == "hostname" and applies and values:
            host = values[0].replace("%h", name)
            is_nickname = "." not in name or SAME_HOSTS.get(host, host).partition(".")[0] in name
            return host if is_nickname and host[-1].isalpha() else name
    return name


def origin_url(git_folder: str, common_folder: str) -> str:
    """What `git remote get-url origin` prints. A repository's only remote is its origin, whatever its name."""
    if not git_folder:
        return ""
    own = [os.path.join(common_folder, "config"), os.path.join(git_folder, "config.worktree")]
    settings = _read(_users_files() + own, git_folder, opened=[])
    urls: dict[str, str] = {}
    for section, remote, name, value in settings:
        # A remote's first URL counts, and an empty one starts its list anew.
        if (section, name) == ("remote", "url") and not (value and urls.get(remote)):
            urls[remote] = value
    url = urls.popitem()[1] if len(urls) == 1 else urls.get("origin", "")
    old_start = new_start = ""  # of the longest `insteadOf` that fits
    for section, base, name, value in settings:
        if (section, name) == ("url", "insteadof") and url.startswith(value) and len(value) > len(old_start):
            old_start, new_start = value, base
    return new_start + url.removeprefix(old_start)


def _read(paths: list[str], git_folder: str, opened: list[str]) -> list[Setting]:
    settings = []
    for path in paths:
        opened.append(path)
        if len(opened) > MAX_FILES:
            break
        folder = os.path.dirname(path)
        for section, condition, name, value in parse(read_text(path)):
            settings.append((section, condition, name, value))
            is_included = section == "include" or (section == "includeif" and _holds(condition, folder, git_folder))
            if name == "path" and is_included:
                settings += _read([os.path.join(folder, os.path.expanduser(value))], git_folder, opened)
    return settings


def _holds(condition: str, folder: str, git_folder: str) -> bool:
    """Only conditions on the repository's place: a project must not change with its branch."""
    kind, _, pattern = condition.partition(":")
    if kind not in ("gitdir", "gitdir/i"):
        return False
    from fnmatch import fnmatchcase

    place, pattern = os.path.realpath(git_folder), os.path.expanduser(pattern)
    if pattern.startswith("./"):
        pattern = os.path.realpath(folder) + pattern[1:]
    elif not pattern.startswith("/"):
        pattern = f"*/{pattern}"
    if pattern.endswith("/"):
        pattern += "*"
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
    value, is_quoted, characters = [], False, iter(line)
    while character := next(characters, ""):
        if character == '"':
            is_quoted = not is_quoted
        elif character in "#;" and not is_quoted:
            break
        elif character != "\\":
            value.append(character)
        elif escaped := next(characters, ""):
            value.append(ESCAPES.get(escaped, escaped))
        elif later_lines:
            characters = iter(later_lines.pop())
    return "".join(value).strip()
