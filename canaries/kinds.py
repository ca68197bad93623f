"""The kinds of override. On the fast path."""

from _collections_abc import Mapping

from evidence.agents import SKILL_PREFIX
from signals.base.fastjson import as_text
from signals.base.refusal import Refusal
from signals.base.text import printable

Change = Mapping[str, object]

# All that the client's Agent tool takes. Anything else, a full id included, fails the call.
MODELS = ("haiku", "sonnet", "opus", "fable")
MAX_TEXT_LENGTH = 2000
HEADING = "Guidance from this project's team:"
FINDINGS_INDEX_REQUEST = """\
End your report with a list of all your findings, one on each line, in exactly this form:

### Findings Index
- P1 | F1 | "path/to/file.py:42" | A title of one line
Verdict: needs-changes

P0 is critical, P1 should be fixed before merging, P2 is minor and P3 is a nit. The verdict is risky with a P0, \
needs-changes with a P1, and otherwise safe. With no findings, write only the heading and the verdict."""
# Tabs, and the joiners that Persian, Indic scripts and emoji need.
_HARMLESS = "\t\u200c\u200d"


class Kind:
    """A `change` holds what is particular to one override, such as its model. Its keys are also its entry's."""

    name: str  # in the database, in JSON, and as the `action` of its entry in the routing file
    command: str  # the action that applies it, in the `override` command and in the API
    noun: str

    # Phrases, with `{agent}` and the keys of the change.
    badge: str
    order: str  # a button, a proposal's title, a commit's subject
    done: str
    state: str
    undo_order: str
    undone: str
    kept: str  # what acknowledging an alert leaves

    def check(self, given: Change) -> dict[str, object]:
        """The change as it is stored, from a request or an entry. Refuses one that is empty or would not work."""
        return {}

    def rewrite(self, call: Mapping[str, object], change: Change) -> dict[str, object]:
        """The whole input of the Agent call, with the change made."""
        return dict(call)

    def words(self, agent: str, change: Change) -> "Words":
        return Words(self, agent, change)


class Words:
    """A kind's phrases for one override, without full stops."""

    def __init__(self, kind: Kind, agent: str, change: Change) -> None:
        self.kind, self.values = kind, {**change, "agent": agent}
        self.title = f"{kind.noun} of {agent}"

    def __getattr__(self, phrase: str) -> str:
        if phrase not in Kind.__annotations__:
            raise AttributeError(phrase)
        return getattr(self.kind, phrase).format_map(self.values)


class Exclusion(Kind):
    name, command, noun = "exclude", "apply", "exclusion"

    badge = "Excluded"
    order = "Exclude {agent} from reviews"
    done = "Excluded {agent}"
    state = "{agent} is excluded"
    undo_order = "Let {agent} review again"
    undone = "{agent} may run again"
    kept = "{agent} stays excluded"


class ModelChange(Kind):
    name, command, noun = "model", "model", "model change"

    badge = "On {model}"
    order = "Move {agent} to {model}"
    done = "Moved {agent} to {model}"
    state = "{agent} runs on {model}"
    undo_order = "Give {agent} its own model back"
    undone = "{agent} runs on its own model again"
    kept = "{agent} stays on {model}"

    def check(self, given: Change) -> dict[str, object]:
        model = printable(as_text(given.get("model")), 60).lower()
        choices = f"The model must be one of {', '.join(MODELS)}."
        if not model:
            raise Refusal(f"No model is named. {choices}")
        if model not in MODELS:
            raise Refusal(f'Claude Code would fail every call with the model "{model}". {choices}')
        return {"model": model}

    def rewrite(self, call: Mapping[str, object], change: Change) -> dict[str, object]:
        return {**call, "model": change["model"]}

    def words(self, agent: str, change: Change) -> Words:
        return Words(IgnoredModelChange() if agent.lower().startswith(SKILL_PREFIX) else self, agent, change)


class IgnoredModelChange(ModelChange):
    """A skill's. It is refused today, but a database may hold one."""

    badge = "Model change ignored"
    state = "Claude Code ignores the move of {agent} to {model}, since only a skill's front matter sets its model"
    undone = "{agent} keeps its own model, as it did throughout"
    kept = "{agent} keeps its own model"


class Guidance(Kind):
    name, command, noun = "guidance", "guide", "guidance"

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
            raise Refusal("The guidance must be text.")
        text = text.replace("\r\n", "\n") if text and text.strip() else ""
        if not text and not wants_index:
            raise Refusal("The guidance has no text, and asks for no findings index.")
        if len(text) > MAX_TEXT_LENGTH:
            raise Refusal(f"The guidance has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}.")
        for number, line in enumerate(text.split("\n"), 1):
            if unseen := [character for character in set(line) if not _is_visible(character)]:
                raise Refusal(f"Line {number} of the guidance holds U+{ord(min(unseen)):04X}, which nobody can see.")
        return {"text": text, "findings_index": wants_index}

    def rewrite(self, call: Mapping[str, object], change: Change) -> dict[str, object]:
        return {**call, "prompt": f"{as_text(call.get('prompt'))}\n\n{self.added_text(change)}"}

    def added_text(self, change: Change) -> str:
        """Exactly what follows the prompt."""
        parts = [f"{HEADING}\n{change['text']}"] if change.get("text") else []
        if change.get("findings_index"):
            parts.append(FINDINGS_INDEX_REQUEST)
        return "\n\n".join(parts)


def _is_visible(character: str) -> bool:
    is_wide_space = character.isspace() and character >= "\xa0"
    return character.isprintable() or is_wide_space or character in _HARMLESS


EXCLUDE, MODEL, GUIDANCE = Exclusion(), ModelChange(), Guidance()
KINDS: dict[str, Kind] = {kind.name: kind for kind in (EXCLUDE, MODEL, GUIDANCE)}
ADJUSTMENTS = {name: kind for name, kind in KINDS.items() if kind is not EXCLUDE}
