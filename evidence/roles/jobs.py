"""Whether a request is for a review, for a check of another's finding, or for other work. On the fast path."""

from __future__ import annotations

from evidence.roles.naming import named_aspects
from evidence.roles.request import Request
from evidence.roles.words import (
    AND,
    ANGLES,
    BREAK,
    CLAIMS,
    CONFIRMING,
    FILLER,
    LEARNING,
    LINKS,
    LOOKING,
    REVIEWERS,
    REVIEWING,
    SUBJECTS,
    VERBS_OR_NOUNS,
    WORKING,
    has_phrase,
    is_label,
    leading_word,
    word_set,
    words_of,
)

REVIEW, CHECK, OTHER = "review", "check", "other"

REVIEWING_TYPES = REVIEWING | word_set("sentinel guardian skeptic adversary linter")
# Popular reviewers whose names do not say so.
REVIEWING_NAMES = word_set(
    "comment-analyzer pr-test-analyzer type-design-analyzer performance-oracle architecture-strategist "
    "pattern-recognition-specialist"
)
WORKING_TYPES = word_set(
    "implementer implementor developer dev coder fixer writer builder executor resolver researcher explorer locator "
    "planner synthesizer synthesize orchestrator runner generator guide setup"
)
# After "review", these make it the subject of a task: "Review comments", "Code review fixes".
AFTERMATH = word_set("comments feedback findings fixes page ui form screen component endpoint system workflow skill")
PLAN_PARTS = word_set("plan phase task step spec story implementation requirements criteria acceptance claims")
CHORES = word_set("eligibility eligible summary status exists exist")
FAULT_WORDS = (
    "issue", "bug", "problem", "finding", "correct", "severity", "violat", "vulnerab", "concern", "flag", "verdict",
    "critical", "gap", "wrong", "missing", "quality",
)  # fmt: skip
LEARNING_WORDS = ("understand", "summar", "explore", "find out", "explain", "research", "overview")
REVIEW_ELSEWHERE = (
    "レビュー",
    "审查",
    "審查",
    "评审",
    "审核",
    "리뷰",
    "ревью",
    "revisar",
    "revisión",
    "revisão",
    "revue",
)


def job_of_name(name: str) -> str | None:
    """What an agent's or a skill's own name says. A plugin's name says nothing: it holds all kinds."""
    *folders, last = name.lower().split(":")
    words = words_of(last)
    if WORKING_TYPES.intersection(words) or leading_word(words) in WORKING or "receiving" in words:
        return OTHER
    if CONFIRMING.intersection(words) and (CLAIMS.intersection(words) or REVIEWING.intersection(words)):
        return CHECK
    if last.startswith("fd-") or last.removeprefix("ce-") in REVIEWING_NAMES or "review" in folders[1:]:
        return REVIEW
    is_reviewer = REVIEWING_TYPES.intersection(words) - {"finder"}  # a "pattern-finder" only searches
    return REVIEW if is_reviewer else None


def job_of(request: Request, *, is_in_review: bool) -> str | None:
    """`is_in_review`: the agent is a reviewer by name, or a review workflow dispatched it."""
    if _asks_for_a_check(request, is_in_review):
        return CHECK
    described, prompted = _described_job(request), prompted_job(request)
    if described == REVIEW:
        return OTHER if _is_told_to_work(request) or _only_wants_to_learn(request) else REVIEW
    if described == OTHER:
        # "Find bugs in the diff" searches by its verb, and reviews by its prompt.
        is_open = leading_word(request.description) not in WORKING and not CHORES.intersection(request.description)
        return REVIEW if is_open and prompted == REVIEW and _has_persona(request) else OTHER
    if prompted is None and is_in_review:
        return REVIEW
    return prompted


def is_surely_a_review(request: Request) -> bool:
    """The description or the prompt says so in plain words, and neither also asks for changes."""
    for words in (request.description, *request.sentences(1)):
        for index, word in enumerate(words[1:]):
            if word in WORKING and words[index] in (AND, "then"):
                return False
    if prompted_job(request) == REVIEW:
        return True
    words = request.description
    for index, word in enumerate(words):
        if word in REVIEWING or word in ANGLES:
            # "Design review page" may be a page to design.
            return words[0] not in VERBS_OR_NOUNS or _ends_a_phrase(words, index)
    return False


def verifies_a_plan(request: Request) -> bool:
    """As in "Verify Phase 2": work is held against what was planned."""
    words = request.description
    if leading_word(words) not in ("verify", "validate", "verification"):
        return False
    if request.mentions("implemented correctly", "correctly implemented", "was implemented", "against the plan"):
        return True
    return bool(PLAN_PARTS.intersection(words)) and not {"pass", "passes", "build", "builds"}.intersection(words)


