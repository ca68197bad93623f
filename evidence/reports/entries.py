"""Collects the findings that a report's layout declares: by a tag, by fields, or by the section they are in."""

import re
from dataclasses import dataclass, field, replace

from evidence.findings import Finding, bare_line, is_place, locate, titled
from evidence.reports.markdown import Block, prose_of
from evidence.reports.outline import PROBLEMS, Section, section_named, section_of
from evidence.reports.tags import (
    EMOJI,
    NOT_A_FINDING,
    SEVERITIES,
    UNRANKED,
    Headline,
    field_of,
    plain,
    rank_of,
    read_cells,
    read_headline,
)

_PLACES = ("file", "location", "where", "path", "line")
_TITLES = ("title", "issue", "problem", "finding", "description", "defect", "what", "current", "rationale", "summary")
_JUDGEMENTS = ("status", "verdict", "result", "severity", "fix")
_FAULTS = {"issue", "problem", "defect", "fix", "suggested fix", "suggestion", "remediation", "recommendation"}
_OTHER_SCALE = re.compile(r"confidence|effort|likelihood|complexity|cost|status|result|count|total")
_COUNT = re.compile(r"[\w -]+: \d+(?: \(.*\))?")  # as in "Critical: 2"
_THEN = r"(?:[\W_]*$| ?[.,;:(—–] | --? | (?:were |was )?(?:found|identified|detected|observed|here|to report)\b)"
SAYS_NONE = re.compile(
    rf"(?i)[\W_]*(?:there (?:are|were|is) )?(?:0\W*$|(?:none|nothing|n/a)(?:{_THEN}| (?:worth|blocking|at this)\b)"
    rf"|no (?:[\w/-]+ ){{0,4}}(?:{PROBLEMS}|issue|finding|problem|blockers){_THEN})"
)
# How a reviewer marks an entry as no finding: beside its title, in a field, or by taking it back as it ends.
_PASSED = (
    r"(?:ok|fine|good|clean|correct|pass(?:ed)?|adequate|acceptable|satisfied|resolved|addressed|fixed|withdrawn"
    r"|false positive|non-issue|(?:no|not an?) (?:\w+ )?(?:issue|problem|concern|bug|finding|action)s?)"
)
_MARKED = re.compile(
    rf"(?i)^(?:~~|✅|✓)|[:—–] ?✅|[—–] fixed in |^(?!no).* (?:is|are) (?:correct|fine|good|sound)\W*$"
    rf"|(?:^|[(\[:—–]| --?) ?(?:fully )?{_PASSED}(?: found| needed)?(?:[\W_]*$|\. | --? | —)"
)
# A tick that ends a line may be what the line speaks of. After a severity, it must be set off to be a mark.
_TICKED = re.compile(r"""[✅✓](?<! a .)(?<! as .)(?<! the .)[^\w`"'”’]*$""")
_TICKED_OFF = re.compile(rf"(?i)(?:[^\w\s]|: \w+|\b(?:{_PASSED}|verified|done)) ?[✅✓]\W*$")
_TAKEN_BACK = re.compile(
    r"(?i)\bno (?:action|changes?|fix) (?:is )?(?:needed|required|necessary)|\bnot worth (?:fix|chang)ing"
    r"|\b(?:not an? (?:real )?(?:bug|issue|problem|defect)|no issues?(?: here| found)?|actually fine|withdrawn)\."
)


