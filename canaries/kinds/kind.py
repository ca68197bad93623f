"""What every kind of override provides. On the fast path."""

from __future__ import annotations

from signals.base.refusal import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    Change = Mapping[str, object]


class BadChange(Refusal):
    """A change that the client would not accept, or that says nothing."""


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
        """The change as it is stored, from a request or an entry. Raises BadChange."""
        return {}

    def rewrite(self, dispatch: Mapping[str, object], change: Change) -> dict[str, object]:
        """The whole input of the Agent call, with the change made."""
        return dict(dispatch)

    def words(self, agent: str, change: Change) -> Words:
        return Words(self, agent, change)


class Words:
    """A kind's phrases for one override, without full stops."""

    def __init__(self, kind: Kind, agent: str, change: Change) -> None:
        values = {**change, "agent": agent}
        self.noun = kind.noun
        self.title = f"{kind.noun} of {agent}"
        self.badge = kind.badge.format_map(values)
        self.order = kind.order.format_map(values)
        self.done = kind.done.format_map(values)
        self.state = kind.state.format_map(values)
        self.undo_order = kind.undo_order.format_map(values)
        self.undone = kind.undone.format_map(values)
        self.kept = kind.kept.format_map(values)
