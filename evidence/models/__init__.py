from evidence.models.log import Event, Evidence, Reason, Session, Source
from evidence.models.project import ModelRate, Project, ProjectAlias, ProjectQuerySet
from evidence.models.review import Fate, Finding, Job, Review, Run
from evidence.models.totals import DAY_COUNTS, AgentDay, Use

__all__ = [
    "DAY_COUNTS",
    "AgentDay",
    "Event",
    "Evidence",
    "Fate",
    "Finding",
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
    "Use",
]