@dataclass
class Listing:
    """What a walk through a report has met."""

    findings: list[Finding] = field(default_factory=list)
    # Rows, and tagged lines outside any list of findings, often say the same again.
    repeats: dict[str, list[Finding]] = field(default_factory=dict)
    recaps: list[Block] = field(default_factory=list)
    empty_sections: int = 0
    cleared: list[Finding] = field(default_factory=list)  # entries that are marked as no finding
    is_uncountable: bool = False  # a tier holds prose that cannot be split into findings

    def read(self, holder: Block, rank: int | None = None, file: str = "") -> None:
        """`rank` is that of the section, which is None where nothing announces findings."""
        blocks = _joined([block for block in holder.children if block.kind != "code" and block.text])
        sections = {block: _section(block, rank) for block in blocks}
        others = [block for block in blocks if not sections[block]]
        listed = [] if rank is None else _listed(others)
        says_none = rank is not None and others and SAYS_NONE.match(others[0].text)
        if says_none and (others[0] not in listed or len(listed) == 1):
            self.empty_sections += bool(section_of(holder))
            listed = [block for block in listed if block.level and block is not others[0]]
        elif rank in SEVERITIES and others and not listed and section_of(holder):
            listed = others if len(others) == 1 else []
            self.is_uncountable |= not listed and len(others) == len(blocks)
        chosen = set(listed)
        for block, section in sections.items():
            if not section:
                self._take(block, rank, file, is_listed=block in chosen)
            elif section.role == "recap":
                self.recaps.append(block)
            elif section.role == "index":
                self.read(replace(block, children=[part for part in block.children if part.kind == "heading"]), rank)
            elif section.role != "closed":
                self.empty_sections += bool(SAYS_NONE.match(plain(block.text).partition(":")[2]))
                self.read(block, section.rank if section.role == "tier" or rank is None else rank, file)

    def _take(self, block: Block, rank: int | None, file: str, *, is_listed: bool) -> None:
        headline, fields = headline_of(block), fields_of(block)
        is_declared = headline.rank is not None or is_listed or _declares_itself(block, headline, fields)
        is_marked = (is_declared or block.children) and _is_marked(block, headline, fields, rank)
        if SAYS_NONE.match(headline.title) or _COUNT.fullmatch(plain(block.text)):
            self.empty_sections += headline.rank is not None and bool(SAYS_NONE.match(headline.title))
        elif block.level and not is_marked and _is_topic(block, headline, fields):
            self.read(block, rank, locate(block.text)[0] or file)
        elif is_marked or headline.rank == NOT_A_FINDING or (is_declared and _is_taken_back(block)):
            self.cleared += [finding_at(block, headline)] if is_listed or headline.rank in SEVERITIES else []
        elif is_declared:
            stated = next(rank for rank in (headline.rank, rank, UNRANKED) if rank is not None)
            finding = finding_at(block, headline._replace(rank=stated))
            is_firm = block.kind != "row" and (is_listed or block.level or fields or headline.label)
            found = self.findings if is_firm else self.repeats.setdefault("row" if block.cells else "line", [])
            found += [replace(finding, file=finding.file or file)] if finding.title else []
        elif block.children:
            self.read(block, None, file)


def _section(block: Block, rank: int | None) -> Section | None:
    """A finding's title may read like a section's name, but no such section has a severity or a place."""
    section = None if block.marker and rank in SEVERITIES else section_of(block)
    if not section and block.kind == "text" and block.level and not field_of(block.text):
        named = section_named(plain(block.text).partition(":")[0])
        return named if named and named.role == "recap" else None
    names = {pair[0] for child in block.children[:2] if not child.marker and (pair := field_of(child.text))}
    is_a_title = section and section.role in ("closed", "recap") and names & {"severity", "file", "location"}
    return None if is_a_title else section


def _joined(blocks: list[Block]) -> list[Block]:
    """Fields that stand side by side, as `- Location:` and `- Issue:` do, are one entry until a name comes again."""
    joined: list[Block] = []
    for block in blocks:
        pair, last = field_of(block.text), joined[-1] if joined else None
        goes_on = last and (last.kind == block.kind == "item" or field_of(last.text))
        if pair and last and goes_on and pair[0] not in fields_of(last):
            joined[-1] = replace(last, children=[*last.children, block])
        else:
            joined.append(block)
    return joined


def _listed(blocks: list[Block]) -> list[Block]:
    """The entries of a section are its numbered blocks, else those of the form that comes first. Others are remarks."""
    forms: dict[tuple[str, int], list[Block]] = {}
    for block in blocks:
        if block.level or block.kind in ("item", "row"):
            forms.setdefault((block.kind, block.level or bool(block.marker)), []).append(block)
    numbered = [form for form in forms.values() if headline_of(form[0]).is_numbered]
    return next(iter(numbered or forms.values()), [])


def _is_topic(block: Block, headline: Headline, fields: dict[str, str]) -> bool:
    """A heading that names a file or a subject, above the findings themselves."""
    inner = [child for child in block.children if child.kind != "code" and not field_of(child.text)]
    if not inner or headline.rank in SEVERITIES or headline.is_named or headline.label:
        return False
    if not headline.is_numbered and any(child.kind == "heading" for child in inner):
        return True
    if is_place(block.text.removeprefix("File: ")):
        return fields.keys() <= {"file"}
    if fields or any(line.is_named or line.rank in SEVERITIES for line in map(headline_of, inner)):
        return not fields
    is_above_titles = any(child.level and (headline_of(child).is_numbered or section_of(child)) for child in inner)
    return is_above_titles and not headline.is_numbered


def _declares_itself(block: Block, headline: Headline, fields: dict[str, str]) -> bool:
    if field_of(block.text):
        return {"file", "summary"} <= fields.keys() or {"location", "issue"} <= fields.keys()
    is_titled = bool(block.level) or (block.kind == "item" and block.text.startswith("**"))
    is_placed = locate(block.text.partition(" ")[0])[1] is not None
    return is_titled and (headline.is_named or is_placed or not _FAULTS.isdisjoint(fields))


def _is_marked(block: Block, headline: Headline, fields: dict[str, str], rank: int | None) -> bool:
    own = [block.text[:300], headline.title]
    judged = [value for name, value in (fields | block.cells).items() if name in _JUDGEMENTS]
    is_ranked = rank in SEVERITIES or headline.rank in SEVERITIES
    for text in filter(_TICKED.search, own + judged):
        if not is_ranked or text in judged or _TICKED_OFF.search(text):
            return True
    return any(_MARKED.search(plain(text)) for text in own + judged)


