"""Finds the file and line that a finding is about."""

import re

_PLACE = re.compile(
    r"(?<![\w./@:-])(?P<file>[\w./@-]{0,200}(?:\w\.[A-Za-z][A-Za-z0-9]{0,9}|Makefile|Dockerfile))(?![\w(/])"
    r"(?:(?::L?|#L|`?,? \(?(?:at |on )?[Ll]ines? ~?|`:| L)(?P<line>\d{1,7}))?"
)
# Without a line number or a folder, only a known ending tells `auth.py` from `os.path`.
_ENDINGS = frozenset(
    [
        "bash",
        "bats",
        "c",
        "cc",
        "cfg",
        "cpp",
        "cs",
        "css",
        "ex",
        "exs",
        "go",
        "h",
        "hpp",
        "html",
        "ini",
        "java",
        "js",
        "json",
        "jsx",
        "kt",
        "lua",
        "md",
        "mjs",
        "php",
        "proto",
        "py",
        "rb",
        "rs",
        "scala",
        "scss",
        "sh",
        "sql",
        "svelte",
        "swift",
        "tf",
        "toml",
        "ts",
        "tsx",
        "txt",
        "vue",
        "xml",
        "yaml",
        "yml",
    ]
)


def locate(text: str) -> tuple[str, int | None]:
    """The first `file:line` in the text, else the first file."""
    places = [(match["file"], match["line"]) for match in _PLACE.finditer(text[:1000])]
    for file, line in places:
        if line:
            return file.removeprefix("./"), int(line)
    files = (file for file, _ in places if file.rpartition(".")[2] in _ENDINGS)
    return next(files, "").removeprefix("./"), None


def without_places(text: str) -> str:
    return _PLACE.sub(lambda match: " " if locate(match[0])[0] else match[0], text)
