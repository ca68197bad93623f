"""Refusals that a page or a command can do more with than show."""

from signals.base.refusal import Refusal


class NeedsConfirmation(Refusal):
    """It can be done once a person has read the message. Whoever asked knows how that person says yes."""

    def __init__(self, message: str, deed: str = "do it") -> None:
        super().__init__(message)
        self.deed = deed


class NewerOverride(Refusal):
    """The request names an override that has ended, while a newer one of the same agent stands."""

    def __init__(self, message: str, override_id: int) -> None:
        super().__init__(message)
        self.override_id = override_id
