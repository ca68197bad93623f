"""Repairs an outline where indentation does not show what belongs together, and tells groups from findings."""

import re
from dataclasses import replace
from functools import lru_cache

from evidence.reports.details import fields_of, headline_of, starts_with_tag, stated_severity
from evidence.reports.locations import is_place, locate
from evidence.reports.outline import Node
from evidence.reports.sections import Section
from evidence.reports.severity import SEVERITIES, mentions_severity, rank_of
from evidence.reports.stance import is_marked_failed
from evidence.reports.tags import Headline, field_of, id_of, read_headline

_NUMBERED = re.compile(
    r"[^\w`]*+(?:(?:finding|issue|bug|problem|concern|item|candidate) ?#?)?\d{1,3}(?![\w-]| [a-z])"
    r"|(?:first|second|third),|\W*(?-i:[A-H])[.)] ",
    re.I,
)
_LISTS = {"tier", "findings"}
_CAPTION = re.compile(r"\*\*[^*]{1,60}(?::\*\*|\*\*:)")
_RANKED_THINGS = re.compile(
    r"\W*(?:minor|(?:critical|important|major)(?!.*notes))(?!.*(?:files|changes))(?:\W+\w+){1,4}s\W*", re.I
)
_PASSED = re.compile(
    r"[\W\d]*(?:(?:looks )?(?:good|clean|correct)|compliant.{0,16}|skip(?:ped)?|cleared|everything else)\W*", re.I
)
_TITLED = re.compile(r"\*\*[^*]+\.\*\* ")
_NAMED_A_FINDING = re.compile(r"\W*(?:(?:finding|issue|bug|candidate) ?#?\d|bug: \S)", re.I)


def regroup(nodes: list[Node]) -> list[Node]:
    """Puts what follows a finding at its own depth under it, and gives each section its true role."""
    among_numbered = any(node.kind == "heading" and not node.section and is_numbered(node) for node in nodes)
    grouped: list[Node] = []
    for node in _without_introductions(nodes):
        if grouped and _belongs_to(node, grouped[-1]):
            grouped[-1].children.append(node)
        else:
            section = _true_section(node, among_numbered)
            children = list(node.children)
            copy = Node(node.kind, node.text, node.level, section, node.rest, node.number, node.header, children)
            grouped.append(copy)
    return grouped


def is_numbered(node: Node) -> bool:
    """Whether it has a number or an id."""
    if node.kind in ("row", "label"):
        return False
    return node.kind == "number" or _opens_with_number(node.text)


@lru_cache(maxsize=512)
def _opens_with_number(text: str) -> bool:
    return bool(_NUMBERED.match(text) or id_of(text.partition(" ")[0]))


def is_named_a_finding(node: Node) -> bool:
    return bool(_NAMED_A_FINDING.match(node.text))


def is_titled_paragraph(node: Node) -> bool:
    return bool(_TITLED.match(node.text))


def _true_section(node: Node, among_numbered: bool) -> Section | None:
    """`Naming issues` with a severity of its own is a finding, and `P1 — Glitchy` above a list is a tier."""
    if not (section := node.section):
        return Section("closed", "fine") if node.children and _PASSED.fullmatch(node.text) else _as_tier(node)
    inner_roles = {child.role for child in node.children if child.kind == "heading"}
    if section.role == "closed" and inner_roles & _LISTS:
        return None
    if section.role not in ("findings", "recap") or " " not in section.name:
        return section
    has_severity = sum(stated_severity(child) is not None for child in node.children) == 1
    is_prose = all(child.kind == "text" and not child.children for child in node.children[:1])
    if section.role == "recap":
        return None if among_numbered and has_severity else section
    return None if has_severity or (among_numbered and is_prose and is_numbered(node)) else section


def _as_tier(node: Node) -> Section | None:
    if not node.children or node.kind not in ("heading", "lead", "bullet") or not mentions_severity(node.text):
        return None
    if _is_list(node) and _RANKED_THINGS.fullmatch(node.text) and (rank := rank_of(node.text)) is not None:
        return Section("tier", node.text.lower(), rank)
    headline = read_headline(node.text)
    if headline.rank not in SEVERITIES or headline.label or is_numbered(node) or locate(node.text)[0]:
        return None
    is_short = len(headline.title.split()) <= (0 if node.kind == "bullet" else 2)
    titles = [child for child in node.children if child.kind in ("heading", "lead") and is_numbered(child)]
    holds_titles = node.kind == "heading" and len(titles) == len(node.children)
    return Section("tier", node.text.lower(), headline.rank) if holds_titles or (is_short and _is_list(node)) else None


