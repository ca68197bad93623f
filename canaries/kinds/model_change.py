"""The agent runs on another model. On the fast path."""

from __future__ import annotations

from canaries.kinds.kind import BadChange, Kind
from signals.base.fastjson import as_text
from signals.base.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from canaries.kinds.kind import Change

# All that the client's Agent tool takes. Anything else, a full id included, fails the dispatch.
MODELS = ("haiku", "sonnet", "opus", "fable")


class ModelChange(Kind):
    name = "model"
    command = "model"
    noun = "model change"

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
            raise BadChange(f"No model is named. {choices}")
        if model not in MODELS:
            raise BadChange(f'Claude Code would fail every dispatch with the model "{model}". {choices}')
        return {"model": model}

    def rewrite(self, dispatch: Mapping[str, object], change: Change) -> dict[str, object]:
        return {**dispatch, "model": change["model"]}
