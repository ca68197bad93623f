"""Turns Markdown into a tree. Reviewers use bold lines as headings, so those hold what follows them too."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from evidence.reports.sections import Role, Section, section_introduced_by, section_named
from evidence.reports.tags import cells_of, field_of, id_of, protect

MAX_LINE_LENGTH = 3000
_MAX_INDENT = 24
# Headings are levels 1 to 6. A node holds what follows it up to the next node of its level or a lower one.
_LABEL, _LEAD, _TEXT, _ITEM = 7, 8, 9, 10

_FENCE = re.compile(r"\s*(?:[-*] |\d+\. )?(`{3,}|~{3,})\s*([^`\s]*)[^`]*$")
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_BULLET = re.compile(r"(?:[-*+•]|(\d{1,4})[.)])\s+(?:\[ \] )?(.*)")
_HEADING_OR_ENTRY = re.compile(r"#|\s*(?:[-*] |\d+\. |\|)|\W*Verdict")
_TABLE_RULE = re.compile(r"[|: ]*-[-|: ]*")
_RULE = re.compile(rf"[-=*_ ]{{3,}}|{_TABLE_RULE.pattern}")
_NAMED = re.compile(r"[^\w*]{0,4}\*\*([^*]+)\*\*(?: ?\([^()]*\))?[:—– -]*(.*)|([^:]{1,60}):(?: +|$)(.*)")
_LEAD_START = re.compile(r"[^\w*\[]{0,4}(?:\*\*|\[\w)|(?:Finding|Issue) #?\d")
# A sentence that brings a finding of its own: "One small nit: …".
ONE_FINDING = re.compile(
    r"\W*+(?:(?:I found |There is |Just |The )?one |(?:The|My) only |(?=minor (?:observation|issue)))"
    r"(?P<kind>(?:[\w-]+ ){0,2}(?:issue|bug|concern|finding|nit|suggestion"
    r"|(?:minor|small) observation|thing(?= to| I'd| worth)))\b"
    r"[^.:—]{0,30}?(?::\** | [—–-]{1,2} )(?=\S)",
    re.I,
)
_MAY_BRING_ONE = re.compile(r"\. (?=One |The on|My only )")
_LEADING_NUMBER = re.compile(r"\W*(?:(?:Finding|Issue) #?)?(\d{1,3})\b")
_UNDERSCORED = re.compile(r"(?<!\S)__?([A-Z][^_]{1,40})__?(?!\w)")
# A tag is markup only where it opens or closes a line. Anywhere else, the reviewer is speaking of it.
_MARKUP = re.compile(r"<!--[^<>]{0,200}>|^\s*(?:</?(?:details|summary)>)+|(?:</(?:details|summary)>|<br ?/?>)+\s*$")
_HTML_BOLD = re.compile(r"(^[\s\d#*.-]*|\| )<(b|strong)>([^<]*)</\2>(?! [a-z])")
_HTML_HEADING = re.compile(r"^<h([1-6])>(.*)</h\1>")
_CODE_ENTRY = re.compile(r"^([-*] |\d+\. |)`(\S+ \| .*)`\s*$")

Kind = Literal["heading", "label", "lead", "text", "number", "bullet", "row"]


@dataclass(slots=True)
class Node:
    kind: Kind
    text: str
    level: int
    section: Section | None = None
    rest: str = ""  # what follows a section's name on its line
    number: int = 0
    header: tuple[str, ...] = ()  # of a row's table
    children: list["Node"] = field(default_factory=list)

    @property
    def role(self) -> Role | None:
        return self.section.role if self.section else None

    def walk(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            if child.children:
                yield from child.walk()


# A node, and the level down to which it closes those before it.
Placed = tuple[Node, int]


def split_fences(text: str) -> tuple[list[str], list[str]]:
    """The lines outside code fences, and each fence's content. A fence around the findings themselves is undone."""
    lines: list[str] = []
    blocks: list[str] = []
    source = iter(text.strip().splitlines())
    index_awaited = False
    for line in source:
        fence = ("```" in line or "~~~" in line) and _FENCE.match(line[:MAX_LINE_LENGTH])
        if not fence:
            lines.append(line)
            index_awaited = _names_index(line) or (index_awaited and not _HEADING_OR_ENTRY.match(line))
            continue
        block = list(_until_closed(source, fence[1]))
        blocks.append("\n".join(block))
        lines.extend(block if (index_awaited and fence[2] != "json") or _holds_report(lines, block, fence[2]) else [""])
        index_awaited = False
    return lines, blocks


