from canaries.reporting.overrides import Drift, overrides_report, routing_drift
from canaries.reporting.quality import LISTED_FINDINGS, quality_report
from canaries.reporting.status import claim_unreported, evaluation_rows, status_report

__all__ = [
    "LISTED_FINDINGS",
    "Drift",
    "claim_unreported",
    "evaluation_rows",
    "overrides_report",
    "quality_report",
    "routing_drift",
    "status_report",
]
