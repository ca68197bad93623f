"""Tells whether an entry faults the code or clears it: reviewers also list what they checked, and take things back."""

import re
from functools import lru_cache
from itertools import takewhile

from evidence.reports.outline import Node
from evidence.reports.tags import cells_of, field_of, plain
from evidence.reports.wording import (
    PROBLEM,
    could_not_review,
    describes_defect,
    has_reservation,
    names_defect,
    says_none,
    speaks_of_the_rest,
)

_FILLER = (
    r"(?:(?:all|looks?|seems|is|are|it's|this|that|it|which|so|confirm(?:ed)?|verified|actually|already|also|both"
    r"|perfectly|fully|recommend|i'd|current \w+) ){0,4}"
)
_GOOD = (
    r"(?:fine|ok|okay|good|clean|correct|sound|safe|secure|adequate|acceptable|appropriate|justified|excellent|solid"
    r"|pass|passed|compliant|satisfied|met|upheld|accurate|match|complete|covered|reasonable|idiomatic|negligible)"
)
_NO_FAULT = (
    rf"no (?:[\w-]+ ){{0,3}}(?:{PROBLEM}|leaks?|duplicat\w+|regressions?|dead code|overlap|waste|injection|races?)"
    r"(?: (?:found|detected|identified|here|there|introduced|(?:in|beyond|to|with) .*))?"
    r"|no (?!tests?\b)(?:[\w-]+ ){1,3}(?:found|detected|identified)|not duplicated|no (?:existing|new) .*"
)
_NOT_A_FAULT = (
    r"(?:not (?:actually |really )?an? (?:\w+ ){0,2}(?:bug|issue|problem|finding|concern|opportunity|vulnerability)"
    r"|false (?:positive|alarm)|non-issue|works as intended)(?: here| after all)?"
)
_NO_ACTION = (
    r"no (?:fix|action|changes?)(?: (?:is )?(?:needed|required|warranted|necessary))?|not (?:actionable|applicable)"
    r"|skip|skipped"
    r"|not worth \w+(?: \w+)?|(?:keep|leave|leaving)(?: it)?(?: as.is| alone)?|nothing to \w+"
)
_DISMISSAL = re.compile(
    rf"{_FILLER}(?:{_GOOD}(?: and [\w-]+| as.is| as written| here| in practice)?|{_NO_FAULT}|{_NOT_A_FAULT}"
    rf"|{_NO_ACTION})"
)
_DENIAL = re.compile(rf"{_FILLER}{_NOT_A_FAULT}")
_PASSING_CELL = re.compile(
    rf"{_DENIAL.pattern}|(?:satisfied|met|done|verified|compliant)\b|(?:{_GOOD}|{_NO_ACTION})(?:$|[.,;]| [—–(-])"
)
_WITHDRAWAL = re.compile(
    r"withdrawn|retracted|disregard|never ?mind|(?:retract|withdraw|disregard|scratch)\w* th(?:is|at)(?: \w+)?"
)
_SECOND_THOUGHTS = re.compile(
    r" (?:re-?(?:read|check|examin)\w*|on (?:closer|second|further|reflection)|wait|actually)\b"
)
_PRAISE = re.compile(
    rf" (?:(?<!. )(?:correct|good|clean|excellent|appropriate)(?! the| up)|(?:is|are|looks?|remains?) (?:\w+ )?{_GOOD}"
    r"|correctly|properly|appropriate(?:ly)?|compl(?:y|ies) with|simplest|as simple as|well-\w+|is the right .*"
    r"|(?:does not|doesn't|not) duplicat\w+)\b"
)
_PASSED = re.compile(r"[✅✓✔☑]")
_OPENS_PASSED = re.compile(r"[✅✓✔☑]|\W*+(?:VERIFIED|PASS)\b")
_FAILED = re.compile(
    r"❌|✗|✘|⚠|FAIL(?:ED|S)?\b|MISSING\b|INACCURATE|INCORRECT|MISMATCH\b|VIOLATION\b|DEVIATION\b|NOT (?:IMPL|MET|DONE)"
    r"|\*\*(?<=...)(?i:missing|mismatch|deviation|not (?:implemented|met|done))\*\*"
)
_ASKS_FOR_A_CHANGE = re.compile(
    r" (?:should|could|consider|must|need to|needs\b|ought|(?<!no changes )recommend|suggest|instead|fix:"
    r"|simpler|cheaper|better|worth \w+ing"
    r"|(?<=[.:;—|] )(?:extract|remove|delete|drop|replace|(?:re)?use|add|move|rename|inline|merge|make"
    r"|change|wrap|hoist|collapse|flatten|trim|split|derive|prefer|either|read|load|cache)[ .])"
)
_THE_CHANGE = re.compile(r"\b(?:diff|change[ds]?|patch|fix|implementation|the code|this is)\b")
_A_FEW_SENTENCES = 2000  # characters
_CODE = re.compile(r"`[^`]*`")
_SENTENCE_END = re.compile(r" (?:(?<=[.!?] )|(?<=[.!?]\) )) *")
_CLAUSE_END = re.compile(r"[.!?:;,](?: |$)|[—–()\[\]✅✓]| -{1,2} ")
_VERDICT_FIELD = re.compile(r"(?:^|\. )(?:verdict|status|assessment|result|conclusion|action|fix|recommendation): (.*)")


