"""A run's job and reviewer, from what it was asked and from its agent's or skill's name. On the fast path."""

from _collections_abc import Mapping

from evidence.agents import ROLE_PREFIX, SKILL_PREFIX, WORKFLOW_AGENT, agent_name, built_in_type
from evidence.roles.naming import SPEC, mapped_role, named_aspects, renamed, role_of, stand_in
from evidence.roles.words import (
    AND,
    ANGLES,
    ASPECTS,
    BREAK,
    FILLER,
    LOOKING,
    REVIEWERS,
    REVIEWING,
    Request,
    ends_a_phrase,
    has_phrase,
    leading_word,
    phrases_of,
    word_set,
    words_of,
)

REVIEW, CHECK, OTHER = "review", "check", "other"
CHECKER = ROLE_PREFIX + "verifier"
PLAN_VERIFICATION = "plan-verification"

WORKING = word_set(
    "implement implementing implementer fix fixing fixer add adding write writing create creating update updating "
    "refactor refactoring remove delete rename replace move migrate convert apply applying address addressing resolve "
    "generate make wire extract rewrite edit modify integrate install deploy commit push merge rebase scaffold finish "
    "continue draft post publish respond reply synthesize synthesise consolidate aggregate deduplicate improve "
    "optimize upgrade bump repair handle incorporate enable disable introduce split translate configure"
)
LEARNING = word_set(
    "explore exploring research researching investigate investigating understand summarize summarise explain locate "
    "search fetch gather collect list read get look lookup survey learn study identify count discover how what why "
    "where which"
)
# Verbs when they lead a task, and nouns in "Design review".
VERBS_OR_NOUNS = word_set("build test design plan document map trace debug port set setup clean simplify find run")

WORK_TO_REVIEW = word_set("merge commit deploy refactor upgrade")
CONFIRMING = word_set(
    "verify verifier verifying verification validate validator validating validation confirm refute score scorer "
    "scoring rate filter triage challenge disprove adjudicate judge"
)
FINDINGS = word_set("finding findings candidate candidates confidence")
CLAIMS = FINDINGS | word_set("issue issues bug bugs vuln vulnerability")

# After "review", these make it what a task is about: "PR review threads", "Product review form".
ABOUT_REVIEWS = word_set(
    "comments feedback findings threads results report page ui form screen component endpoint system workflow skill"
)
PLAN_PARTS = word_set("plan plans phase task step spec story implementation requirements criteria acceptance claims")
CHORES = word_set("eligibility eligible summary exists exist passes builds")
HUNTING = word_set("look find identify scan hunt")
FAULTS = word_set("bugs vulnerabilities defects flaws")
SOUGHT = word_set("issues problems opportunities violations")
REPORTING = word_set("flag report list find identify spot return")
# Not "findings" or "errors", which an exploration or a test run reports too.
COMPLAINTS = FAULTS | word_set(
    "bug gaps problems weaknesses mistakes concerns violations mismatch mismatches duplicates"
)
POLITE = FILLER | word_set("please i need want to your job is can thoroughly carefully doing performing conducting as")

FAULT_WORDS = word_set(
    "issue bug problem finding correct severity violat vulnerab concern flag verdict critical gap wrong missing "
    "quality comply"
)
LEARNING_WORDS = word_set("understand explore research overview learn summarize usage inventory") | {"find out"}
VERDICT_WORDS = ("confirmed", "plausible", "refuted", "false positive")
REVIEW_ELSEWHERE = word_set("レビュー 审查 審查 评审 审核 리뷰 ревью revisar revisión revisão revue")
CHECKING = word_set("verify validate check verification validation assess evaluate")
# "finder" is left out: a `pattern-finder` only searches.
REVIEWING_TYPES = (REVIEWING - {"finder"}) | word_set("sentinel guardian skeptic adversary")
CHECKING_TYPES = word_set("checker verifier validator")
# Popular reviewers whose names do not say so.
REVIEWING_NAMES = word_set(
    "comment-analyzer pr-test-analyzer type-design-analyzer performance-oracle architecture-strategist "
    "pattern-recognition-specialist"
)
WORKING_TYPES = word_set(
    "implementer implementor developer dev coder fixer writer builder executor resolver researcher explorer locator "
    "planner synthesizer synthesize orchestrator runner generator guide setup receiving simplifier"
)


