"""The English words by which a model or a person says that a finding is fixed, or will not be."""

from __future__ import annotations

import re
from enum import Enum


class Stance(Enum):
    FIXED = "fixed"
    FIXING = "fixing"  # counts once an edit follows
    SKIPPED = "skipped"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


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
_START = r"^\W{0,6}"
_CLAUSE_START = rf"(?:{_START}|[—–:|(→.,]\s?\W{{0,4}}|\s-\s\W{{0,4}})"
_ABOUT_TO = r"let me|let's|i'll|i will|i'm going to|going to|i need to|we'll|will"

_REFUSES = _any_of(
    rf"{_CLAUSE_START}(?:skip(?:ped|ping)?|deferr(?:ed|ing)|(?:declin|dismiss|reject|ignor)(?:ed|ing)|leaving|refuted"
    r"|wontfix|n/a|no change|not (?:changed|fixed|applied|addressed))\b(?!\(|`)",
    rf"{_START}(?:please )?(?:ignore|leave)\b",
    r"\b(?:i|we)(?:'ll|'m|'ve|'re| will| am| have| also)? (?:\w+ly )?(?:skip|defer|declin|dismiss|ignor|leav|left)",
    r"\blet(?: me|'s) (?:skip|leave|ignore|defer)",
    r"\b(?:is|are|was|were) (?:skipped|deferred|dismissed|refuted)\W*$",
    r"(?<!not a )(?<!n't a )(?<!not )\bfalse[- ](?:positive|alarm)",
    r"\bno (?:code )?(?:change|action|fix)s? (?:is |are )?(?:needed|required|necessary)",
    r"\b(?:won't|will not|not going to|didn't|did not|don't|do not|no need to) (?:fix|address|act on|bother)",
    r"\bi (?:won't|will not|didn't|did not|have not|haven't) (?:chang|appl|touch|fix|address)",
    r"\bnot (?:fixing|changing|addressing|applying|touching|acting on|doing)",
    r"\b(?:leav\w+|left|kept|keeping|stays?) [^.]{0,60}(?:as[- ]is|as it is|alone|unchanged|untouched)",
    r"\bnot (?:a|an) (?:real |actual )?(?:bug|issue|problem|concern)|\bnon-issue",
)
# Reasons for a refusal, which tell of one only where nothing else is said.
_DOUBTS = _any_of(
    r"(?:\bnot|n't) (?:worth|apply|applicable|needed|make (?:\w+ )?sense)",
    r"out[- ]of[- ]scope|outside (?:the|this) (?:scope|diff|pr)",
    r"\bby design|(?:\bis|\bare|[—–(:]) ?intentional|\bfine as[- ]is",
    r"\b(?:negligible|(?<!not )acceptable|overkill|premature|disagree|follow-up)\b",
    r"\b(?:finding|claim|reviewer|agent|one|that|this) (?:is|was) (?:wrong|incorrect|mistaken|invalid)",
    r"already (?:handled|covered|guarded|validated)",
)
_SKIP_HEADING = _any_of(
    r"\b(?:skip|defer|declin|dismiss|reject|ignor|leaving|refuted|disagree)",
    r"\bleft (?:as|alone|un|out|for)|^\W*left\b",
    r"(?:\bnot|n't) (?:\w+ly )?(?:fix|chang|address|appl|act|do\b|doing|done|tak|touch|worth|adopt)",
    r"false[- ]positive|out[- ]of[- ]scope|\bno (?:change|action)|\bas[- ]is\b|\bpush(?:ed|ing)? back",
)
_PROPOSES = _any_of(
    r"\?\W*$|\b(?:must|should|could|would|can|needs? to be)[- ]\w",
    r"\b(?:recommend|suggest|propos|remain|want me|if you\b|to be fixed|not yet|unfixed|still\b|before merg)",
    r"\bwait(?:ing)? (?:for|on)",
)
# Words that look like a fix, or a refusal, and tell of neither.
_NOT_YET = _any_of(
    r"\b(?:still|remains?|pending|todo|backlog|unfixed|reverted|tried to)\b",
    r"\b(?:separate|another|later|future) (?:pr|commit)\b",
    r"(?:\bnot|n't) (?:yet |been |all )|\| ?\W{0,3}open\b|\bif you\b",
)
_LOOKS = _any_of(
    r"\bwhether\b|\bmake sure\b|\?[*_ ]*$",
    rf"\b(?:{_ABOUT_TO}) (?:first )?(?:read|look|check|see|verify|confirm|use \w+ to)\b(?!.*\b(?:and|then) fix)",
    rf"{_START}\w+ing [^.,:;]{{0,120}} (?:would|could|might|is optional)\b",
)
_FIXED = _any_of(
    rf"(?:{_START}|\b(?:i|we)(?:'ve| have)? (?:also |just |now )?|^\W*(?:also|and|then|done\W+) ?)(?:{_DID})\b",
    r"\b(?:is|are|been|now|all|both|was|were|got) (?:now |all |both )?(?:fixed|addressed|resolved|applied)\b",
    r"[—–:|→-] ?\W{0,4}(?:fixed|resolved|addressed|applied|done)\b",
    r"(?<!not )(?<!be )\b(?:fixed|addressed|resolved|applied)\W*$",
)
_FIXING = _any_of(
    rf"(?:\b(?:{_ABOUT_TO})|{_START}(?:now|next|first|then|also|finally|please),?) "
    rf"(?:also |now |just |first |quickly )?(?:{_DO})(?:e|y|p|licate)?\b",
    rf"(?:{_START}|\bi'm |\bnow |\bi am )(?:{_DO})\w?ing\b",
    rf"{_START}(?:(?:now|next),? (?:for )?(?:the |`)|starting with|(?:fix|apply|address) (?:#?\d|the|all|both))",
)
_FIXING_HEADING = _any_of(r"\b(?:fixing|applying|addressing|will (?:fix|apply|address|do))\b", r"^\W*(?:to )?fix\W*$")
_FIXED_HEADING = _any_of(
    r"\b(?:fixed|applied|addressed|resolved|changed|updated|committed|what i did|fixes|cleanups?)\b",
    r"^\W*(?:(?:all|what's|key|code|summary of|here are the|the) )?(?:done|changes|improvements)\b",
)


