"""The ways in: a review's text, a final message that may be a review, or the passage of one finding."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, takewhile, zip_longest

from evidence.findings import MAX_REPORT_BYTES, Finding, Report, Status, one_line, report_of
from evidence.reports.entries import SAYS_NONE, Listing, finding_at, headline_of
from evidence.reports.index import indexed_findings, with_details
from evidence.reports.markdown import Block, lines_of, parse, prose_of
from evidence.reports.outline import PROBLEMS, nest, section_of
from evidence.reports.structured import embedded_report, status_of
from evidence.reports.tags import UNRANKED, plain, read_headline

MAX_LINES = 10_000
_OPENING = 600

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(\w+:.*?)\n---[ \t]*(?:\n|\Z)", re.S)
_WHOLLY_FENCED = re.compile(r"\A\s*```(?:markdown|md) *\n(.*)```\s*\Z", re.S)
_VERDICT = re.compile(r"(?im)^\W{0,9}(?:\w+ )?(?:verdict|assessment|status|result)\W{1,9}(\w.*)")
_CLEAN = re.compile(
    r"(?im)(?:^\W{0,9}|[.:—] |\b(?:found|have|see) )(?:no|zero) "
    r"(?:(?!critical|major|block|serious|other)[\w./-]+,? ){0,4}"
    rf"(?:{PROBLEMS}|regressions)\b"
    r"|^\W{0,9}(?:spec[ -]compliant|approved?|lgtm|looks good(?: to me)?|none)\W{0,9}$"
    r"|✅ spec compliant|\bfindings: none\b"
)
# A clean verdict counts only where nothing casts doubt on it. These words never decide more than "unknown".
_NOT_REVIEWED = re.compile(
    r"(?i)\b(?:could ?n[o']t|can ?n?[o']t|unable to|did ?n[o']t|failed to) (?:\w+ ){0,2}(?:review|run|read|access|open)"
    r"|\b(?:review|audit) (?:was|is|has been) (?:skipped|aborted|not)|\bskipp(?:ed|ing) (?:the |this )?review"
    r"|\bno (?:diff|access)\b|\bnothing (?:to review|was reviewed)|(?:not|n't) (?:installed|available|have access)"
)
_RESERVATION = re.compile(
    r"(?i)\b(?:minor|nits?|nitpicks?|suggest\w*|consider|recommend\w*|optional\w*|non-blocking|however|caveats?|worth"
    r"|cosmetic|observations?|cleanups|could be|with fixes"
    r"|one (?:small|thing|note|gap|issue)|(?:pass|approved)\W+with)\b|❌|⚠"
)
_CALLS_ITSELF_REVIEW = re.compile(
    r"(?im)^[#* ]*(?:[\w:/-]+ ){0,4}(?:review|audit)(?:[* ]*$|:| [—–(-]| (?:of|for|re\w+|summary|findings|complete)\b)"
    r"|\b(?:reviewed|audited)\b|^\W{0,9}verdict\b|\ANo (?:findings|(?:\w+ )?issues found)"
)
_OTHER_JOB = re.compile(
    r"(?im)\b(?:I|we)(?:'ve| have)? (?:fixed|implemented|addressed|applied|added|explored)\b|\bself.review"
    r"|\bexploration\b"
    r"|\b(?:all|both)\b[^.\n]{0,60}\b(?:addressed|resolved|fixed)\b|^[#* ]*(?:\w+ ){0,2}(?:plan|research|changes)[*:]*$"
)


def read_report(text: str) -> Report:
    """Reads a text that answers a request for a review. Its counts are unknown unless its layout declares them."""
    return _read(text)[0]


def read_final_message(text: str) -> Report | None:
    """For a run whose request tells nothing. None unless the message is plainly the result of a review."""
    report, is_formal = _read(text)
    if is_formal:
        return report
    opening = text[:_OPENING]
    ranked = [finding for finding in report.findings or () if finding.severity is not None]
    is_ranked = any(finding.line or (len(ranked) > 1 and finding.severity != 3) for finding in ranked)
    is_framed = (report.status or re.search(PROBLEMS, opening)) and _CALLS_ITSELF_REVIEW.search(opening)
    return report if (is_ranked or is_framed) and not _OTHER_JOB.search(opening) else None


@lru_cache(maxsize=8)
def _read(text: str) -> tuple[Report, bool]:
    """Also whether it has an index or a review's data. A run's messages are often read in both ways."""
    if len(text) > MAX_REPORT_BYTES or len(lines := lines_of(text)) > MAX_LINES:
        return Report(None, None), False
    text = _WHOLLY_FENCED.sub(r"\1", "\n".join(lines))
    front_matter = _FRONT_MATTER.match(text)
    blocks = parse(text[front_matter.end() :] if front_matter else text)
    prose = "\n".join(prose_of(blocks)).replace("**", "").replace("’", "'")
    indexed, summary = indexed_findings(blocks), _summary(blocks)
    fences = [block.text for block in blocks if block.kind == "code"]
    listing = Listing()
    listing.read(nest(blocks))
    listed = _fullest(listing)
    is_ranked = any(finding.severity is not None for finding in listed)
    stated = _stated(f"{front_matter[1] if front_matter else ''}\n{prose}")

    if stated == "ERROR" and not indexed and not listed:
        return Report("ERROR", None, summary), True
    if indexed is not None and not (is_ranked and {finding.severity for finding in indexed} == {None}):
        return report_of(with_details(indexed, listing.findings + listing.cleared), summary), True
    # Ranked prose outranks a fence, which may be quoted code.
    sources = [front_matter[1]] if front_matter else [] if is_ranked else [*reversed(fences), text]
    plainly = embedded_report(sources, review=False)
    data = plainly or (None if listed or fences[1:] else embedded_report(sources, review=True))
    if data and data.findings:
        return report_of(with_details(data.findings, listing.findings), summary or data.summary), bool(plainly)
    approves = not is_ranked and (stated == "CLEAN" or (stated is None and _CLEAN.search(_edges(blocks))))
    # Beside a clean verdict, a list without severities is as often one of reasons as of findings.
    if listed and not listing.is_uncountable and not approves:
        return report_of(listed, summary), False
    is_empty = listing.empty_sections and not listing.cleared and stated is None
    is_silent = not (data or stated or approves or is_empty)
    if listed or listing.is_uncountable or is_silent or _NOT_REVIEWED.search(prose[:_OPENING] + prose[-_OPENING:]):
        return Report(None, None, summary), bool(plainly)
    if data:
        return replace(data, summary=summary or data.summary), bool(plainly)
    if (approves or is_empty) and not _has_reservation(prose):
        return report_of([], summary), listing.empty_sections > 2
    return Report(stated, None, summary), False


def _stated(prose: str) -> Status | None:
    """The worst verdict that the report gives. One among many, such as that of a single check, is none."""
    statuses = [status_of(verdict) for verdict in _VERDICT.findall(prose)]
    if "ERROR" in statuses and re.search(r"(?i)verdict\W{1,9}error\b", prose):
        return "ERROR"
    if "NEEDS_ATTENTION" in statuses:
        return "NEEDS_ATTENTION"
    return "CLEAN" if 2 * statuses.count("CLEAN") >= max(len(statuses), 1) else None


def _fullest(listing: Listing) -> list[Finding]:
    """A table and the details repeat each other, so a table or a summary counts only if it has far more."""
    repeats = list(listing.repeats.values())
    for recap in listing.recaps:
        summed_up = Listing()
        summed_up.read(recap, UNRANKED if re.search(PROBLEMS, recap.text.lower()) else None)
        repeats += [summed_up.findings, *summed_up.repeats.values()]
    longest = max(repeats, key=len, default=[])
    findings = listing.findings if 2 * len(listing.findings) > len(longest) else longest
    ranks = {finding.severity for finding in findings}
    findings = findings + [line for line in listing.repeats.get("line", ()) if line.severity not in ranks]
    unique: dict[object, Finding] = {}
    for finding in findings:
        unique.setdefault(finding.label or (finding.title.lower(), finding.file, finding.line), finding)
    return list(unique.values())


def _edges(blocks: list[Block]) -> str:
    """A report sums itself up at its start or its end. "No issues" under one of its topics does not."""
    lines = [block.text for block in blocks[:1]]
    for above, block in pairwise(blocks):
        is_local = above.kind == "heading" and not section_of(above) and "review" not in above.text.lower()
        if block.kind in ("text", "heading") and not is_local and not read_headline(block.text).is_numbered:
            lines.append(block.text)
    return plain("\n".join(lines[:3] + lines[-2:]))


def _has_reservation(prose: str) -> bool:
    """A tier that says "None" is none. In another script, one cannot be ruled out."""
    lines = prose.splitlines()
    for line, following in zip_longest(lines, lines[1:], fillvalue=""):
        is_empty_tier = len(line) < 60 and any(map(SAYS_NONE.match, (following, line.rpartition(":")[2])))
        if _RESERVATION.search(line) and not is_empty_tier:
            return True
    return prose.endswith(":") or len(prose.encode(errors="replace")) > 1.25 * len(prose)


def _summary(blocks: list[Block]) -> str:
    """The first sentence of what the report calls its summary."""
    for block, following in zip_longest(blocks, blocks[1:], fillvalue=Block("code", "")):
        if "summary" not in block.text[:60].lower():
            continue
        name, _, rest = re.sub(r" \([^()]*\)$", "", plain(block.text)).partition(":")
        text = rest.strip() or (plain(following.text) if following.kind == "text" else "")
        if text and block.kind in ("heading", "text") and name.lower().endswith("summary") and name.count(" ") < 3:
            return one_line(re.split(r"(?<=[a-z)`]{2}[.!?]) (?=[A-Z])", text, maxsplit=1)[0])
    return ""


def read_passage(text: str) -> Finding:
    """Its first line of prose is the title, without tags, ids and bold. The rest of its section is the detail."""
    blocks = [block for block in parse(text[:MAX_REPORT_BYTES].strip()) if block.kind != "code"]
    first, *rest = blocks or [Block("text", "")]
    first.children += takewhile(lambda block: not 0 < block.level <= (first.level or 6), rest)
    return finding_at(first, headline_of(first))
