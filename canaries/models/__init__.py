from canaries.models.canary import OBSERVED, Canary, CanarySample, Notification, VersionCheck
from canaries.models.override import PROPOSAL_DAYS, BlacklistEntry, Checkout, Decision, Modification, Proposal

__all__ = [
    "OBSERVED",
    "PROPOSAL_DAYS",
    "BlacklistEntry",
    "Canary",
    "CanarySample",
    "Checkout",
    "Decision",
    "Modification",
    "Notification",
    "Proposal",
    "VersionCheck",
]
