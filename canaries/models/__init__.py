from canaries.models.canary import Canary, CanaryQuerySet, CanarySample, rules_from
from canaries.models.checkout import CHECKOUT_MEMORY, Checkout, CheckoutQuerySet
from canaries.models.notification import Notification
from canaries.models.override import LIVE, BlacklistEntry, Decision, Modification, ModificationQuerySet, Period
from canaries.models.proposal import Proposal, ProposalQuerySet

__all__ = [
    "CHECKOUT_MEMORY",
    "LIVE",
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
    "rules_from",
]
