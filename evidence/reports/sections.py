"""Tells from its name what a section of a report holds."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from evidence.reports.severity import NOT_A_FINDING, SEVERITIES, UNRANKED, WORD, rank_of

_PROBLEMS = (
    r"(?:issues?|findings?|problems?|concerns?|bugs?|defects?|gaps?|risks?|vulnerabilit(?:y|ies)|violations?"
    r"|weaknesses|smells|opportunities|duplications|inefficiencies|simplifications|deviations|discrepancies)"
)
_TIER_NOUN = (
    rf"(?:{_PROBLEMS}|severity|priority|impact|level|items?|improvements?|fix(?:es)?|notes|observations?"
    r"|comments|recommendations|errors|points|polish|style|found|identified|tier)"
)
_TOPIC = r"(?:security|test|coverage|design|correctness|performance|architectur(?:e|al)|code|quality|safety|logic)"
_URGENCY = r"(?:before (?:merg|shipp?|releas|implement)\w*|to (?:fix|address|consider)|for improvement)"
_TIER = re.compile(
    rf"(?:(?:severity|priority) )?(?:{WORD}s?|(?:must|should) (?:address|change)|consider(?: improving)?)"
    rf"(?: (?:and |or )?(?:{WORD}s?|{_TIER_NOUN}|{_TOPIC}|{_URGENCY})){{0,5}}(?<!coverage)(?<!code)(?<!logic)"
    r"(?:(?:(?<=s)|(?<=fix)|(?<=have)|(?<=blocking)) (?:before|that|which|for|to|if|when|in|worth|requiring|not"
    r"|\w+ed) .*)?"
)
_RANKED_PROBLEMS = re.compile(
    rf"(?!.* (?:level|hanging|path|confidence) )(?:\w+ ){{2,4}}{_PROBLEMS}(?<=s)(?: follow ups)?"
)
_NAMED_RANKS = {
    "must address": 1,
    "must change": 1,
    "should address": 1,
    "should change": 1,
    "consider": 3,
    "could improve": 3,
    "consider improving": 3,
    "improvement opportunities": 3,
    "recommended removals": 3,
}
_FINDINGS = re.compile(
    rf"(?:(?!no\b|\d|verdict|summary)\w+ ){{0,3}}{_PROBLEMS}(?<=s)(?: (?:found|identified|report|and \w+|by \w+"
    rf"|in detail|{_URGENCY}))?"
    r"|(?:(?:i|we) )?(?:found|identified) (?:\w+ ){1,3}(?:issues?|problems?|bugs?|concerns?)"
    r"|(?:required|requested) changes|changes (?:required|requested|needed)(?: before .*)?|missing requirements"
    r"|extra (?:\w+ )?work|punch list|actionable(?: items)?|(?:(?!no)\w+ )?worth (?:fix|chang|do|address"
    r"|act)ing(?: on)?"
    r"|what (?:\w+ ){1,3}(?<!not )(?:wrong|missing|broken)|what needs (?:to change|fixing|work|attention)"
    r"|(?!no |none|nothing|not )(?:\w+ ){1,2}(?<!not )found"
)
_CLOSED = re.compile(
    r"(?:\w+ )?(?:strengths?|positives?|praise|highlights)(?: \w+)?|positive \w+(?: \w+)?|good (?:practices|parts).*"
    r"|(?:\w+ )?strong (?:points|tests)"
    r"|what(?: s| is| was| i| looks| works)? (?:\w+ )?(?:good|well|right|checked|verified|liked?|holds)(?: \w+)?"
    r"|(?:\w+ )?improvements(?: suggested)?|(?:open |(?:on |answers to )?your )?questions"
    r"|(?:non|not) (?:issues|findings|checked|verified)"
    r"|false positives|\w+ and dismissed"
    r"|(?:(?!not |never |no )\w+ ){0,2}(?<!is )(?<!are )(?:checked|verified|reviewed|examined|considered"
    r"|traced)(?: (?:but|and) .*| clean| ok| correct)?"
    r"|(?!not )(?:\w+ )?(?:fine|acceptable)(?: as is)?|(?:\w+ ){0,3}(?:requirements met|checks passed|passed checks)"
    r"|(?:relevant|key) files(?: for \w+)?|files (?:involved|referenced|changed)|(?:review )?scope|methodology"
    r"|verification|(?:test|build|lint) (?:results|run|status)|what (?:changed|the \w+ does)"
    r"|(?:\w+ ){1,5}(?:not|aren t) (?:problems|issues|bugs|concerns|findings)"
    r"|(?:\w+ )?(?:legend|scale|definitions|rubric)|out of scope|declined to judge|pre existing(?: \w+){0,2}"
    r"|below (?:the )?threshold|not worth \w+|(?:\w+ ){1,3}(?:with|but) no (?:issues|findings|concerns)(?: found)?"
    r"|no (?:issues|action|changes?)(?: needed)?"
    rf"|(?!verified {_PROBLEMS})(?:(?:issues|findings) )?(?:verified|checked|dismissed|filtered|rejected|ruled out"
    rf"|not flagged)(?: \w+){{0,3}}"
)
_SETTLED = re.compile(
    r"(?:(?:issues|findings|bugs) )?(?:fixed|resolved|addressed)(?: (?:issues|findings|items))?"
    r"|(?:\w+ ){0,2}(?:previous|prior|earlier|original) (?:\w+ )?(?:findings|issues)(?: \w+)?|finding verdicts"
)
_RECAP = re.compile(
    r"(?:\w+ ){0,2}(?:summary|verdict|assessment|conclusions?|recommendations?|next steps|action (?:items|plan)"
    r"|checklist|overview|priorities|actions)(?: (?:of|by|for|and|table)(?: \w+){0,3})?"
    r"|(?:key|main) (?:findings|takeaways|risks)|top (?!level)(?:\w+ ){0,2}\w+s|tl dr|bottom line|overall|result"
    r"|(?:required|recommended|suggested|proposed) (?:\w+ )?(?:fixes|edits)"
    r"|(?:\w+ ){0,2}order(?: of \w+)?|what to (?:do|fix)(?: \w+){0,2}"
)
# Words of a heading that speaks of an index and does not begin one.
_ABOUT_AN_INDEX = r"(?:the|an?|no|in|of|to|from|without|missing|format|template|example|sample)"
_INDEX = re.compile(
    rf"(?:the |appendix \w+ )?(?:(?!{_ABOUT_AN_INDEX} )\w+ ){{0,4}}"
    r"(?:(?:findings?|issues?) index|index of (?:findings|issues))"
    r"(?: (?:(?:for|by|and|with)(?: \w+){1,4}|verdict|summary|table))?"
)
_LABELLED = re.compile(r"[\W\d]*(?:[a-z]+-?\d|(?:finding|issue) #?\d)")
_GLOSS = re.compile(r"\([^()]*\)|\[\d+\]|\{#[\w-]+\}|[—–:-] \d+ (?:findings?|issues?|items?)$")
_NUMBERING = re.compile(r"^(?:\d+ |[a-h] |(?:one|two|three|a few) (?=minor))+(?=[a-z])|(?<=s)(?: \d+)+$")
_WORDS = re.compile(r"[^\W_]+")
_ADVICE = re.compile(r"(?:must|should|can|could|fix|address|nice|consider|blocks?|will|confidence|score)\b", re.I)
_MOST_WORDS = 10
_BREAK = re.compile(r": |(?<=s), | [—–-]{1,2} ")

_INTRODUCES_PASSES = re.compile(
    r"\b(?:all clean|i (?:also )?(?:checked|verified|traced|confirmed|considered)|checks? out|(?<!not )met"
    r"|(?:are|were|been) (?:all |now |fully )?(?:resolved|addressed|fixed)"
    r"|(?:rest|else) (?:is|are|looks?) (?:fine|good|clean|correct)"
    r"|(?:the|this) (?:pr|diff|change|commit|patch) (?:does(?! not)|makes|adds|touches|consists)(?!.*(?:issue|bug)))\b"
)
_INTRODUCES_FINDINGS = re.compile(
    r"\b(?:here(?: are|'s| is)(?: the| my)?|following|my|found|identified|two|three|four|five"
    r"|a few|a couple(?: of)?|some)"
    rf" (?P<what>(?:(?!no )\S+ ){{0,3}}?(?:{_PROBLEMS}|suggestions|nits|cleanups"
    r"|(?:critical|important|major|minor) (?:ones|things|points)))\b"
)

Role = Literal["index", "tier", "findings", "recap", "settled", "closed"]
_ROLES: tuple[tuple[Role, re.Pattern[str]], ...] = (
    ("settled", _SETTLED),
    ("closed", _CLOSED),
    ("recap", _RECAP),
    ("findings", _FINDINGS),
)


@dataclass(frozen=True)
class Section:
    role: Role
    name: str
    rank: int = UNRANKED


@lru_cache(maxsize=1024)
def section_named(heading: str) -> Section | None:
    if len(heading) > 120 or heading.lstrip("* ").startswith("`"):
        return None
    if (section := _section(heading)) or not _BREAK.search(heading.replace("*", "")):
        return section
    first, *rest = _BREAK.split(_GLOSS.sub("", heading).replace("*", ""), maxsplit=1)
    if not rest or not (section := _section(first)):
        return None
    if section.role == "findings":
        return tier if (tier := _section(rest[0])) and tier.role == "tier" else section
    glossed = section.name.endswith("s") or (_ADVICE.match(rest[0]) and _is_advice(rest[0]))
    return section if section.role != "tier" or glossed else None


def section_introduced_by(sentence: str) -> Section | None:
    """The section that a sentence opens, such as "Here are the findings:" or "What I traced (all clean):"."""
    if not sentence.rstrip("* ").endswith(":"):
        return None
    name = sentence.rpartition(". ")[2].lower()
    if match := _INTRODUCES_FINDINGS.search(name):
        ranks = [rank for rank in map(rank_of, match["what"].split()) if rank in SEVERITIES]
        return Section("tier", name, ranks[0]) if ranks else Section("findings", name)
    return Section("closed", name) if _INTRODUCES_PASSES.search(name) else None


def _is_advice(text: str) -> bool:
    """`P0: Must fix before merge` names a tier; `P0: Must escape the query` is a finding."""
    return bool(re.search(r"\b(?:(?:must|should|to) (?:be )?(?:fix|address)|before|later|soon|merge|\d\d)", text, re.I))


def _section(heading: str) -> Section | None:
    words = _WORDS.findall(_GLOSS.sub(" ", heading).lower())
    if not 0 < len(words) <= _MOST_WORDS:
        return None
    name = _NUMBERING.sub("", " ".join(words))
    if (rank := _tier_rank(name, heading)) is not None:
        return Section("closed" if rank == NOT_A_FINDING else "tier", name, rank)
    if "index" in words and _INDEX.fullmatch(name) and rank_of(name) is None and not _LABELLED.match(heading.lower()):
        return Section("index", name)
    for role, pattern in _ROLES:
        if pattern.fullmatch(name):
            return Section(role, name)
    return None


def _tier_rank(name: str, heading: str) -> int | None:
    if name in _NAMED_RANKS or _TIER.fullmatch(name):
        code = re.search(r"\bP[0-4]\b", heading)
        word = re.sub(r"^(?:severity|priority) ", "", name)
        return rank_of(code[0]) if code else _NAMED_RANKS.get(" ".join(word.split()[:2]), rank_of(word))
    if _RANKED_PROBLEMS.fullmatch(name) and rank_of(name) in SEVERITIES:
        return rank_of(name)
    gloss = _GLOSS.search(heading)
    return (
        rank_of(gloss[0]) if gloss and _FINDINGS.fullmatch(name) and _TIER.fullmatch(gloss[0][1:-1].lower()) else None
    )