def is_cleared(node: Node, title: str, *, ranked: bool) -> bool:
    """Whether the reviewer says that nothing is wrong here. It takes more to undo an entry with a severity."""
    if is_marked_failed(node):
        return False
    if node.kind == "row":
        passing = _DENIAL if ranked else _PASSING_CELL
        return any(_OPENS_PASSED.match(cell) or passing.match(_words(cell)) for cell in cells_of(node.text)[1:])
    # A list of what else was checked, and all that follows it, is about the whole change.
    own_parts = takewhile(lambda part: part.role != "closed", node.walk())
    parts = [part for part in (node, *own_parts) if part.kind != "row"]
    lines = [_words(part.text) for part in (parts[:1] + parts[1:][-2:] if ranked else parts)]
    heading = _words(title)
    is_ticked = _is_ticked(node.text[:4] if ranked and node.kind != "heading" else node.text)
    clauses = _clauses(heading)
    has_passing_tag = any(map(_DISMISSAL.fullmatch, {*clauses[:1], *clauses[-1:]}))
    if _is_retracted(lines) or ((is_ticked or has_passing_tag) and not has_reservation(heading)):
        return True
    if ranked:
        return bool(_DENIAL.fullmatch(_SENTENCE_END.split(lines[-1])[-1].strip(". ")))
    if _opens_with_all_clear(node):
        return True
    if praises(title) or (heading.endswith("?") and lines[-1].startswith("yes")):
        return not asks_for_a_change(node)
    return any(map(_dismisses, _judgements(node, heading, lines)))


def _opens_with_all_clear(node: Node) -> bool:
    """A topic whose only paragraph begins with a tick or with "None"."""
    if len(node.children) != 1 or node.children[0].kind != "text" or node.children[0].children:
        return False
    text = node.children[0].text
    return bool(_OPENS_PASSED.match(text) or says_none(text)) and not has_reservation(_SENTENCE_END.split(text)[0])


def praises(title: str) -> bool:
    words = _words(title)
    return speaks_well(title) and not describes_defect(_PRAISE.sub("", f" {words}")) and not has_reservation(words)


def only_speaks_well(prose: str) -> bool:
    """For an answer that lists nothing: it has a good word for the change, and no complaint or request anywhere."""
    if len(prose) > _A_FEW_SENTENCES:
        return False
    words = _words(prose.replace("\n", " "))
    for has_complaint in (names_defect, _asks, has_reservation, could_not_review):
        if has_complaint(words):
            return False
    on_the_change = filter(_THE_CHANGE.search, _SENTENCE_END.split(words))
    return any(speaks_well(sentence) or sentence.startswith(("nothing ", "none ")) for sentence in on_the_change)


