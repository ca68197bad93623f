"""A project's `reviewer_roles`: each key is a phrase or a role, and its value a name. On the fast path."""

from __future__ import annotations

from evidence.agents import MAX_NAME_LENGTH, ROLE_PREFIX, is_same_agent
from evidence.roles.words import Request, has_phrase, leading_word, words_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

SEARCHING = ("find", "look", "trace", "search", "identify")


def role_name(given: str) -> str:
    """The reviewer that a person means: "Dead code" is `role:dead-code`. "" for what cannot be a name."""
    name = "-".join(given.lower().replace("_", " ").split())
    bare = name.removeprefix(ROLE_PREFIX).strip("-")
    if not bare.replace("-", "").replace(":", "").replace(".", "").replace("+", "").isalnum():
        return ""
    is_whole_name = bare.startswith("fd-") or ":" in bare
    name = bare if is_whole_name else ROLE_PREFIX + bare
    return name if len(name) <= MAX_NAME_LENGTH else ""


def mapped_role(request: Request, roles: Mapping[str, str], *, is_other: bool) -> str:
    """The name for the longest phrase that the description holds, else that the prompt's first sentence does.

    What looks like other work has a role only if the phrase takes in its verb, or that verb only searches.
    """
    lead = leading_word(request.description)
    phrases = []
    for phrase, name in roles.items():
        if isinstance(name, str) and role_name(name) and not _is_role(phrase) and (words := words_of(phrase)):
            phrases.append((" ".join(words), role_name(name)))
    phrases.sort(key=lambda entry: -len(entry[0]))
    for words in (request.description, *request.sentences(1)):
        for phrase, name in phrases:
            if has_phrase(words, phrase) and (not is_other or lead in (*phrase.split(), *SEARCHING)):
                return name
    return ""


def renamed(reviewer: str, roles: Mapping[str, str]) -> str:
    """Follows renames to their end. In a circle, it stops before the first name that would come twice."""
    seen = [reviewer]
    while (name := _next_name(seen[-1], roles)) and name not in seen:
        seen.append(name)
    return seen[-1]


def with_renames(reviewer_roles: Mapping[str, str], role_names: Mapping[str, str]) -> dict[str, str]:
    """A checkout's setting, with the renames made in the console. A checkout may still hold one that was taken back."""
    roles = {**reviewer_roles, **role_names}
    for name in role_names.values():
        successor = _next_name(name, reviewer_roles)
        if successor and renamed(successor, role_names) == name:
            roles = {key: value for key, value in roles.items() if key in role_names or not is_same_agent(key, name)}
    return roles


def _next_name(reviewer: str, roles: Mapping[str, str]) -> str:
    for old, new in roles.items():
        if isinstance(new, str) and _is_role(old) and is_same_agent(old, reviewer):
            return role_name(new)
    return ""


def _is_role(key: str) -> bool:
    return key.strip().lower().startswith(ROLE_PREFIX)