def prompted_job(request: Request) -> str | None:
    """The first sentence of the prompt that asks for something."""
    for sentence in request.sentences(4):
        words = _without_preamble(sentence)
        lead = leading_word(words)
        if lead in WORKING or lead in LEARNING - {"read", "look", "get"}:
            return OTHER
        is_persona = sentence[0] in ("you", "act", "as") or len(sentence) <= 4
        if lead in REVIEWING or (is_persona and REVIEWING.intersection(_up_to_link(words))):
            return REVIEW
        if REVIEWERS.intersection(_up_to_link(words)) - {"finder"}:
            return REVIEW
    return None


def _described_job(request: Request) -> str | None:
    words = request.description
    lead = leading_word(words)
    if lead in WORKING or CHORES.intersection(words):
        return OTHER
    for index, word in enumerate(words):
        if word in REVIEWING or (word in ANGLES and word != "focus"):
            return _job_around(request, index)
    if verifies_a_plan(request):
        return REVIEW
    if (LOOKING.intersection(words) or lead == "find") and named_aspects([word for word in words if word != "find"]):
        return REVIEW if request.mentions(*FAULT_WORDS) or not request.prompt else None
    if lead in LEARNING or lead in VERBS_OR_NOUNS:
        return None if named_aspects(words) else OTHER
    text = " ".join(words)
    return REVIEW if any(word in text for word in REVIEW_ELSEWHERE) and prompted_job(request) != OTHER else None


def _job_around(request: Request, index: int) -> str | None:
    """The description has a word for reviewing at `index`, which may also be what the task is about."""
    words = request.description
    lead = leading_word(words)
    if lead == words[index]:
        return REVIEW
    if lead in LEARNING or lead == "find":
        return OTHER
    if AFTERMATH.intersection(words[index + 1 : index + 2]):
        return None
    if lead in VERBS_OR_NOUNS and not named_aspects([lead]) and not _ends_a_phrase(words, index):
        return None
    return REVIEW


def _asks_for_a_check(request: Request, is_in_review: bool) -> bool:
    words = request.description
    if leading_word(words) in WORKING:
        return False
    has_verdicts = request.mentions("confirmed", "plausible", "refuted", "false positive") >= 2
    if has_phrase(words, "false positive") or has_phrase(words, "fp"):
        return not REVIEWING.intersection(words)
    if not CONFIRMING.intersection(words[:3]):
        return False
    if REVIEWING.intersection(words) and not CLAIMS.intersection(words):
        return False  # "Input validation review"
    if has_verdicts or "confidence" in words or {"finding", "findings", "candidate", "candidates"}.intersection(words):
        return True
    if "fix" in words or "fixes" in words or leading_word(words) not in CONFIRMING:
        return False
    is_of_a_claim = bool(CLAIMS.intersection(words))
    return (is_of_a_claim and (is_in_review or request.mentions("review", "flagged") > 0)) or (
        is_of_a_claim and leading_word(words) == "score"
    )


def _is_told_to_work(request: Request) -> bool:
    for sentence in request.sentences(1):
        return leading_word(_without_preamble(sentence)) in WORKING and not REVIEWING.intersection(sentence[:6])
    return False


def _only_wants_to_learn(request: Request) -> bool:
    """As in "Review the existing auth code", to see how it works."""
    is_bare_verb = leading_word(request.description) in ("review", "audit") and not named_aspects(request.description)
    return is_bare_verb and request.mentions(*LEARNING_WORDS) > 0 and not request.mentions(*FAULT_WORDS)


def _has_persona(request: Request) -> bool:
    return any(REVIEWING.intersection(sentence) for sentence in request.sentences(1))


def _ends_a_phrase(words: list[str], index: int) -> bool:
    for following in words[index + 1 : index + 2]:
        return following in LINKS | FILLER | SUBJECTS or following == BREAK or is_label(following)
    return True


def _without_preamble(sentence: list[str]) -> list[str]:
    """Drops "In /some/folder," and "Please"."""
    words = sentence
    if words[0] == "in" and AND in words:
        words = words[words.index(AND) + 1 :]
    polite = word_set("please i need want to your job is can thoroughly carefully doing performing conducting as")
    while words and (words[0] in polite or words[0] in FILLER):
        words = words[1:]
    return words


def _up_to_link(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        if word in LINKS:
            return words[:index]
    return words
