# ruff: noqa: F401
from evidence.models.log import MARK_EVENTS, MARKED, MARKED_USEFUL, SEPARATED, UNDONE, Event, Evidence, Session, Source
from evidence.models.project import DeletedProject, ModelRate, Project, ProjectAlias
from evidence.models.review import Fate, Finding, FindingQuerySet, Job, Mark, ReadBy, Review, Run
from evidence.models.totals import DAY_COUNTS, SPEND_COUNTS, AgentDay, AgentMonth, SpendDay, SpendMonth, Use
