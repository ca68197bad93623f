"""The role that a request gives to a generic agent, and the names that a project gives to roles. On the fast path.

In a project's `reviewer_roles`, each key is a phrase or a role, and its value a name.
"""

from _collections_abc import Mapping

from evidence.agents import MAX_NAME_LENGTH, ROLE_PREFIX, is_same_agent
from evidence.roles.words import (
    AND,
    ANGLES,
    ASPECTS,
    BREAK,
    FILLER,
    LINKS,
    LOOKING,
    REVIEWERS,
    REVIEWING,
    SUBJECTS,
    Request,
    has_phrase,
    is_telling,
    phrases_of,
    word_set,
    words_of,
)

MAX_ROLE_WORDS = 3
MAX_ROLE_LENGTH = 60
PROFESSIONS = word_set("architect engineer developer designer manager coach lead specialist expert analyst owner")
SEARCHING = ("find", "look", "trace", "search", "identify")
DOCUMENTS = ("plan", "design", "spec")
# Whoever reviews a spec is not whoever holds code against one.
SPEC, SPEC_DOCUMENT = "spec", "spec-document"
# Aspects that are never the thing under review, as tests, types and docs may be.
QUALITIES = word_set("reuse quality efficiency correctness safety security performance simplification consistency")
_ABOUT_REVIEWING = REVIEWING | LOOKING | ANGLES | {"find", "identify"}
_NO_ROLE = _ABOUT_REVIEWING | SUBJECTS


def role_of(request: Request) -> str:
    """The description comes first, since it is stored and the prompt is not. "" where neither names a role."""
    words = request.description
    phrases = phrases_of(words)
    if len(phrases) > 1 and words[0] in REVIEWERS:
        # "Reviewer: CSS and HTML" is worded anew each time, while its prompt's title stays.
        return _title(request) or _free_name(phrases[1][:MAX_ROLE_WORDS])[:MAX_ROLE_LENGTH]
    if words[:1] in (["simplify"], ["/simplify"]) and named_aspects(words[1:]):
        words, phrases = words[1:], phrases_of(words[1:])  # the workflow's name
    role = _angle(words) or _before_review(phrases, known_only=True) or named_aspects(words) or _before_review(phrases)
    first_phrase = phrases[0] if phrases else []
    if not role and not REVIEWING.intersection(words):
        role = _free_name(first_phrase, known_only=True)  # "Cross-file tracer"
    role = role or _persona(request) or _title(request) or _last_word(first_phrase)
    return SPEC_DOCUMENT if _reviews_a_spec(request, role) else role[:MAX_ROLE_LENGTH]


def _reviews_a_spec(request: Request, role: str) -> bool:
    if role not in (SPEC, "design-spec", "spec-docs") or "compliance" in request.description:
        return False
    opening = " ".join(request.description + request.opening)
    return role != SPEC or ("spec doc" in opening and "implementation" not in opening)


def named_aspects(words: list[str]) -> str:
    """The first phrase that is nothing but aspects: "Review Task 1 (spec + quality)", "Scan the diff for bugs"."""
    for phrase in phrases_of(words):
        telling = list(filter(is_telling, _joined([word for word in phrase if word not in _ABOUT_REVIEWING])))
        if any(map(_aspect, telling)) and all(_aspect(word) or word == AND for word in telling):
            return _name(telling)
    return ""


def stand_in(request: Request) -> str:
    """The `fd-*` agent that a generic one is told to be."""
    words = request.description
    for index, word in enumerate(words):
        following = words[index + 1] if index + 1 < len(words) else BREAK
        is_whole = following == BREAK or following in _ABOUT_REVIEWING or following in LINKS
        if _is_fd_name(word) and (index == 0 or is_whole):
            return word
    for sentence in request.sentences(3):
        telling = [word for word in sentence if word not in FILLER and word not in LINKS]
        if telling and _is_fd_name(telling[0]):
            return telling[0]
    return ""


def _is_fd_name(word: str) -> bool:
    return word.startswith("fd-") and len(word) <= MAX_ROLE_LENGTH and word[3:].replace("-", "").isalnum()


def _angle(words: list[str]) -> str:
    """As in "Review angle B: removed behavior"."""
    for index, word in enumerate(words):
        if word in ANGLES:
            return next(filter(None, map(_free_name, phrases_of(words[index + 1 :]))), "")
        if is_telling(word) and word not in REVIEWING and word != BREAK:
            break
    return ""


