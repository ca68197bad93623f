"""The English words by which a model or a person says that a finding is fixed, or will not be."""

from __future__ import annotations

from enum import Enum

from evidence.fates.wording import Wording


class Stance(Enum):
    FIXED = "fixed"
    FIXING = "fixing"  # counts once an edit follows
    SKIPPED = "skipped"


_DO = (
    "fix|appl|address|resolv|remov|drop|delet|add|replac|extract|renam|mov|updat|refactor|rewrit|merg|collaps|fold|"
    "inlin|simplif|trim|tighten|switch|chang|guard|wrap|hoist|dedup|consolidat|flatten|reduc|mak|us|implement|correct|"
    "clean|handl|escap|validat|split|convert|document|clarif|tackl|patch|harden|reus|reword|expand|restor|export"
)
_DID = (
    "fixed|applied|addressed|resolved|removed|dropped|deleted|added|replaced|extracted|renamed|moved|updated|"
    "refactored|rewrote|merged|collapsed|folded|inlined|simplified|trimmed|tightened|switched|changed|guarded|wrapped|"
    "hoisted|deduplicated|consolidated|flattened|reduced|made|implemented|corrected|cleaned|converted|documented|"
    "clarified|patched|hardened|reworded|restored"
)
_MARKUP = r"\W{0,6}"
_CLAUSE_START = rf"(?:^{_MARKUP}|[—–:|(→.,]\s?\W{{0,4}}|\s-\s\W{{0,4}})"
_ABOUT_TO = r"let me|let's|i'll|i will|i'm going to|going to|i need to|we'll|will"
_ABOUT_TO_CUES = "let me|let's|'ll|will|going to|i need to"
_DOES = rf"(?:also |now |just |first |quickly )?(?:{_DO})(?:e|y|p|licate)?\b"
_NOT = "not |n't "