class Assignment:
    """`job` is None where the request tells nothing. Then the answer decides, and `reviewer` holds if it is a review.

    `is_sure` says that the run is that reviewer's beyond doubt, so that it may be denied or rewritten.
    """

    def __init__(self, job: str | None, reviewer: str, workflow: str, is_sure: bool) -> None:
        self.job = job
        self.reviewer = reviewer
        self.workflow = workflow
        self.is_sure = is_sure


def assign(
    subagent_type: str,
    description: str = "",
    prompt: str = "",
    *,
    skill: str = "",
    roles: Mapping[str, str] | None = None,
) -> Assignment:
    """The one function by which recording, import and denial know a run.

    `skill` is the one at work when the run began. A run with a skill and no description of its own is its fork.
    """
    skill = skill.strip().removeprefix("/")
    is_a_command = description.startswith("/") and not description.split()[0].endswith(":")  # "/code-review high"
    is_forked = bool(skill) and (description.strip() in ("", skill) or is_a_command)
    request = Request("" if is_forked else description, prompt)
    generic = built_in_type(subagent_type)
    if not generic:
        return _named_agent(subagent_type.strip(), request, skill)
    if is_forked:
        job = job_of_name(skill) or job_of(request, is_in_review=False)
        return Assignment(job, generic if job == OTHER else SKILL_PREFIX + skill, skill, is_sure=job != OTHER)
    return _generic_agent(generic, request, skill, roles or {})


def _named_agent(name: str, request: Request, skill: str) -> Assignment:
    by_name = job_of_name(name, request.description)
    job = job_of(request, is_in_review=by_name == REVIEW) or by_name
    # A reviewer that is told to look into something still reviews.
    only_looks = by_name == REVIEW and job == OTHER and not asks_for_work(request.description)
    if only_looks or by_name == CHECK or (by_name == OTHER and "synthesize" in name.lower()):
        job = by_name
    plugin = name.partition(":")[0] if ":" in name else ""
    return Assignment(job, agent_name(name), skill or plugin, is_sure=True)


def _generic_agent(generic: str, request: Request, skill: str, roles: Mapping[str, str]) -> Assignment:
    workflow = skill or ("workflow" if generic == WORKFLOW_AGENT else "")
    job = job_of(request, is_in_review=skill == "simplify" or job_of_name(skill) == REVIEW)
    if job == OTHER:
        told = "" if is_told_to_work(request) else mapped_role(request, roles, is_other=True)
    else:
        told = mapped_role(request, roles, is_other=False) or stand_in(request)
    if told or job == CHECK:
        job = CHECK if job == CHECK else REVIEW
        return Assignment(job, renamed(told or CHECKER, roles), workflow, is_sure=not may_change_things(request))
    if job != REVIEW:
        return Assignment(job, generic, workflow, is_sure=False)
    role = role_of(request)
    if verifies_a_plan(request) and role != SPEC:
        role = PLAN_VERIFICATION
    reviewer = ROLE_PREFIX + role if role else generic
    return Assignment(job, renamed(reviewer, roles), workflow, is_surely_a_review(request))


def job_of(request: Request, *, is_in_review: bool) -> str | None:
    """`is_in_review`: the agent is a reviewer by name, or a review workflow dispatched it."""
    if asks_for_work(request.description):
        return OTHER
    if _asks_for_a_check(request, is_in_review):
        return CHECK
    described, prompted = _described_job(request), prompted_job(request)
    if described is None and _also_asks_for_changes(request.description):
        return None
    if (described or prompted) == REVIEW:
        return OTHER if is_told_to_work(request) or _only_wants_to_learn(request) else REVIEW
    if described == OTHER:
        # "Trace the callers" learns by its verb, and reviews if its prompt begins by saying so.
        begins_so = prompted == REVIEW and REVIEWING.intersection(request.opening)
        return REVIEW if begins_so and not CHORES.intersection(request.description) else OTHER
    if _asks_for_complaints(request) and (prompted is None or named_aspects(request.description)):
        return OTHER if is_told_to_work(request) else REVIEW
    if is_in_review and named_aspects(request.description) and not is_told_to_work(request):
        return REVIEW  # whose prompt may well begin with "Search for"
    return prompted or (REVIEW if is_in_review and request.mentions(*FAULT_WORDS) else None)


