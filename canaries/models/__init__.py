from canaries.models.canary import OBSERVED, Canary, CanarySample, Notification, VersionCheck
from canaries.models.override import PROPOSAL_DAYS, BlacklistEntry, Checkout, Decision, Modification, Proposal