def sentence_stance(text: str) -> Stance | None:
    text = text.lower()
    if only_looks(text):
        return None
    if _REFUSES.search(text):
        return Stance.SKIPPED
    if _FIXED.search(text) and not _PROPOSES.search(text[:40]):
        return unless_undone(text, Stance.FIXED)
    if _FIXING.search(text):
        return unless_undone(text, Stance.FIXING)
    return Stance.SKIPPED if _DOUBTS.search(text) else None


def heading_stance(text: str, *, has_edited: bool) -> Stance | None:
    """Also for a line that introduces a list, and for a label such as "Skipping:"."""
    text = text.lower()
    if _SKIP_HEADING.search(text):
        return Stance.SKIPPED
    if _PROPOSES.search(text):
        return None
    if _FIXING_HEADING.search(text) or _FIXING.search(text):
        return Stance.FIXING
    if has_edited and _FIXED_HEADING.search(text):
        return Stance.FIXED
    return Stance.FIXING if _FIXED.search(text) else None


def item_stance(text: str, inherited: Stance | None) -> Stance | None:
    """An item's reasons use all kinds of words, so only a plain statement sets its list's stance aside."""
    if inherited is None:
        return sentence_stance(text)
    return Stance.SKIPPED if _REFUSES.search(text.lower()) else unless_undone(text, inherited)


def only_looks(text: str) -> bool:
    return _LOOKS.search(text.lower()) is not None


def unless_undone(text: str, stance: Stance | None) -> Stance | None:
    """A fix that is still to come, or was taken back, is none."""
    return None if stance is not Stance.SKIPPED and _NOT_YET.search(text.lower()) else stance