def asks_for_work(description: list[str]) -> bool:
    """By its first verb, which may follow a label: "Driver: fix the page", but not "Review: fix for the page"."""
    if description[:2] in (["post", "review"], ["post", "the"]):
        return True
    if leading_word(description) in WORKING:
        # In "Pre-commit review" and "Merge readiness review", the word for work is no verb.
        if description[0] in ("pre", "post"):
            return (REVIEWING | LOOKING).isdisjoint(description[2:4])
        return description[0] not in WORK_TO_REVIEW or description[-1] not in REVIEWING
    label = description[: description.index(BREAK)] if BREAK in description else []
    if label in (["driver"], ["builder"], ["coder"]):
        return not REVIEWING.intersection(description)
    is_plain_label = 0 < len(label) <= 2 and not (REVIEWING | LOOKING | ANGLES | CONFIRMING).intersection(label)
    return is_plain_label and asks_for_work(description[len(label) + 1 :])


def is_surely_a_review(request: Request) -> bool:
    """The description or the prompt says so in plain words, and neither also asks for changes."""
    words = request.description
    if may_change_things(request):
        return False
    if prompted_job(request) == REVIEW:
        return True
    for index, word in enumerate(words):
        if word in REVIEWING or word in ANGLES:
            # "Design review page" may be a page to design.
            return words[0] not in VERBS_OR_NOUNS or ends_a_phrase(words, index)
    return bool(request.mentions(*FAULT_WORDS)) and prompted_job(request) is None


def may_change_things(request: Request) -> bool:
    return _also_asks_for_changes(request.description) or _also_asks_for_changes(request.opening)


def verifies_a_plan(request: Request) -> bool:
    """As in "Verify Phase 2": work is held against what was planned."""
    if request.lead not in ("verify", "validate", "verification"):
        return False
    if request.mentions("implemented correctly", "correctly implemented", "was implemented", "against the plan"):
        return True
    return bool(PLAN_PARTS.intersection(request.description)) and not request.prompt.startswith("run ")


def prompted_job(request: Request) -> str | None:
    """The first sentence of the prompt that asks for something."""
    for sentence in request.sentences(4):
        words = _without_preamble(sentence)
        lead, first_phrase = leading_word(words), [*phrases_of(words), []][0]
        if lead in HUNTING and FAULTS.intersection(words[:7]):
            return REVIEW
        if lead in WORKING or lead in LEARNING - {"read", "look", "get"}:
            return OTHER
        is_persona = sentence[0] in ("you", "act", "as") or len(sentence) <= 4
        names = REVIEWING if is_persona else REVIEWERS - {"finder"}
        if lead in REVIEWING or (lead not in ("read", "get") and _names_a_review(first_phrase, names)):
            return REVIEW
    return None


def _asks_for_complaints(request: Request) -> bool:
    """As in "Attack this design and list its weaknesses", with no word for reviewing, and nothing to change."""
    sentences = request.sentences(6)
    if any(leading_word(sentence) in WORKING or _also_asks_for_changes(sentence) for sentence in sentences):
        return False
    for sentence in sentences:
        for index, word in enumerate(sentence):
            if word in REPORTING and COMPLAINTS.intersection(sentence[index + 1 : index + 4]):
                return True
    return False


def _names_a_review(phrase: list[str], names: frozenset[str]) -> bool:
    """ "You are a code reviewer" does, and "The reviewer found two bugs" does not."""
    for index, word in enumerate(phrase):
        if word in names:
            return ends_a_phrase(phrase, index) or phrase[index + 1].endswith("ing") or phrase[index + 1] in names
    return False


def _described_job(request: Request) -> str | None:
    words, lead = request.description, request.lead
    if CHORES.intersection(words) and lead not in REVIEWING:
        return OTHER
    for index, word in enumerate(words):
        if word in REVIEWING or (word in ANGLES and word != "focus"):
            return _job_around(words, lead, index)
    if verifies_a_plan(request):
        return REVIEW
    if (LOOKING.intersection(words) or lead in ("find", "look")) and named_aspects(words):
        # "Analyze error handling" is as often a wish to understand it.
        is_about_faults = named_aspects(words) in ("bugs", "security") or words[-1] in SOUGHT
        if lead in ("analyze", "analyse", "find", "look") and not is_about_faults:
            return REVIEW if request.mentions(*FAULT_WORDS) > 2 and not request.mentions(*LEARNING_WORDS) else None
        return REVIEW if request.mentions(*FAULT_WORDS) or not request.prompt else None
    if words[:1] == ["run"] and not LOOKING.intersection(words):
        return OTHER
    if lead in LEARNING or lead in VERBS_OR_NOUNS:
        return None if named_aspects(words) and lead != "simplify" else OTHER
    text = " ".join(words)
    return REVIEW if any(word in text for word in REVIEW_ELSEWHERE) and prompted_job(request) != OTHER else None