def _before_review(phrases: list[list[str]], *, known_only: bool = False) -> str:
    """As in "Code reuse review". A word that we do not know is a role too, in this place."""
    for phrase in phrases:
        for index, word in enumerate(phrase):
            if word not in _ABOUT_REVIEWING:
                continue
            before = phrase[:index]
            is_title = word in REVIEWERS and index == 1 and len(phrase) > 2  # "Blind Hunter adversarial review"
            is_known = is_title or any(map(_aspect, _joined(before)))
            may_be_new = not known_only and (word in REVIEWING or word in ANGLES) and before[-1:] != ["code"]
            if (is_known or may_be_new) and (name := _free_name(before)):
                return name
    return ""


def _persona(request: Request) -> str:
    """As in "You are the reuse reviewer", "# Security Reviewer" and "Review this for reuse issues only"."""
    for sentence in request.sentences(4):
        for phrase in phrases_of(sentence)[:1]:
            for index, word in enumerate(phrase):
                if word in REVIEWERS and (name := _free_name(phrase[:index], known_only=True)):
                    return name
    opening = request.opening
    if "matches" in opening and ("specification" in opening or "spec" in opening):
        return SPEC
    aspects = named_aspects(opening[opening.index("for") :]) if "for" in opening else ""
    # Any reviewer may be told to look for quality and correctness.
    return aspects if "only" in opening or aspects in QUALITIES - {"quality", "correctness"} else ""


def _title(request: Request) -> str:
    """As in "You are Ada, Database Architect"."""
    opening = request.opening
    if opening[:2] == ["you", "are"] and AND in opening[3:5]:
        title = opening[opening.index(AND) + 1 :]
        for index, word in enumerate(title[: MAX_ROLE_WORDS + 1]):
            if word in PROFESSIONS:
                return _free_name(title[:index])
    return ""


def _last_word(phrase: list[str]) -> str:
    """As in "Review cache layer efficiency", and "Review the checkout plan": plans have reviewers of their own."""
    telling = ["", *filter(is_telling, phrase)]
    if (aspect := _aspect(telling[-1])) in QUALITIES or aspect.endswith("bility"):
        return aspect
    subject = [word for word in telling if word not in ("doc", "document")][-1]
    return subject if subject in DOCUMENTS else ""


def _free_name(words: list[str], *, known_only: bool = False) -> str:
    """Words ahead of a known aspect are the subject: "Parser security" is security, and "Test isolation" stays."""
    telling = [word for word in filter(is_telling, _joined(words)) if word not in _NO_ROLE]
    for index, word in enumerate(telling):
        if _aspect(word):
            is_whole = " " in word or word == "claude.md"
            rest = [later for later in telling[index + 1 :] if not is_whole or _aspect(later) or later == AND]
            return _name([word, *rest])
    return "" if known_only or len(telling) > MAX_ROLE_WORDS else _name(telling)


def _name(words: list[str]) -> str:
    """Aspects that "and" joins are sorted, so that their order makes no second role."""
    groups: list[list[str]] = [[]]
    for word in words:
        if word == AND:
            groups.append([])
        else:
            groups[-1].append(_aspect(word) or word)
    names = {"-".join(dict.fromkeys(group[:MAX_ROLE_WORDS])) for group in groups if group}
    return "-".join(sorted(names))


def _joined(words: list[str]) -> list[str]:
    """An aspect of several words becomes one item."""
    joined, index = [], 0
    while index < len(words):
        length = 1
        for longer in (2, 3):
            if " ".join(words[index : index + longer]) in ASPECTS:
                length = longer
        joined.append(" ".join(words[index : index + length]))
        index += length
    return joined


def _aspect(word: str) -> str:
    return ASPECTS.get(word) or (word if word.endswith("bility") else "")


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
    phrases = []
    for phrase, name in roles.items():
        if isinstance(name, str) and role_name(name) and not _is_role(phrase) and (words := words_of(phrase)):
            phrases.append((" ".join(words), role_name(name)))
    phrases.sort(key=lambda entry: -len(entry[0]))
    for words in (request.description, request.opening):
        for phrase, name in phrases:
            if has_phrase(words, phrase) and (not is_other or request.lead in (*phrase.split(), *SEARCHING)):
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
