"""Nests a report's blocks under its headings and bold lines, and tells from its name what a section holds."""

import re
from functools import lru_cache
from typing import NamedTuple

from evidence.reports.markdown import Block
from evidence.reports.tags import NOT_A_FINDING, SEVERITIES, UNRANKED, WORD, field_of, rank_of, read_headline

# Paragraphs that hold what follows them rank below the six levels of headings.
LABEL, NUMBERED_LEAD, LEAD = 7, 8, 9

PROBLEMS = (
    r"(?:issues|findings|problems|concerns|bugs|defects|gaps|vulnerabilities|violations|weaknesses|smells"
    r"|opportunities|duplications|inefficiencies|simplifications|deviations|discrepancies|cleanups)"
)
_TIER = re.compile(
    rf"(?:severity |priority )?(?P<word>{WORD})s?(?: (?:and |or )?(?:{WORD}s?|severity|priority|impact|risk|level))*"
    rf"(?:(?: (?!confidence|hanging)\w+){{0,2}} (?:{PROBLEMS}|issue|finding|items|improvements|fixes|notes|observations"
    r"|comments|points|optimizations|recommendations|suggestions|nits|risks|ones))?"
    r"(?: (?:found|identified|before|to|for|that|worth|requiring)\b.*)?"
)
_SMALL_THINGS = ("consider", "could improve", "improvement opportunities", "recommended removals")
_NAMES = {
    "index": r"(?:the |appendix \w+ )?(?:(?!the |an? |no |in |of |format |template |example |sample )\w+ ){0,4}"
    r"(?:(?:findings?|issues?) index|index of (?:findings|issues))(?: (?:for|by|and|with|table)\b.*)?",
    "closed": r"(?:\w+ )?(?:strengths|positives|praise|highlights|improvements|questions|legend)|(?:review )?scope"
    r"|(?:positive|good|pre existing|previous|prior|earlier|out of|below|improvements|questions|filtered)(?: \w+){0,6}"
    r"|what .*(?:good|well|right|checked|verified|liked?|holds|changed)|verification|methodology|test results"
    r"|(?:.* )?(?:no|not|non|false) (?:issues|findings?|problems|bugs|positives|worth).*|(?:relevant|key) files"
    r"|(?:(?!not |never |no |is |are )\w+ ){0,2}(?:checked|verified|reviewed|considered|confirmed|dismissed|rejected"
    r"|ruled out|fixed|resolved|addressed|clean|fine|acceptable|met)(?: (?:and|but|no|areas|items|correct|clean)\b.*)?",
    "recap": r"(?:\w+ ){0,2}(?:summary|verdict|assessment|conclusions?|recommendations?|next steps|checklist|overview"
    r"|action (?:items|plan)|priorities|actions|roadmap)(?: (?:of|by|for|and|table)\b.*)?|(?:key|main|top) .*s|result"
    r"|tl dr|bottom line|overall|(?:required|recommended|suggested|proposed|priority|fix) (?:\w+ )?(?:fixes|order)",
    "findings": rf"(?:\w+ ){{0,4}}{PROBLEMS}(?: (?:found|identified|report|(?:and|by|in|to|for) .*))?|actionable"
    r"|(?:required|requested) changes|changes (?:required|requested|needed)|missing requirements|extra .*work"
    r"|worth fixing|fix now|\w{0,4}(?:問題|问题|發現|发现|指摘)(?:清單|清单|列表|事項|点)?",
}
_ROLES = {role: re.compile(pattern) for role, pattern in _NAMES.items()}
_GLOSS = re.compile(r"\([^()]*\)|（[^（）]*）|\[\d+\]|[—–:-] \d+ \w+$")
_TAIL = re.compile(r": | [—–-]{1,2} ")
_ADVICE = re.compile(r"(?i)(?:must|should|can|nice|to)\b.*\b(?:fix|address|have|wait)|\S+$|.*\b(?:merge|confidence)")
_LABEL = re.compile(r"\W{0,3}\*\*([^*]+)\*\*(?: ?\([^()]*\))?:?|([^.:]+):|(P\d)|\*\*([^*]+s):?\*\*:.*")
_ANNOUNCES = re.compile(
    r"(?i)\b(?:here (?:are|is)|following|found|identified|two|three|four|five|a few|some)"
    rf" (?P<what>(?:(?!no )\S+ ){{0,4}}?(?:{PROBLEMS}|suggestions|nits))\b[^.:]{{0,80}}[.:]\**$"
)