def _job_around(words: list[str], lead: str, index: int) -> str | None:
    """The description has a word for reviewing at `index`, which may also be what the task is about."""
    if _also_asks_for_changes(words):
        return None
    if lead == words[index]:
        return None if words[index + 1 : index + 2] in (["feedback"], ["findings"]) else REVIEW
    if lead in LEARNING or lead == "find":
        return REVIEW if words[index] in REVIEWERS and index == len(words) - 1 else OTHER
    if lead in VERBS_OR_NOUNS and lead not in ASPECTS and not ends_a_phrase(words, index):
        return OTHER
    return None if ABOUT_REVIEWS.intersection(words[index + 1 : index + 2]) else REVIEW


def _also_asks_for_changes(words: list[str]) -> bool:
    """As in "Review and fix". To write or post a report changes nothing."""
    for index, word in enumerate(words[1:]):
        is_change = word in WORKING and word not in ("write", "post", "reply")
        if words[index] in (AND, "then") and (is_change or (word == "simplify" and words[0] == "review")):
            return True
    return False


def _asks_for_a_check(request: Request, is_in_review: bool) -> bool:
    words, lead = request.description, request.lead
    if has_phrase(words, "false positive") or has_phrase(words, "false positives") or "fp" in words:
        return lead not in LEARNING
    if not CONFIRMING.intersection(words[:3]) or (REVIEWING.intersection(words) and not CLAIMS.intersection(words)):
        return False  # "Input validation review"
    if FINDINGS.intersection(words) or request.mentions(*VERDICT_WORDS) >= 2:
        return True
    if lead not in CONFIRMING or "fix" in words or "fixes" in words or verifies_a_plan(request):
        return False
    if CLAIMS.intersection(words) and request.mentions("false positive"):
        return True
    if request.mentions("this finding", "candidate", "false positive", "a real bug", "this issue"):
        return is_in_review or request.mentions("review", "confidence", "verdict") > 0
    is_of_a_review = is_in_review or lead == "score" or request.mentions("review", "flagged", "confidence") > 0
    return is_of_a_review and bool(CLAIMS.intersection(words))


def is_told_to_work(request: Request) -> bool:
    words = _without_preamble(request.opening)
    if words[:1] in (["design"], ["plan"], ["build"]) and words[1:2] in (["a"], ["an"], ["the"]):
        return True
    return leading_word(words) in WORKING and not REVIEWING.intersection(request.opening[:6])


def _only_wants_to_learn(request: Request) -> bool:
    """As in "Review the existing auth code", to see how it works."""
    words = request.description
    has_a_role = REVIEWING.intersection(words[1:]) or named_aspects(words) or request.mentions("reviewer")
    wants_to_learn = request.mentions(*LEARNING_WORDS) > 0 or prompted_job(request) == OTHER
    return wants_to_learn and not has_a_role and not request.mentions(*FAULT_WORDS)


def _without_preamble(sentence: list[str]) -> list[str]:
    """Drops "In /some/folder," and "Please"."""
    words = sentence[sentence.index(AND) + 1 :] if sentence[:1] == ["in"] and AND in sentence else sentence
    while words and words[0] in POLITE:
        words = words[1:]
    return words


def job_of_name(name: str, description: list[str] | None = None) -> str | None:
    """A plugin's name says nothing: it holds all kinds."""
    *folders, last = name.lower().split(":")
    words = words_of(last)
    if last.startswith("fd-") or last.removeprefix("ce-") in REVIEWING_NAMES or "review" in folders[1:]:
        return REVIEW
    if words and words[-1] in REVIEWERS - {"finder"}:
        return REVIEW
    if WORKING_TYPES.intersection(words) or leading_word(words) in WORKING:
        return OTHER
    if CONFIRMING.intersection(words) and (CLAIMS | REVIEWING).intersection(words):
        return CHECK
    is_checking = CHECKING_TYPES.intersection(words) and CHECKING.intersection(description or [])
    return REVIEW if is_checking or REVIEWING_TYPES.intersection(words) else None
