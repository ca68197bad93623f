"""Takes off the frames that the client puts around a request or a report."""

import re
from collections.abc import Iterator

from evidence.transcripts.tail import FORK_FRAME, text_of

NOTIFICATION = "<task-notification>"
TEAMMATE_MESSAGE = "<teammate-message"
INTERRUPTION = "[Request interrupted by user"

_RESUMING_FRAME = "The coordinator sent a message"
# These two begin a line. A pattern that starts with the line break is found far sooner than one that starts with `^`.
_INDENTED_FRAME = re.compile(r"\n\[(?:Subagent hand-back|Workflow harness)[^\n]*\n")
_RESUME_HINT = re.compile(r"\nagentId: \S+ \(")
_TURN_LIMIT = re.compile(r"stopped at its \d+-turn limit")
_SENDER = re.compile(r'teammate_id="([^"]*)"')
_NOTE_LENGTH = 500


def request_in(text: str) -> str:
    """What a subagent was asked, from the message that began or resumed it."""
    if text.startswith(FORK_FRAME):
        return text.partition("</fork-boilerplate>")[2].strip().removeprefix("Your directive:").strip()
    if text.startswith(_RESUMING_FRAME):
        message = text.partition("\n")[2]
        return (message.rpartition("\n\nAddress this before")[0] or message).strip()
    if text.startswith(TEAMMATE_MESSAGE):
        return next((message for _, message in teammate_messages(text)), text)
    return _unindented(text).strip()


def report_in(content: object) -> str:
    """What a subagent answered, from the result of the call that started it."""
    text = "\n" + _unindented(text_of(content))
    hints = list(_RESUME_HINT.finditer(text))
    return text[: hints[-1].start()].strip() if hints else text.strip()


def tells_of_turn_limit(text: str) -> bool:
    return bool(_TURN_LIMIT.search(text, 0, _NOTE_LENGTH))


def notifications(text: str) -> Iterator[tuple[str, str, str, bool]]:
    """For each background run that ended: its id, its call's, its report, and whether it was cut short."""
    for part in text.split(NOTIFICATION)[1:]:
        head, _, rest = part.partition("<result>")
        report = _unescaped(rest.rpartition("</result>")[0]).strip()
        is_at_limit = tells_of_turn_limit(report) or tells_of_turn_limit(tagged(head, "summary"))
        is_cut_short = is_at_limit or tagged(head, "status") != "completed"
        yield tagged(head, "task-id"), tagged(head, "tool-use-id"), report_in(report), is_cut_short


def teammate_messages(text: str) -> Iterator[tuple[str, str]]:
    """Each sender's nickname, and the message."""
    for part in text.split(TEAMMATE_MESSAGE)[1:]:
        opening, _, rest = part.partition(">\n")
        sender = _SENDER.search(opening)
        yield sender[1] if sender else "", _unescaped(rest.partition("</teammate-message>")[0]).strip()


def tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _unindented(text: str) -> str:
    lines = "\n" + text
    frame = _INDENTED_FRAME.search(lines, 0, 4 * _NOTE_LENGTH)
    if frame is None:
        return text
    return "\n".join(line.removeprefix("  ") for line in lines[frame.end() :].split("\n"))


def _unescaped(text: str) -> str:
    """Only some versions of the client escape, and those leave no `<` as it was."""
    if "<" in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
