"""A bot's pass over a pull request is a run. This finds the passes, their findings and what GitHub says of those."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from evidence.findings import MAX_FINDINGS, Finding, report_of
from evidence.pulls.answers import Post, PullRequest, Thread
from evidence.pulls.bots import Bot, bot_of, folded_findings, own_words, read_comment, search
from evidence.reports import read_report
from evidence.reports.tags import rank_of
from evidence.wire.fields import Record
from evidence.wire.records import (
    FINAL_MESSAGE,
    READER,
    EvidenceRecord,
    FateEvidence,
    FatesRecord,
    ReportedFinding,
    RunRecord,
    SessionRecord,
    VerdictRecord,
    digest,
)

_RESOLUTIONS = {"ADDRESSED": "fixed", "WONT_FIX": "dismissed", "INVALID": "dismissed"}


class Remark(NamedTuple):
    """A finding, with where it was made."""

    finding: Finding
    post: Post
    thread: Thread = Thread()  # empty for one that was folded into a body


@dataclass
class Pass:
    bot: Bot
    id: str
    at: datetime
    remarks: list[Remark] = field(default_factory=list)
    is_known: bool = True  # what it found


def session_of(pull: PullRequest) -> str:
    """Numbers repeat from one repository to the next."""
    return f"pr-{pull.number}-{digest(pull.id)[:8]}"


def passes_of(pull: PullRequest) -> list[Pass]:
    """Oldest first."""
    passes = _of_threads(pull)
    made = {(one.bot.login, remark.finding.title) for one in passes.values() for remark in one.remarks}
    for post in (*pull.reviews, *pull.comments):
        bot = bot_of(post.author)
        if bot is None or post.state == "PENDING":
            continue
        one = passes.get(post.id) or Pass(bot, post.id, post.created_at or pull.created_at)
        for finding in folded_findings(bot, post.body):
            if (bot.login, finding.title) not in made:  # bots repeat what an earlier pass found
                made.add((bot.login, finding.title))
                one.remarks.append(Remark(finding, post))
        if one.remarks or _read_body(one, post, passes):
            passes[post.id] = one
    for reaction in pull.reactions:
        bot = bot_of(reaction.user)
        if bot and bot.approves_by_thumb and not any(o.bot == bot and not o.remarks for o in passes.values()):
            passes[reaction.id] = Pass(bot, reaction.id, reaction.created_at or pull.updated_at)
    return sorted(passes.values(), key=lambda one: (one.at, one.id))


def _of_threads(pull: PullRequest) -> dict[str, Pass]:
    passes: dict[str, Pass] = {}
    for thread in pull.review_threads:
        first = thread.comments[0] if thread.comments else Post()
        if bot := bot_of(first.author):
            finding = replace(read_comment(bot, first.body), file=thread.path, line=thread.original_line or thread.line)
            if first.copilot_code_review_severity:
                finding = replace(finding, severity=rank_of(first.copilot_code_review_severity))
            review = first.pull_request_review.id or digest(pull.id, bot.login)
            one = passes.setdefault(review, Pass(bot, review, first.created_at or pull.created_at))
            one.remarks.append(Remark(finding, first, thread))
    return passes


def _read_body(one: Pass, post: Post, passes: dict[str, Pass]) -> bool:
    """Whether a text that began no thread tells of a pass. If it is a report, its findings become the pass's."""
    bot, is_review = one.bot, bool(post.state)
    if not post.body.strip() or search(bot.failed, post.body):
        return False  # GitHub makes an empty review of every reply
    if search(bot.clean, post.body):
        return True
    if bot.is_known and not bot.reports_in_comments:
        return is_review
    if not is_review and (not bot.reports_in_comments or any(o.bot == bot and o.remarks for o in passes.values())):
        return False  # a report on coverage, say, or a summary of its threads
    words = own_words(bot, post.body)
    if not is_review and not re.search(r"(?im)^(#|\*\*).*review", words):
        return False
    findings = read_report(words).findings
    one.remarks, one.is_known = [Remark(finding, post) for finding in findings or ()], findings is not None
    return bool(one.remarks) or post.state != "APPROVED"


def pull_records(pull: PullRequest, passes: list[Pass]) -> Iterator[EvidenceRecord]:
    session, changed = session_of(pull), pull.updated_at.timestamp()
    yield SessionRecord(session=session, at=pull.created_at.timestamp(), state="started", source="pr")
    for one in passes:
        at, reviewer = one.at.timestamp(), one.bot.reviewer
        which = {"session": session, "tool_use_id": one.id, "reader": READER}
        asked = {"job": "review", "description": f"Pull request {pull.number}", "branch": pull.head_ref_name}
        yield RunRecord.model_validate(which | asked | {"at": at, "ended_at": at, "agent": reviewer})
        findings = reported_findings(pull, one)
        result = {"agent": reviewer, "basis": FINAL_MESSAGE, "at": at, "written_at": changed}
        if one.is_known:
            status = report_of([remark.finding for remark in one.remarks]).status
            result |= {"findings": findings, "status": status}
        yield VerdictRecord.model_validate(which | result)
        fates = []
        for position, (finding, remark) in enumerate(zip(findings, one.remarks, strict=False)):
            fates.append({"position": position, "title": finding.title} | _fate(one.bot, remark.thread))
        if fates:
            yield FatesRecord.model_validate(which | {"at": changed, "findings": fates})


def reported_findings(pull: PullRequest, one: Pass) -> list[ReportedFinding]:
    findings = []
    for found, post, thread in one.remarks[:MAX_FINDINGS]:
        title, detail = (_without_people(text, pull, thread) for text in (found.title, found.detail))
        said = {"title": title or f"A comment on {found.file}", "detail": detail, "label": "", "url": post.url}
        findings.append(ReportedFinding.model_validate(vars(found) | said))
    return findings


def _without_people(text: str, pull: PullRequest, thread: Thread) -> str:
    if "@" not in text:
        return text
    authors = [pull.author, *(post.author for post in (*pull.reviews, *pull.comments, *thread.comments))]
    people = {author.login.lower() for author in authors if not bot_of(author)}
    return re.sub(r"@([\w-]+)", lambda named: "someone" if named[1].lower() in people else named[0], text)


def _fate(bot: Bot, thread: Thread) -> Record:
    """Resolved alone means only that somebody dealt with it. `open` takes back what an earlier import saw."""
    for post in thread.comments:
        if bot_of(post.author) == bot and (mark := search(bot.fixed, post.body)):
            marked = post.last_edited_at or post.created_at
            evidence = FateEvidence(by="model", quote=mark[0], at=marked.timestamp() if marked else None)
            return {"fate": "fixed", "basis": "tool", "evidence": evidence}
    if stated := _RESOLUTIONS.get(thread.resolution_reason):
        evidence = FateEvidence(by="person", quote=f"Resolved on GitHub as {thread.resolution_reason}")
        return {"fate": stated, "basis": "tool", "evidence": evidence}
    if thread.is_outdated and thread.is_resolved:
        return {"fate": "fixed", "basis": "edit", "evidence": FateEvidence(by="edit", file=thread.path)}
    return {"fate": "open"}