def _until_closed(lines: Iterator[str], fence: str) -> Iterator[str]:
    nested = 0
    for line in lines:
        if line.lstrip().startswith(fence):
            nested += 1 if line.strip(f"{fence[0]} \t") else -1
            if nested < 0:
                return
        yield line


def _holds_report(before: list[str], block: list[str], language: str) -> bool:
    opens_with_index = len(before) < 8 and any(map(_names_index, block[:1]))
    return language in ("", "markdown", "md", "text") and (not before or opens_with_index)


def _names_index(line: str) -> bool:
    section = section_named(line) if "index" in line.lower() and not line.endswith(".") else None
    return bool(section and section.role == "index")


def outline(lines: list[str]) -> Node:
    root = Node("heading", "", 0)
    holders = [root]
    awaited: dict[tuple[int, int], list[Node]] = defaultdict(list)
    for node, closes in _under_their_tiers(_with_own_summaries(list(_nodes(lines)))):
        while holders[-1].level >= closes:
            holders.pop()
        if node.kind == "number":
            _resume_list(holders, awaited[node.level, node.number])
            awaited[node.level, node.number + 1].append(holders[-1])
        holders[-1].children.append(node)
        holders.append(node)
    return root


def _with_own_summaries(nodes: list[Placed]) -> list[Placed]:
    """A line such as `**Summary:** …` between two numbered findings is about the first, and not about the report."""
    awaited = 0  # the next finding's number
    summaries: dict[str, int] = {}  # the latest finding's, by name, with their positions
    own: list[int] = []
    usual: set[str] = set()  # the last finding is taken to have those that the others had
    for position, (node, _) in enumerate(nodes):
        numbered = _LEADING_NUMBER.match(node.text) if node.kind == "lead" else None
        if node.section and node.section.role == "recap" and node.rest:
            if awaited and summaries.setdefault(node.section.name, position) == position and node.section.name in usual:
                own.append(position)
        elif numbered or node.section or node.kind == "heading":
            if numbered and int(numbered[1]) == awaited:
                own += summaries.values()
                usual.update(summaries)
            awaited, summaries = int(numbered[1]) + 1 if numbered else 0, {}
    for position in own:
        nodes[position] = Node("text", nodes[position][0].text, _TEXT), _TEXT
    return nodes


def _under_their_tiers(nodes: list[Placed]) -> Iterator[Placed]:
    """Numbered findings may have headings of the same depth as their tier's."""
    depth = 0
    for node, closes in nodes:
        if node.kind == "heading" and node.level == depth and not node.section and _LEADING_NUMBER.match(node.text):
            node.level = closes = depth + 1
        elif node.kind == "heading" and (node.level <= depth or not depth):
            depth = node.level if node.role == "tier" and not _LEADING_NUMBER.match(node.text) else 0
        yield node, closes


def _resume_list(holders: list[Node], owners: list[Node]) -> None:
    """The next number of a list returns to it, whatever paragraphs came between."""
    owner = owners.pop() if owners else None
    for depth in reversed(range(len(holders))):
        if holders[depth] is owner:
            del holders[depth + 1 :]
        if holders[depth] is owner or holders[depth].section or holders[depth].kind == "heading":
            return


def _nodes(source: list[str]) -> Iterator[Placed]:
    lines = [part for line in source for part in _parted(line and _tidy(line))]
    header: tuple[str, ...] = ()
    last: Node | None = None
    in_list = in_tier = False
    for line, following in pairwise([*lines, ""]):
        text = line.lstrip("> ")
        header = header if "|" in text else ()
        if not text or _RULE.fullmatch(text):
            last = None
            continue
        indent = min(len(line) - len(line.lstrip()), _MAX_INDENT)
        if "|" in text and "|" in following and _TABLE_RULE.fullmatch(following):
            header = tuple(cell.strip('*"` ').lower() for cell in cells_of(text))
        elif header or text.startswith("|"):
            yield Node("row", text, _ITEM + indent, header=header), _ITEM + indent
        else:
            depth = indent if indent and (in_list or _BULLET.match(text)) else 0
            node, closes = _node(text, depth, underlined=following.startswith("==="), in_tier=in_tier)
            if node.kind == "heading":
                in_tier = node.role == "tier"
            if last and _continues(last, node):
                last.text = f"{last.text} {text}"[:MAX_LINE_LENGTH]
                continue
            last, in_list = node, node.level >= _ITEM
            yield node, closes


