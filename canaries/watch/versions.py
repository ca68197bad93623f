"""A reviewer's versions: the model and the prompt that it ran with, and which of them are new."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from canaries.judge import HISTORY_USES
from evidence.costs.rates import plain_name


class Version(NamedTuple):
    """A part that is not known is empty, and matches any."""

    model: str
    prompt_version: str

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(model: str, prompt_version: str) -> Version:
        """One model has several names, by provider and by window."""
        return Version(plain_name(model), prompt_version)

    def matches(self, other: Version) -> bool:
        if self == other:
            return True
        return all(own == theirs or not (own and theirs) for own, theirs in zip(self, other, strict=True))


UNKNOWN = Version("", "")


class Sighting(NamedTuple):
    """The version that a reviewer ended one session on. `is_our_model` if an override chose its model."""

    at: datetime
    version: Version
    is_our_model: bool = False


class Switch(NamedTuple):
    """A new version. It had not been seen since `unseen_since`."""

    at: datetime
    before: Version
    after: Version
    unseen_since: datetime


def versions_in(versions: Mapping[str, Sequence[Sequence[str]]], agent: str) -> list[Version]:
    """From a use's `versions`, in order."""
    return [Version.of(*pair) for pair in versions.get(agent, ())] or [UNKNOWN]


def ran_as(versions: Mapping[str, Sequence[Sequence[str]]], agent: str, version: Version) -> bool:
    return all(Version.of(*pair).matches(version) for pair in versions.get(agent, ()))


def find_switches(sightings: Iterable[Sighting], enough: int) -> Iterator[Switch]:
    """A model or prompt is new if none of the reviewer's recent sessions had it, so two that alternate are new once.

    It is held against the latest other version that was seen in `enough` of those sessions.
    """
    recent: deque[Sighting] = deque(maxlen=max(HISTORY_USES, 2 * enough))
    for sighting in sightings:
        if _is_new(sighting, recent) and (before := _established(sighting.version, recent, enough)):
            yield Switch(sighting.at, before, sighting.version, recent[0].at)
        recent.append(sighting)


def _is_new(sighting: Sighting, recent: Sequence[Sighting]) -> bool:
    if not recent or sighting.version == recent[-1].version:
        return False
    model, prompt = sighting.version
    if _is_unseen(prompt, {each.version.prompt_version for each in recent}):
        return True
    models = {each.version.model for each in recent if not each.is_our_model}
    return not sighting.is_our_model and _is_unseen(model, models)


def _is_unseen(part: str, seen: set[str]) -> bool:
    """A part that is not known is never new, and nothing is new beside parts that are all unknown."""
    return bool(part) and any(seen) and part not in seen


def _established(new: Version, recent: Sequence[Sighting], enough: int) -> Version | None:
    sessions = Counter(each.version for each in reversed(recent))
    for version in sessions:
        seen_in = sum(count for other, count in sessions.items() if other.matches(version))
        if seen_in >= enough and not version.matches(new):
            return version
    return None
