"""The role that a request gives to a generic agent. On the fast path."""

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
    is_label,
    phrases_of,
    word_set,
)

MAX_ROLE_WORDS = 3
MAX_ROLE_LENGTH = 60
PROFESSIONS = word_set("architect engineer developer designer manager coach lead specialist expert analyst owner")
DOCUMENTS = ("plan", "design", "spec")
# Whoever reviews a spec is not whoever holds code against one.
SPEC, SPEC_DOCUMENT = "spec", "spec-document"
# Aspects that are never the thing under review, as tests, types and docs may be.
QUALITIES = word_set("reuse quality efficiency correctness safety security performance simplification consistency")
_ABOUT_REVIEWING = REVIEWING | LOOKING | ANGLES | {"find", "identify"}


def role_of(request: Request) -> str:
    """The description comes first, since it is stored and the prompt is not. "" where neither names a role."""
    words = request.description
    phrases = phrases_of(words)
    if len(phrases) > 1 and words[0] in REVIEWERS:
        # "Reviewer: CSS and HTML" is worded anew each time, while its prompt's title stays.
        return _title(request) or _free_name(phrases[1][:MAX_ROLE_WORDS])[:MAX_ROLE_LENGTH]
    if words[:1] in (["simplify"], ["/simplify"]) and named_aspects(words[1:]):
        words, phrases = words[1:], phrases_of(words[1:])  # the workflow's name
    role = _described_role(words, phrases) or _persona(request) or _title(request) or _after_the_subject(phrases)
    role = role or _kind_of_document(words)
    return SPEC_DOCUMENT if _reviews_a_spec(request, role) else role[:MAX_ROLE_LENGTH]


def _described_role(words: list[str], phrases: list[list[str]]) -> str:
    role = _angle(words) or _before_review(phrases, known_only=True) or named_aspects(words) or _before_review(phrases)
    if not role and phrases and not REVIEWING.intersection(words):
        return _free_name(phrases[0], known_only=True)  # "Cross-file tracer"
    return role


def _reviews_a_spec(request: Request, role: str) -> bool:
    if role not in (SPEC, "design-spec", "spec-docs") or "compliance" in request.description:
        return False
    opening = " ".join(word for words in (request.description, *request.sentences(1)) for word in words)
    return role != SPEC or ("spec doc" in opening and "implementation" not in opening)


def named_aspects(words: list[str]) -> str:
    """The first phrase that is nothing but aspects: "Review Task 1 (spec + quality)", "Scan the diff for bugs"."""
    for phrase in phrases_of(words):
        telling = _joined([word for word in phrase if word not in _ABOUT_REVIEWING])
        telling = [word for word in telling if _tells(word)]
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
        if word in ANGLES and all(_is_preamble(earlier) for earlier in words[:index]):
            for phrase in phrases_of(words[index + 1 :]):
                if name := _free_name(phrase):
                    return name
    return ""


def _is_preamble(word: str) -> bool:
    return word in REVIEWING or word == BREAK or not _tells(word)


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
    sentences = request.sentences(4)
    for sentence in sentences:
        for phrase in phrases_of(sentence)[:1]:
            for index, word in enumerate(phrase):
                if word in REVIEWERS and (name := _free_name(phrase[:index], known_only=True)):
                    return name
    for sentence in sentences[:1]:
        if "matches" in sentence and ("specification" in sentence or "spec" in sentence):
            return SPEC
        aspects = named_aspects(sentence[sentence.index("for") :]) if "for" in sentence else ""
        # Any reviewer may be told to look for quality and correctness.
        if "only" in sentence or aspects in QUALITIES - {"quality", "correctness"}:
            return aspects
    return ""


def _after_the_subject(phrases: list[list[str]]) -> str:
    """As in "Review cache layer efficiency"."""
    for phrase in phrases[:1]:
        telling = [word for word in phrase if _tells(word)]
        aspect = _aspect(telling[-1]) if telling else ""
        if aspect in QUALITIES or aspect.endswith("bility"):
            return aspect
    return ""


def _title(request: Request) -> str:
    """As in "You are Ada, Database Architect"."""
    for sentence in request.sentences(1):
        if sentence[:2] == ["you", "are"] and AND in sentence[3:5]:
            title = sentence[sentence.index(AND) + 1 :]
            for index, word in enumerate(title[: MAX_ROLE_WORDS + 1]):
                if word in PROFESSIONS:
                    return _free_name(title[:index])
    return ""


def _kind_of_document(words: list[str]) -> str:
    """As in "Review the checkout plan": whoever reviews plans is not whoever reviews code."""
    for phrase in phrases_of(words)[:1]:
        telling = [word for word in phrase if _tells(word) and word not in ("doc", "document")]
        if telling and telling[-1] in DOCUMENTS:
            return telling[-1]
    return ""


def _free_name(words: list[str], *, known_only: bool = False) -> str:
    """Words ahead of a known aspect are the subject: "Parser security" is security, and "Test isolation" stays."""
    telling = []
    for word in _joined(words):
        if _tells(word) and word not in SUBJECTS and word not in _ABOUT_REVIEWING:
            telling.append(word)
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


def _tells(word: str) -> bool:
    return word not in FILLER and not is_label(word)