class Section(NamedTuple):
    role: str  # "tier", or a key of _NAMES
    rank: int = UNRANKED


@lru_cache(maxsize=2048)
def section_named(text: str) -> Section | None:
    first, *tail = _TAIL.split(_GLOSS.sub(" ", text[:160]).replace("*", "").strip(" :"), maxsplit=1)
    words = re.findall(r"[^\W_]+", first.lower())
    name = re.sub(r"^(?:\d+ |[a-h] |(?:one|two|three) (?=minor))+", "", " ".join(words))
    if len(words) > 9 or "`" in first:
        return None
    if tail and name in ("severity", "priority", "findings", "issues") and (tier := section_named(tail[0])):
        return tier
    if name in _SMALL_THINGS or (name.endswith("s") and re.search(r"(?i)\(no[nt].blocking\)", text)):
        return Section("tier", 3)
    if not name.startswith("pre existing") and (match := _TIER.fullmatch(name)):
        code = re.search(r"\bP[0-4]\b", text)
        rank = rank_of(code[0] if code else match["word"]) or 0
        if tail and not (name.endswith("s") or _ADVICE.match(tail[0]) or _TIER.fullmatch(tail[0].lower())):
            return None  # a finding's tag and its title
        return Section("closed") if rank == NOT_A_FINDING else Section("tier", rank)
    if re.search(r"\((must|should)[ -]fix\)", text, re.I) and _ROLES["findings"].fullmatch(name):
        return Section("tier", 1)
    if tail and _ROLES["index"].fullmatch(" ".join(re.findall(r"\w+", tail[0].lower()))) and name != "output format":
        return Section("index")
    return next((Section(role) for role, pattern in _ROLES.items() if pattern.fullmatch(name)), None)


@lru_cache(maxsize=2048)
def section_of(block: Block) -> Section | None:
    """A paragraph or an item names a section only if it is a label: bold or before a colon, and little else."""
    text = block.text
    if block.kind == "heading":
        headline = read_headline(text)
        is_title = headline.label or (
            headline.is_numbered and len(_TAIL.split(_GLOSS.sub("", headline.title))[0].split()) > 2
        )
        return None if is_title else section_named(text)
    if block.kind not in ("text", "item") or (block.kind == "item" and not block.children) or field_of(text):
        return None
    label = _LABEL.fullmatch(text)
    if label and not read_headline(text).is_numbered and (section := section_named(label[label.lastindex or 0])):
        return section
    if block.kind == "text" and (sentence := _ANNOUNCES.search(text[-200:].rpartition(". ")[2])):
        ranks = [rank for rank in map(rank_of, sentence["what"].split()) if rank in SEVERITIES]
        return Section("tier", ranks[0]) if len(ranks) == 1 and "confidence" not in text else Section("findings")
    return None


def nest(blocks: list[Block]) -> Block:
    """Sets the level of each paragraph that holds others."""
    root = Block("heading", "")
    holders: list[tuple[float, Block]] = [(0, root)]
    for block in blocks:
        level: float = block.level or _level_of(block)
        section, (last_level, last) = section_of(block) if level else None, holders[-1]
        if block.kind == "heading" and not section:
            # Findings may have headings as large as their tier's, or stand under a bold one.
            is_bare = not last.children and (above := section_of(last)) and above.role in ("tier", "findings")
            is_bare = is_bare and (last.kind == "heading" or read_headline(block.text).is_numbered)
            beside = [held for held, holder in holders if holder.level == level and holder.kind == "heading"]
            level = last_level + 0.5 if is_bare and last_level >= level else max(beside, default=level)
        while level and holders[-1][0] >= level:
            holders.pop()
        holders[-1][1].children.append(block)
        if level:
            block.level = block.level or int(level)
            holders.append((level, block))
    return root


def _level_of(block: Block) -> int:
    if block.kind != "text":
        return 0
    if section_of(block):
        return LABEL
    headline = read_headline(block.text)
    if field_of(block.text) and not headline.is_numbered:
        return 0
    is_bold = block.text.lstrip("#✅❌⚠️ ").startswith("**")
    if headline.label or headline.rank not in (None, NOT_A_FINDING) or (headline.is_numbered and is_bold):
        return NUMBERED_LEAD if is_bold or headline.label else LEAD
    return LEAD if is_bold else 0
