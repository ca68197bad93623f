"""Tells projects of one name apart, by as much of their keys as that takes: `acme/shop` and `globex/shop`."""

from collections import defaultdict
from collections.abc import Mapping


def labels_for(names: Mapping[str, str]) -> dict[str, str]:
    """Takes each key's name, and gives each key's label. A project with no namesake needs none."""
    namesakes = defaultdict(list)
    for key, name in names.items():
        namesakes[name.casefold()].append(key)
    labels = dict.fromkeys(names, "")
    for keys in namesakes.values():
        if len(keys) > 1:
            for key, ending in _telling_endings(keys).items():
                labels[key] = _label(names[key], ending)
    return labels


def _telling_endings(keys: list[str]) -> dict[str, str]:
    for parts in range(2, max(key.count("/") for key in keys) + 1):
        endings = {key: "/".join(key.split("/")[-parts:]) for key in keys}
        if len(set(endings.values())) == len(keys):
            return endings
    return {key: key for key in keys}


def _label(name: str, ending: str) -> str:
    owner, _, last = ending.rpartition("/")
    if owner and last.casefold() == name.casefold():
        return f"{owner}/{name}"
    return f"{name} ({ending})"
