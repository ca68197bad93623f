"""Which edits of a session stand, and which findings they plainly fix."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from evidence.fates.timeline import WRITES_FILES, Command, Edit, Event, Hunk
from evidence.faults import same_file, terms_of
from evidence.findings import Finding

# Later edits touch the same lines and words for reasons of their own.
MAX_EDITS = 30
UNDO_DEPTH = 150  # how many edits back one can be undone
# An edit fixes a finding if its place and its words add up to 1. These say what each is worth.
AT_THE_LINE, NEAR_THE_LINE, NEAR_LINES = 1.5, 0.5, 12
LIKENESS, COVERAGE = 2, 6
IN_A_TEST = 0.5  # the share of its words that counts, for a test that the finding does not name
FADING = 0.5  # the power by which words fade with each edit that fixed nothing
SLIGHT_LIKENESS = 0.1  # a finding that is more like the edit takes its credit, unless both are as slight as this

_NOTES = (".md", ".mdx", ".txt", ".rst", ".json")
_TODO = re.compile(r"(?:#|//|/\*|<!--|--)\s*(?:TODO|FIXME|XXX)\b")
_PATH = re.compile(r"(?<![\w./-])[\w./-]{0,300}\w\.[A-Za-z]\w{0,9}(?![\w(./])")
_TEST = re.compile(r"(?:\b|_)(?:tests?|spec)(?:\b|_)[^/]*(?:/[^/]*)?$")
_SED_LINE = re.compile(r"\bsed -i[^\n|;&]{0,20}?[ \"'](\d{1,7})(?:,\d+)?[sdc]\b")
_GIT = re.compile(r"\bgit (?:-C \S+ )?(commit|checkout|restore|reset|revert|stash)\b([^\n;&|]*)")


def standing_edits(events: Sequence[Event], files: set[str]) -> list[Edit]:
    """Without those that were taken back. A shell command is an edit of each of the named `files` that it mentions."""
    edits: list[Edit] = []
    undone, stashed = set[int](), set[int]()
    commits = [0, 0]  # how many edits there were at each
    for event in events:
        recent = range(max(len(edits) - UNDO_DEPTH, 0), len(edits))
        if isinstance(event, Edit):
            taken_back = [at for at in recent if at not in undone and _reverses(event, edits[at])]
            undone.update([*taken_back, len(edits)] if taken_back else ())
            edits.append(event)
        elif isinstance(event, Command):
            for verb, rest in _GIT.findall(event.text):
                words, uncommitted = rest.split(), [at for at in recent if at >= commits[-1]]
                if verb == "commit":
                    commits.append(len(edits))
                elif verb == "revert" or re.search(r"--hard HEAD[~^]", rest):
                    undone.update(at for at in recent if at >= commits[-2])
                elif verb == "stash" and words[:1] not in (["list"], ["show"], ["drop"]):
                    stashed = set() if words[:1] in (["pop"], ["apply"]) else stashed.union(uncommitted)
                elif "--hard" in words or (verb in ("checkout", "restore") and "--staged" not in words):
                    undone.update(at for at in uncommitted if _is_among(edits[at].path, words))
            edits += _shell_edits(event, files)
    return [edit for at, edit in enumerate(edits) if at not in undone and at not in stashed]


def _shell_edits(command: Command, files: set[str]) -> list[Edit]:
    """What a script changes cannot be told from what it reads, so the whole of it stands for the change."""
    script = re.split(r"\bgit commit|\bgh ", command.text)[0]  # a message may quote anything
    paths = dict.fromkeys(_PATH.findall(script)) if WRITES_FILES.search(script) else ()
    hunks = tuple(Hunk(int(line), 1, 1) for line in _SED_LINE.findall(script))
    return [Edit(command.at, path, (), (script,), hunks) for path in paths if path.rpartition("/")[2] in files]


def _reverses(later: Edit, edit: Edit) -> bool:
    if later.path != edit.path or not (edit.added or edit.removed) or (later.added and not edit.removed):
        return False
    return set(edit.added) <= set(later.removed) and set(edit.removed) <= set(later.added)


def _is_among(path: str, words: list[str]) -> bool:
    """Whether the arguments of a git command take in this file."""
    names = [word.strip("'\"").removeprefix("./").rstrip("/") for word in words]
    paths = [name for name in names if "--" in names or "." in name]  # any other is a branch
    return "--hard" in names or any(name == "." or f"/{name}/" in f"/{path}/" for name in paths)


def fixes(findings: Sequence[Finding], edits: Sequence[Edit]) -> dict[int, Edit]:
    """For findings that were reported together, by position: the first edit that matches each."""
    if not edits:
        return {}
    titles = [terms_of(finding.title) for finding in findings]
    details = [terms_of(finding.detail) - title for finding, title in zip(findings, titles, strict=True)]
    changes = [terms_of("\n".join(edit.removed + edit.added)) for edit in edits]
    # A term says the more, the fewer findings and edits hold it. A name in code says twice as much as a word.
    in_findings, in_edits = Counter(chain(*titles, *details)), Counter(chain(*changes))
    weight = {
        term: (1 + ("_" in term)) / in_findings.get(term, 1) ** 0.5 / in_edits.get(term, 1) ** 0.25
        for term in {*in_findings, *in_edits}
    }
    squared = {term: value**2 for term, value in weight.items()}

    def size(terms: frozenset[str], weights: dict[str, float] = squared) -> float:
        return math.fsum(map(weights.__getitem__, terms))

    # Each size is padded, so that one word in common proves little of two short texts.
    sizes = [size(title) + size(detail) / 4 + 1 for title, detail in zip(titles, details, strict=True)]
    wholes = [size(detail, weight) + 2 for detail in details]
    lines, fixed, age = [finding.line for finding in findings], dict[int, Edit](), 1
    for edit, changed in zip(edits, changes, strict=True):
        matched, its_size = [], size(changed) + 4
        likenesses = [
            (size(title & changed) + size(detail & changed) / 2) / math.sqrt(own * its_size)
            for title, detail, own in zip(titles, details, sizes, strict=True)
        ]
        likest, relevance = max(likenesses), _relevance(edit)
        for at, finding in enumerate(findings):
            if at in fixed:
                continue
            place, lines[at] = _nearness(finding, lines[at], edit)
            words = LIKENESS * likenesses[at] + COVERAGE * size(details[at] & changed, weight) / wholes[at]
            credit = (likenesses[at] + SLIGHT_LIKENESS) / (likest + SLIGHT_LIKENESS)
            share = 1 if _names(finding, edit) else relevance
            if (place + words * share / age**FADING) * credit >= 1:
                matched.append(at)
        if matched and _may_fix(edit):
            fixed |= dict.fromkeys(matched, edit)
        else:
            age += 1
    return fixed


def _may_fix(edit: Edit) -> bool:
    """Not if it leaves a TODO, or changes nothing but spaces."""
    removed, added = "\n".join(edit.removed), "\n".join(edit.added)
    return removed.split() != added.split() and len(_TODO.findall(added)) <= len(_TODO.findall(removed))


def _nearness(finding: Finding, line: int | None, edit: Edit) -> tuple[float, int | None]:
    """What the edit's place is worth, and where the finding's line is after it."""
    if not line or not edit.hunks or not finding.file or not same_file(finding.file, edit.path):
        return 0, line
    distance = min(max(hunk.start - line, line - (hunk.start + hunk.removed - 1), 0) for hunk in edit.hunks)
    moved = line + sum(hunk.added - hunk.removed for hunk in edit.hunks if hunk.start + hunk.removed <= line)
    return AT_THE_LINE if distance <= 1 else NEAR_THE_LINE if distance <= NEAR_LINES else 0, moved


def _names(finding: Finding, edit: Edit) -> bool:
    name = edit.path.rpartition("/")[2]
    return same_file(finding.file, name) or name in finding.title


def _relevance(edit: Edit) -> float:
    """For a finding that does not name its file. Notes repeat findings and grow, where a mended text is rewritten."""
    if edit.path.endswith(_NOTES):
        return sum(map(len, edit.removed)) >= sum(map(len, edit.added)) / 7
    return IN_A_TEST if _TEST.search(edit.path) else 1
