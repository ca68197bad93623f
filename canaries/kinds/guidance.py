"""Text is added to the agent's prompt. On the fast path."""

from __future__ import annotations

from canaries.kinds.kind import BadChange, Kind
from signals.base.fastjson import as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from canaries.kinds.kind import Change

MAX_TEXT_LENGTH = 2000
HEADING = "Guidance from this project's team:"
FINDINGS_INDEX_REQUEST = """\
End your report with a list of all your findings, one on each line, in exactly this form:

### Findings Index
- P1 | F1 | "path/to/file.py:42" | A title of one line
Verdict: needs-changes

P0 is critical, P1 should be fixed before merging, P2 is minor and P3 is a nit. The verdict is risky with a P0, \
needs-changes with a P1, and otherwise safe. With no findings, write only the heading and the verdict."""
# Tabs and line breaks, and the joiners that Persian, Indic scripts and emoji need.
_HARMLESS = "\t\n\u200c\u200d"


class Guidance(Kind):
    name = "guidance"
    command = "guide"
    noun = "guidance"

    badge = "Guided"
    order = "Add guidance for {agent}"
    done = "Added guidance for {agent}"
    state = "{agent} runs with added guidance"
    undo_order = "Remove the guidance for {agent}"
    undone = "{agent} runs without added guidance again"
    kept = "{agent} keeps its guidance"

    def check(self, given: Change) -> dict[str, object]:
        text, wants_index = given.get("text"), given.get("findings_index") is True
        if text is not None and not isinstance(text, str):
            raise BadChange("The guidance must be text.")
        text = (text or "").replace("\r\n", "\n").strip()
        if not text and not wants_index:
            raise BadChange("The guidance has no text, and asks for no findings index.")
        if len(text) > MAX_TEXT_LENGTH:
            raise BadChange(f"The guidance has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}.")
        for character in sorted(set(text)):
            if not _is_visible(character):
                raise BadChange(f"The guidance holds U+{ord(character):04X}, which a person who reads it cannot see.")
        return {"text": text, "findings_index": wants_index}

    def rewrite(self, dispatch: Mapping[str, object], change: Change) -> dict[str, object]:
        return {**dispatch, "prompt": f"{as_text(dispatch.get('prompt'))}\n\n{self.added_text(change)}"}

    def added_text(self, change: Change) -> str:
        """Exactly what follows the prompt."""
        parts = []
        if change.get("text"):
            parts.append(f"{HEADING}\n{change['text']}")
        if change.get("findings_index"):
            parts.append(FINDINGS_INDEX_REQUEST)
        return "\n\n".join(parts)


def _is_visible(character: str) -> bool:
    is_wide_space = character.isspace() and character >= "\xa0"
    return character.isprintable() or is_wide_space or character in _HARMLESS
