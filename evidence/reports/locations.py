"""Finds the file and line that a finding is about."""

import re

_PLACE = re.compile(
    r"(?<![\w./@:-])(?P<file>[\w./@-]{0,200}(?:\w\.[A-Za-z][A-Za-z0-9]{0,9}|Makefile|Dockerfile))(?![\w(/]|\.\w)"
    r"(?:(?::L?|#L|`?,? \(?(?:at |on )?[Ll]ines? ~?|`:| L)(?P<line>\d{1,7})(?:[-–,:]L?\d{1,7}){0,9})?"
)
# Without a line number, only a known ending tells `auth.py` from `os.path`.
_KNOWN_ENDING = re.compile(
    r"(?:\.(?:bash|bats|c|cc|cfg|cpp|cs|css|exs?|go|h|hpp|html|ini|java|jsx?|json|kt|lua|md|mjs|php|proto|py|rb|rs"
    r"|scala|scss|sh|sql|svelte|swift|tf|toml|tsx?|txt|vue|xml|ya?ml)|file)$"
)


def locate(text: str) -> tuple[str, int | None]:
    """The first `file:line` in the text, else the first file."""
    places = [match for match in _PLACE.finditer(text[:1000]) if _is_file(match)]
    if not (place := min(places, key=lambda match: not match["line"], default=None)):
        return "", None
    return place["file"].removeprefix("./"), int(place["line"]) if place["line"] else None


def without_places(text: str) -> str:
    return _PLACE.sub(lambda match: " " if _is_file(match) else match[0], text)


def is_place(text: str) -> bool:
    """Whether the text names a file and says nothing else."""
    return len(text) < 300 and bool(locate(text)[0]) and not re.search(r"[^\W\d_]{3}", without_places(text))


def _is_file(match: re.Match[str]) -> bool:
    return bool(match["line"] or _KNOWN_ENDING.search(match["file"]))
