from evidence.models.log import Event, Evidence, Reason, Session, Source
from evidence.models.project import ModelRate, Project, ProjectAlias, ProjectQuerySet
from evidence.models.review import Fate, Finding, FindingQuerySet, Job, Review, Run
from evidence.models.totals import (
    DAY_COUNTS,
    SPEND_COUNTS,
    TOTALS_TABLES,
    AgentDay,
    AgentMonth,
    SpendDay,
    SpendMonth,
    Use,
)

__all__ = [
    "DAY_COUNTS",
    "SPEND_COUNTS",
    "TOTALS_TABLES",
    "AgentDay",
    "AgentMonth",
    "Event",
    "Evidence",
    "Fate",
    "Finding",
    "FindingQuerySet",
    "Job",
    "ModelRate",
    "Project",
    "ProjectAlias",
    "ProjectQuerySet",
    "Reason",
    "Review",
    "Run",
    "Session",
    "Source",
    "SpendDay",
    "SpendMonth",
    "Use",
]
