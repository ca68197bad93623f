"""Repairs an outline where indentation does not show what belongs together."""

import re
from collections.abc import Iterator
from dataclasses import replace

from evidence.reports.details import starts_with_tag, stated_severity
from evidence.reports.locations import is_place, locate
from evidence.reports.outline import Node
from evidence.reports.sections import Section
from evidence.reports.severity import NOT_A_FINDING, UNRANKED
from evidence.reports.tags import field_of, read_headline

_NUMBERED = re.compile(r"\W*(?:\w+[ -]?)?\d")
_CAPTION = re.compile(r"\*\*[^*]{1,60}(?::\*\*|\*\*:)")


def regroup(nodes: list[Node]) -> list[Node]:
    """Puts the fields that follow a finding at its own depth under it. A repeated first field starts the next."""
    grouped: list[Node] = []
    for node in _without_introductions(_without_false_sections(nodes)):
        last = grouped[-1] if grouped else None
        if last and _belongs_to(node, last):
            last.children.append(node)
        else:
            grouped.append(replace(node, children=list(node.children)))
    return grouped


def _without_false_sections(nodes: list[Node]) -> list[Node]:
    """`Naming issues` is a finding if it has a severity of its own, or a number among other findings."""
    numbered = {
        node.kind for node in nodes if not node.section and node.kind == "heading" and _NUMBERED.match(node.text)
    }
    return [
        replace(node, section=None) if _is_false_section(node, bool(numbered)) else _as_tier(node) for node in nodes
    ]


def _as_tier(node: Node) -> Node:
    """`P1 — Glitchy` above a plain list is a tier with a gloss, not a finding."""
    if node.section or not _holds_a_list(node):
        return node
    headline = read_headline(node.text)
    if node.kind not in ("heading", "lead") and (node.kind != "bullet" or headline.title):
        return node
    if headline.rank is None or headline.rank in (NOT_A_FINDING, UNRANKED):
        return node
    if headline.label or len(headline.title.split()) > 2 or locate(node.text)[0]:
        return node
    return replace(node, section=Section("tier", node.text.lower(), headline.rank))


def _holds_a_list(node: Node) -> bool:
    listed = (child.kind in ("bullet", "number", "row") and not field_of(child.text) for child in node.children)
    return bool(node.children) and all(listed)


def _is_false_section(node: Node, among_numbered: bool) -> bool:
    if not node.section or node.section.role not in ("findings", "recap") or len(node.section.name.split()) < 2:
        return False
    severities = sum(stated_severity(child) is not None for child in node.children)
    if node.section.role == "recap":
        return among_numbered and severities == 1
    prose = all(child.kind == "text" and not child.children for child in node.children[:1])
    return severities == 1 or (among_numbered and prose and bool(_NUMBERED.match(node.text)))


def _without_introductions(nodes: list[Node]) -> Iterator[Node]:
    """Frees the list that a section's opening sentences hold."""
    opening = True
    for node in nodes:
        if opening and node.kind == "text" and not field_of(node.text) and not starts_with_tag(node.text):
            yield replace(node, children=[])
            yield from node.children
            opening = not node.children
        else:
            opening = False
            yield node


def _belongs_to(node: Node, last: Node) -> bool:
    if node.section or last.section or {node.kind, last.kind} & {"heading", "row"}:
        return False
    if node.kind == "lead":
        return last.kind == "lead" and _is_marked(last) and not _is_marked(node) and bool(_CAPTION.match(node.text))
    own, theirs = field_of(node.text), field_of(last.text)
    if not own:
        return last.kind == "number" and node.kind == "bullet" and read_headline(node.text).rank is None
    if theirs:
        return own[0] != theirs[0]
    starts_record = node.kind == "number" or (last.kind == "text" and node.kind != "text")
    tagged = own[0] == "suggestion" and read_headline(last.text).rank is not None and node.kind == last.kind
    return not starts_record and not tagged


def _is_marked(node: Node) -> bool:
    headline = read_headline(node.text)
    return bool(headline.label or headline.rank is not None or _NUMBERED.match(node.text))


def entry_style(nodes: list[Node]) -> str | None:
    """The kind of node that a section lists its findings with; the other nodes explain them."""
    kinds = [
        node.kind
        for node in nodes
        if not node.section and (node.kind != "text" or (field_of(node.text) and node.children))
    ]
    return "heading" if "heading" in kinds else next(iter(kinds), None)


def only_groups(node: Node) -> bool:
    """Whether a node is a file's name or a category above findings."""
    subheadings = (child for child in node.children if child.kind == "heading" and not field_of(child.text))
    if any(_NUMBERED.match(child.text) for child in subheadings):
        return True
    if not _holds_a_list(node):
        return False
    name = node.text.replace(f" ({len(node.children)})", "")
    category = node.kind in ("heading", "lead") and len(name.split()) < 3 and not re.search(r"\d", name)
    return category or (is_place(node.text) and not locate(node.text)[1])