def _is_list(node: Node) -> bool:
    """Whether it holds a list, perhaps with closing paragraphs."""
    kinds = ["field" if field_of(child.text) else child.kind for child in node.children]
    return bool(kinds) and kinds[0] != "text" and set(kinds) <= {"bullet", "number", "row", "text"}


def _without_introductions(nodes: list[Node]) -> list[Node]:
    """Frees the list that a section's opening sentences hold."""
    for position, node in enumerate(nodes):
        if node.kind != "text" or field_of(node.text) or starts_with_tag(node.text):
            break
        if node.children:
            return [*nodes[:position], replace(node, children=[]), *node.children, *nodes[position + 1 :]]
    return nodes


def _belongs_to(node: Node, last: Node) -> bool:
    if node.section or last.section or node.kind in ("heading", "row") or last.kind in ("heading", "row"):
        return False
    if node.kind == "lead":
        return last.kind == "lead" and bool(_CAPTION.match(node.text)) and _is_marked(last) and not _is_marked(node)
    own, theirs = field_of(node.text), field_of(last.text)
    if not own and theirs and node.kind == last.kind and _CAPTION.match(node.text):
        return not _is_marked(node)  # a field that we do not know
    if not own:
        return last.kind == "number" and node.kind == "bullet" and read_headline(node.text).rank is None
    if theirs:
        return own[0] != theirs[0]
    starts_record = node.kind == "number" or (last.kind == "text" and node.kind != "text")
    is_tagged = own[0] == "suggestion" and node.kind == last.kind and read_headline(last.text).rank is not None
    return not starts_record and not is_tagged


def _is_marked(node: Node) -> bool:
    return is_numbered(node) or read_headline(node.text).rank is not None


def entry_style(nodes: list[Node]) -> str | None:
    """The kind of node that a section lists its findings with; the other nodes explain them."""
    listing = [n for n in nodes if not n.section and (n.kind != "text" or (n.children and field_of(n.text)))]
    headings = [node for node in listing if node.kind == "heading"]
    has_begun = bool(listing) and is_numbered(listing[0]) and not any(map(is_numbered, headings))
    return "heading" if headings and not has_begun else next((node.kind for node in listing), None)


def only_groups(node: Node) -> bool:
    """Whether a node is a file's name or a topic above findings."""
    if not node.children or is_named_a_finding(node):
        return False
    titles = [child for child in node.children if child.kind in ("heading", "lead") and not child.section]
    if node.kind == "heading" and any(map(is_numbered, titles)):
        return True
    if node.kind == "heading" and is_topic(node) and sum(map(is_titled_paragraph, titles)) > 1:
        return True
    name = node.text.replace(f" ({len(node.children)})", "")
    is_category = node.kind in ("heading", "lead") and len(name.split()) < 3 and not re.search(r"\d", name)
    is_file = is_place(re.sub(r"^\W*File\b", "", node.text)) and not locate(node.text)[1]
    return _is_list(node) and (is_category or is_file)


def holds_findings(node: Node, headline: Headline) -> bool:
    """Whether the findings are inside a node, and not the node itself."""
    if headline.rank is not None:
        inner = [(child, headline_of(child, None)) for child in node.children if not headline.label]
        return any(line and line.rank in SEVERITIES and (line.label or c.kind == "heading") for c, line in inner)
    if only_groups(node) or any(child.kind == "heading" and child.role in _LISTS for child in node.children):
        return True
    if is_named_a_finding(node) or len(fields_of(node)) > 1:
        return False
    if is_numbered(node) and (locate(node.text)[1] or not is_topic(node)):
        return False
    return any(map(_ranks_something, node.children))


def is_topic(node: Node) -> bool:
    """A question, or a few words such as `2. Error handling`, where a finding's title is a statement."""
    title = re.sub(r"`[^`]*`|\(.*\)", "", node.text.removeprefix("**").partition("**")[0])
    return title.endswith("?") or len(re.findall(r"[^\W\d]+", title)) <= 5


def _ranks_something(node: Node) -> bool:
    if node.section:
        return node.section.role in _LISTS and bool(node.children or node.rest)
    headline = headline_of(node, None) if node.kind == "heading" or mentions_severity(node.text) else None
    is_failed = node.kind in ("heading", "bullet") and is_marked_failed(node)
    return bool(headline and headline.rank in SEVERITIES) or is_failed or any(map(_ranks_something, node.children))