def speaks_well(text: str) -> bool:
    return bool(_PRAISE.search(f" {_words(text)}")) or _is_ticked(text)


def _is_ticked(text: str) -> bool:
    return bool(_OPENS_PASSED.match(text) or _PASSED.search(text))


def is_marked_failed(node: Node) -> bool:
    """In a checklist, the mark stands on the entry's line or opens its verdict."""
    if _has_failing_mark(node.text):
        return True
    for child in node.children[:3]:
        if says_none(child.text):
            break
        if (child.kind == "lead" or child.section) and _has_failing_mark(child.text):
            return True
    return False


def _has_failing_mark(text: str) -> bool:
    return bool(_FAILED.search(text, 0, 120) and _FAILED.search(_CODE.sub("", text[:120])))


def asks_for_a_change(node: Node) -> bool:
    return _asks(node.text) or any(map(asks_for_a_change, node.children))


@lru_cache(maxsize=1024)
def _asks(text: str) -> bool:
    return bool(_ASKS_FOR_A_CHANGE.search(f". {_words(text)}"))


def signs_of_fault(node: Node, title: str) -> int:
    """0 to 2: whether its title complains, and whether its explanation does. A mark of failure is both."""
    if is_marked_failed(node) or re.match(r"\W*(?:(?:Issue|Candidate) #?\d|Bug\b)", node.text):
        return 2
    explanation = [plain(node.text).partition(title or " ")[2], *(part.text for part in node.walk())]
    is_explained = asks_for_a_change(node) or any(map(names_defect, explanation))
    return describes_defect(title[:100].removeprefix("No ")) + is_explained


def _is_retracted(lines: list[str]) -> bool:
    ending = " ".join(lines[1:][-2:] or lines)
    if _WITHDRAWAL.search(ending[-200:]) and any(map(_WITHDRAWAL.fullmatch, _clauses(ending[-200:])[1:])):
        return True
    doubt = _SECOND_THOUGHTS.search(f" {ending}")
    if not doubt:
        return False
    afterthought = ending[doubt.start() :]
    is_final = not has_reservation(afterthought) and not _asks(afterthought)
    return is_final and any(map(_DISMISSAL.fullmatch, _clauses(afterthought)))


def _judgements(node: Node, heading: str, lines: list[str]) -> list[str]:
    """The places where a reviewer gives its view of an entry: just after the title, in a verdict, and last."""
    explanation = [lines[0].partition(heading or " ")[2], *lines[1:]]
    opening = next((line for line in explanation if line.endswith(".") or len(_clauses(line)) > 1), "")
    found = [match[1] for line in lines[1:] if (match := _VERDICT_FIELD.search(line))]
    closing = _SENTENCE_END.split(lines[-1])[-1]
    if not field_of(closing) and not speaks_of_the_rest(closing):
        found.append(closing)
    if not field_of(opening) and not asks_for_a_change(node):
        found += [opening, *closing.split(" — ")[1:]]
    return found


def _dismisses(judgement: str) -> bool:
    clauses = _clauses(judgement) or [""]
    is_dismissal = says_none(judgement) or bool(_DISMISSAL.fullmatch(clauses[0]) or _DENIAL.fullmatch(clauses[-1]))
    return is_dismissal and not has_reservation(judgement)


def _clauses(text: str) -> list[str]:
    stripped = (clause.strip().removeprefix("i'm ").removeprefix("i ") for clause in _CLAUSE_END.split(text))
    return [clause for clause in stripped if clause and clause not in ("code", "confirm")]


@lru_cache(maxsize=1024)
def _words(text: str) -> str:
    """Lower-case prose, with the word `code` for each code span."""
    return plain(_CODE.sub("code", text) if "`" in text else text).lower().replace("’", "'")