def _parted(line: str) -> list[str]:
    """A plain paragraph may bring its finding only after a sentence or two."""
    end = _MAY_BRING_ONE.search(line) if line[:1].isalpha() else None
    return [line[: end.end() - 1], line[end.end() :]] if end and ONE_FINDING.match(line, end.end()) else [line]


def _tidy(line: str) -> str:
    line = line[:MAX_LINE_LENGTH].replace("｜", "|")
    if "<" in line:
        line = _HTML_BOLD.sub(r"\1**\3**", _MARKUP.sub("", line))
        line = _HTML_HEADING.sub(lambda tag: f"{'#' * int(tag[1])} {tag[2]}", line)
    if "|" in line:
        line = _CODE_ENTRY.sub(r"\1\2", line)
        line = line.replace("\\|", "|") if line.count("|") == line.count(" \\| ") > 1 else line
    if " _" in f" {line}":
        line = _UNDERSCORED.sub(r"**\1**", line)
    return protect(line).expandtabs(4).rstrip()


def _continues(last: Node, node: Node) -> bool:
    """A sentence that was wrapped onto the next line."""
    wrapped = node.kind == "text" and node.text[0].islower() and not re.match(r"\S+:|\S+ [|—-]", node.text)
    return wrapped and last.kind not in ("heading", "label")


def _node(text: str, indent: int, *, underlined: bool, in_tier: bool) -> Placed:
    if (heading := _HEADING.match(text)) or underlined:
        level, text = (len(heading[1]), heading[2].rstrip("# ")) if heading else (1, text)
        return Node("heading", text, level, section_named(text)), level
    bullet = _BULLET.match(text)
    body = bullet[2] if bullet else text
    if indent < 2 and not (bullet and in_tier) and (label := _label(body, listed=bool(bullet))):
        # In a tier, a sentence such as "Two more problems follow:" goes on about one finding.
        goes_on = in_tier and label.role == "findings" and not label.rest and not section_named(body)
        if not goes_on:
            return label, _LABEL
    if bullet:
        level = _ITEM + indent // 2 * 2
        return Node("number" if bullet[1] else "bullet", body, level, number=int(bullet[1] or 0)), level
    if indent >= 2:
        return Node("text", text, _ITEM + indent), _ITEM + indent
    if not field_of(text) and (_LEAD_START.match(text) or _is_small_remark(text) or id_of(text.partition(" ")[0])):
        return Node("lead", text, _LEAD), _LEAD
    return Node("text", text, _TEXT), _TEXT


def _is_small_remark(text: str) -> bool:
    """A small remark is no part of the finding above it, while "One concern: …" may be."""
    single = ONE_FINDING.match(text)
    return bool(single and re.search("minor|nit|suggestion", single["kind"], re.I))


def _label(text: str, *, listed: bool) -> Node | None:
    """A section's name that is not written as a heading."""
    named = _NAMED.match(text)
    if (listed and not named) or field_of(text):
        return None
    name, rest = (named[1] or named[3], named[2] or named[4] or "") if named else (text, "")
    if listed and rest and not (named and named[1]):
        return None
    if (name.endswith(".") and ":" not in name) or not (section := section_named(name)):
        section = None if listed else section_introduced_by(text)
        return Node("label", text, _TEXT if section.role == "closed" else _LABEL, section) if section else None
    plural = section.name.endswith("s")
    if section.role in ("tier", "findings", "index"):
        if rest and not plural and not re.match(r"\W*(?:none|n/a)\b", rest, re.I):
            return None
        if listed and not (named and (not rest or (named[1] and section.role == "tier"))):
            return None
        return Node("label", text, _ITEM if listed and rest and not plural else _LABEL, section, rest)
    if (listed and not (named and named[1] and plural)) or (section.rank < 0 and not plural):
        return None
    return Node("label", text, _TEXT if rest else _LEAD, section, rest)
