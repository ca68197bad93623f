"""One key for all the addresses of a repository. On the fast path."""

from __future__ import annotations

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