_REFUSES = Wording(
    (
        "skip|deferr|declin|dismiss|reject|ignor|leaving|refuted|wontfix|n/a|no change|not ",
        rf"{_CLAUSE_START}(?:skip(?:ped|ping)?|deferr(?:ed|ing)|(?:declin|dismiss|reject|ignor)(?:ed|ing)|leaving"
        r"|refuted|wontfix|n/a|no change|not (?:changed|fixed|applied|addressed))\b(?!\(|`)",
    ),
    (
        "skip|defer|declin|dismiss|ignor|leav|left",
        r"\b(?:i|we)(?:'ll|'m|'ve|'re| will| am| have| also)? (?:\w+ly )?(?:skip|defer|declin|dismiss|ignor|leav|left)",
    ),
    ("let me |let's ", r"\blet(?: me|'s) (?:skip|leave|ignore|defer)"),
    ("skipped|deferred|dismissed|refuted", r"\b(?:is|are|was|were) (?:skipped|deferred|dismissed|refuted)\W*$"),
    ("false", r"(?<!not a )(?<!n't a )(?<!not )\bfalse[- ](?:positive|alarm)"),
    ("no ", r"\bno (?:code )?(?:change|action|fix)s? (?:is |are )?(?:needed|required|necessary)"),
    (
        f"{_NOT}|no need",
        r"\b(?:(?:won't|will not|not going to|didn't|did not|don't|do not|no need to) (?:fix|address|act on|bother)"
        r"|i (?:won't|will not|didn't|did not|have not|haven't) (?:chang|appl|touch|fix|address)"
        r"|not (?:fixing|changing|addressing|applying|touching|acting on|doing)"
        r"|not (?:a|an) (?:real |actual )?(?:bug|issue|problem|concern))",
    ),
    (
        "leav|left|kept|keeping|stay",
        r"\b(?:leav\w+|left|kept|keeping|stays?) [^.]{0,60}(?:as[- ]is|as it is|alone|unchanged|untouched)",
    ),
    ("non-issue", r"\bnon-issue"),
    at_start=[rf"{_MARKUP}(?:please )?(?:ignore|leave)\b"],
)
# Reasons for a refusal, which tell of one only where nothing else is said.
_DOUBTS = Wording(
    (_NOT, r"(?:\bnot|n't) (?:worth|apply|applicable|needed|make (?:\w+ )?sense)"),
    ("out", r"out[- ]of[- ]scope|outside (?:the|this) (?:scope|diff|pr)"),
    ("design|intentional|fine as", r"\bby design|(?:\bis|\bare|[—–(:]) ?intentional|\bfine as[- ]is"),
    (
        "negligible|acceptable|overkill|premature|disagree|follow-up",
        r"\b(?:negligible|(?<!not )acceptable|overkill|premature|disagree|follow-up)\b",
    ),
    (
        "wrong|incorrect|mistaken|invalid",
        r"\b(?:finding|claim|reviewer|agent|one|that|this) (?:is|was) (?:wrong|incorrect|mistaken|invalid)",
    ),
    ("already", r"already (?:handled|covered|guarded|validated)"),
)
_SKIP_HEADING = Wording(
    (
        "skip|defer|declin|dismiss|reject|ignor|leaving|refuted|disagree",
        r"\b(?:skip|defer|declin|dismiss|reject|ignor|leaving|refuted|disagree)",
    ),
    ("left", r"\bleft (?:as|alone|un|out|for)|^\W*left\b"),
    (_NOT, r"(?:\bnot|n't) (?:\w+ly )?(?:fix|chang|address|appl|act|do\b|doing|done|tak|touch|worth|adopt)"),
    ("false|scope", r"false[- ]positive|out[- ]of[- ]scope"),
    ("no |as-is|as is| back", r"\b(?:no (?:change|action)|as[- ]is\b|push(?:ed|ing)? back)"),
)
_PROPOSES = Wording(
    ("?", r"\?\W*$"),
    ("must|ould|can|to be", r"\b(?:must|should|could|would|can|needs? to be)[- ]\w"),
    (
        "recommend|suggest|propos|remain|want me|if you|fixed|not yet|still|before merg",
        r"\b(?:recommend|suggest|propos|remain|want me|if you\b|to be fixed|not yet|unfixed|still\b|before merg)",
    ),
    ("wait", r"\bwait(?:ing)? (?:for|on)"),
)
# Words that look like a fix, or a refusal, and tell of neither.
_NOT_YET = Wording(
    (
        "still|remain|pending|todo|backlog|unfixed|reverted|tried to|if you",
        r"\b(?:still|remains?|pending|todo|backlog|unfixed|reverted|tried to|if you)\b",
    ),
    ("separate|another|later|future", r"\b(?:separate|another|later|future) (?:pr|commit)\b"),
    (_NOT, r"(?:\bnot|n't) (?:yet |been |all )"),
    ("open", r"\| ?\W{0,3}open\b"),
)
_LOOKS = Wording(
    ("whether|make sure|?", r"\b(?:whether|make sure)\b|\?[*_ ]*$"),
    (
        _ABOUT_TO_CUES,
        rf"\b(?:{_ABOUT_TO}) (?:first )?(?:read|look|check|see|verify|confirm|use \w+ to)\b(?!.*\b(?:and|then) fix)",
    ),
    at_start=[rf"{_MARKUP}\w+ing [^.,:;]{{0,120}} (?:would|could|might|is optional)\b"],
)
_DONE = "fixed|addressed|resolved|applied"
_FIXED = Wording(
    ("i |we |'ve", rf"\b(?:i|we)(?:'ve| have)? (?:also |just |now )?(?:{_DID})\b"),
    (_DONE, rf"\b(?:is|are|been|now|all|both|was|were|got) (?:now |all |both )?(?:{_DONE})\b"),
    (f"{_DONE}|done", rf"[—–:|→-] ?\W{{0,4}}(?:{_DONE}|done)\b"),
    (_DONE, rf"(?<!not )(?<!be )\b(?:{_DONE})\W*$"),
    at_start=[rf"(?:{_MARKUP}|\W*(?:also|and|then|done\W+) ?)(?:{_DID})\b"],
)
_FIXING = Wording(
    (_ABOUT_TO_CUES, rf"\b(?:{_ABOUT_TO}) {_DOES}"),
    ("i'm |now |i am ", rf"\b(?:i'm|now|i am) (?:{_DO})\w?ing\b"),
    at_start=[
        rf"{_MARKUP}(?:now|next|first|then|also|finally|please),? {_DOES}",
        rf"{_MARKUP}(?:{_DO})\w?ing\b",
        rf"{_MARKUP}(?:(?:now|next),? (?:for )?(?:the |`)|starting with|(?:fix|apply|address) (?:#?\d|the|all|both))",
    ],
)
_FIXING_HEADING = Wording(
    ("fixing|applying|addressing|will ", r"\b(?:fixing|applying|addressing|will (?:fix|apply|address|do))\b"),
    at_start=[r"\W*(?:to )?fix\W*$"],
)
_FIXED_HEADING = Wording(
    (
        f"{_DONE}|changed|updated|committed|what i did|fixes|cleanup",
        rf"\b(?:{_DONE}|changed|updated|committed|what i did|fixes|cleanups?)\b",
    ),
    at_start=[r"\W*(?:(?:all|what's|key|code|summary of|here are the|the) )?(?:done|changes|improvements)\b"],
)


def sentence_stance(text: str) -> Stance | None:
    text = text.lower()
    if only_looks(text):
        return None
    if _REFUSES.is_in(text):
        return Stance.SKIPPED
    if _FIXED.is_in(text) and not _PROPOSES.is_in(text[:40]):
        return unless_undone(text, Stance.FIXED)
    if _FIXING.is_in(text):
        return unless_undone(text, Stance.FIXING)
    return Stance.SKIPPED if _DOUBTS.is_in(text) else None


def heading_stance(text: str, *, has_edited: bool) -> Stance | None:
    """Also for a line that introduces a list, and for a label such as "Skipping:"."""
    text = text.lower()
    if _SKIP_HEADING.is_in(text):
        return Stance.SKIPPED
    if _PROPOSES.is_in(text):
        return None
    if _FIXING_HEADING.is_in(text) or _FIXING.is_in(text):
        return Stance.FIXING
    if has_edited and _FIXED_HEADING.is_in(text):
        return Stance.FIXED
    return Stance.FIXING if _FIXED.is_in(text) else None


def item_stance(text: str, inherited: Stance | None) -> Stance | None:
    """An item's reasons use all kinds of words, so only a plain statement sets its list's stance aside."""
    if inherited is None:
        return sentence_stance(text)
    return Stance.SKIPPED if _REFUSES.is_in(text.lower()) else unless_undone(text, inherited)


def only_looks(text: str) -> bool:
    return _LOOKS.is_in(text.lower())


def unless_undone(text: str, stance: Stance | None) -> Stance | None:
    """A fix that is still to come, or was taken back, is none."""
    if stance in (Stance.FIXED, Stance.FIXING) and _NOT_YET.is_in(text.lower()):
        return None
    return stance
