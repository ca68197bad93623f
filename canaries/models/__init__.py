from canaries.models.canary import OBSERVED, Canary, CanaryQuerySet, CanarySample, VersionCheck, rules_from
from canaries.models.checkout import CHECKOUT_MEMORY, Checkout, CheckoutQuerySet
from canaries.models.notification import Notification
from canaries.models.override import LIVE, BlacklistEntry, Decision, Modification, ModificationQuerySet, Period
from canaries.models.proposal import Proposal, ProposalQuerySet

__all__ = [
    "CHECKOUT_MEMORY",
    "LIVE",
    "OBSERVED",
    "BlacklistEntry",
    "Canary",
    "CanaryQuerySet",
    "CanarySample",
    "Checkout",
    "CheckoutQuerySet",
    "Decision",
    "Modification",
    "ModificationQuerySet",
    "Notification",
    "Period",
    "Proposal",
    "ProposalQuerySet",
    "VersionCheck",
    "rules_from",
]