def _is_taken_back(block: Block) -> bool:
    return bool(_TAKEN_BACK.search(" ".join(prose_of([block]))[-200:]))


def fields_of(block: Block) -> dict[str, str]:
    """Its own fields, without those of findings inside it. A value may stand on the next line."""
    fields = {}
    for name, value in filter(None, map(field_of, block.text.split(" | ")) if field_of(block.text) else ()):
        fields[name] = value or "".join(child.text for child in block.children[:1])
    for child in block.children:
        if field_of(child.text) or (child.level and is_place(child.text)):
            fields = fields_of(child) | fields
    return fields


def headline_of(block: Block) -> Headline:
    """A severity field outranks a tag, and a tag a colour. A block with several such fields holds several findings."""
    if block.kind == "row":
        return _row_headline(block.cells)
    headline, fields = read_headline(block.text), fields_of(block)
    if not (fields or block.level or block.marker):
        return headline
    stated = fields.get("severity") or fields.get("priority") or fields.get("criticality") or ""
    ranks = [headline.rank, EMOJI.get(block.text.lstrip("*")[:1]) if block.level else None]
    if stated and sum("severity" in fields_of(child) for child in block.children if field_of(child.text)) < 2:
        by_field = NOT_A_FINDING if SAYS_NONE.match(stated) else rank_of(stated)
        ranks = [by_field, rank_of(stated.partition("(")[2]), *ranks, UNRANKED if "severity" in fields else None]
    return headline._replace(
        rank=next((rank for rank in ranks if rank is not None), None),
        title="" if field_of(block.text) and not headline.is_named else headline.title,
        is_numbered=headline.is_numbered or bool(block.marker),
    )


def _row_headline(cells: dict[str, str]) -> Headline:
    """Severities are numbered from 1, as in SEV-1. A table with no column for a title is a legend or a count."""
    line = read_cells([cell for name, cell in cells.items() if not _OTHER_SCALE.search(name)])
    titles = (cell for title in (*_TITLES, "one") for name, cell in cells.items() if name.startswith(title))
    title = next((plain(cell) for cell in titles if re.search(r"[^\W\d]{3}", cell)), "")
    severity = next((cell for name, cell in cells.items() if name.startswith(("sev", "priority"))), "")
    level = re.fullmatch(r"(?i)\W*(?:S|SEV)?[ -]?([0-4])\W*", cells.get("severity") or cells.get("sev") or "")
    rank = max(int(level[1]) - 1, 0) if level else rank_of(severity)
    is_legend = not severity or any(name.startswith(("meaning", "definition", "count", "criteria")) for name in cells)
    if not title and not line.label and (is_legend or line.title.count(" ") < 3):
        return Headline(NOT_A_FINDING, "", "")
    return Headline(line.rank if rank is None else rank, line.label, title or line.title)


def finding_at(block: Block, headline: Headline) -> Finding:
    fields, title = fields_of(block), headline.title
    lines = [plain(line) for line in (block.cells.values() if block.cells else prose_of([block]))]
    said = [line for line in lines if not _is_bare_fact(line) and (" " in line or not block.cells)]
    if not title or is_place(title) or re.fullmatch(r"(?:Lines? )?[\d\W]+", title):
        named = (value for key in _TITLES for name, value in fields.items() if name.startswith(key) and value)
        title = read_headline(next(named, "") or next((line for line in said if line != lines[0]), title)).title
    explanation = [_after(title, line) if title in line else line for line in said if title in line or line != lines[0]]
    title, detail = titled(title, " ".join(explanation))
    places = [value for name, value in fields.items() if name.startswith(_PLACES)]
    file, line = _place([*places[:1], *(line.replace(headline.label, "", 1) for line in lines)])
    severity = headline.rank if headline.rank in SEVERITIES else None
    return Finding(severity, title, headline.label, file, line, detail=detail)


def _is_bare_fact(line: str) -> bool:
    name, value = field_of(line) or ("", "")
    is_fact = name.startswith(("severity", "priority", "confidence", "category", *_PLACES))
    return (is_fact and value.count(" ") < 7) or is_place(line)


def _after(title: str, line: str) -> str:
    rest = line.partition(title)[2].lstrip(" .:—–-|") if title else line
    return "" if rest.count(" ") < 2 or is_place(rest) else rest  # a word or two are a tag, such as "(P1)"


def _place(texts: list[str]) -> tuple[str, int | None]:
    """The first file that is named, with the first line that is given for it."""
    file, early_line = "", bare_line(texts[0]) if texts else None
    for text in texts:
        named, line = locate(text)
        file = file or named
        if line and (named == file or named.endswith(f"/{file}")):
            return named, line
        if file and (line := early_line or bare_line(text)):
            return file, line
    return file, early_line
