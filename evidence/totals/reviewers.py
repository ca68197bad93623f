"""Decides a stored run's reviewer and job, from what was told of it and what the project calls its roles."""

from __future__ import annotations

from collections.abc import Mapping

from evidence.agents import ROLE_PREFIX, agent_key, agent_name, built_in_type
from evidence.models import Project, Run
from evidence.roles import OTHER, REVIEW, assign, renamed, with_renames
from evidence.wire.fields import Record
from evidence.wire.records import FILE_BASES


class Naming:
    def __init__(self, roles: Mapping[str, str] | None = None) -> None:
        self.roles = dict(roles or {})

    @classmethod
    def of(cls, project: Project) -> Naming:
        return cls(with_renames(project.confidence.reviewer_roles, project.role_names))

    def renamed(self, reviewer: str) -> str:
        return renamed(reviewer, self.roles) if self.roles else reviewer

    def role_of(self, run: Run, result: Record | None) -> tuple[str, str, str]:
        """Its reviewer before any rename, its job and its workflow. `result` is what stands of its report."""
        given, is_assigned = run.given_name, bool(run.request and run.request["is_assigned"])
        reviewer, job, workflow = self._as_told(run) if is_assigned else self._assigned(run)
        if job is None:
            # 0.1 left no result where it could not read one, so its silence tells nothing.
            may_be_unread = not is_assigned and not built_in_type(given)
            job = REVIEW if result or may_be_unread else OTHER
            reviewer = reviewer if job == REVIEW else agent_name(run.subagent_type or reviewer)
        if result and job == REVIEW and _tells_more(result["agent"], reviewer):
            reviewer = result["agent"]
        if run.reading and run.reading["job"] != job:
            job = run.reading["job"]
            if job == REVIEW:
                reviewer = run.reading["agent"] or reviewer
            elif job == OTHER and reviewer.startswith(ROLE_PREFIX):
                reviewer = agent_name(run.subagent_type or reviewer)
        return reviewer, job, workflow

    def _as_told(self, run: Run) -> tuple[str, str | None, str]:
        """The laptop saw the prompt, but its checkout may lack a phrase that the project has since named."""
        kind, request = run.subagent_type or run.given_name, run.request or {}
        if self.roles and built_in_type(kind):
            ours, unaided = assign(kind, run.description, roles=self.roles), assign(kind, run.description)
            if ours.job != OTHER and ours.reviewer != self.renamed(unaided.reviewer):
                return ours.reviewer, ours.job, request["workflow"]
        return run.given_name, request["job"], request["workflow"]

    def _assigned(self, run: Run) -> tuple[str, str | None, str]:
        """0.1 and the bash plugin recorded a type and a description, and no job."""
        skill = run.request["workflow"] if run.request else ""
        ours, unaided = (assign(run.given_name, run.description, skill=skill, roles=r) for r in (self.roles, {}))
        reviewer = unaided.reviewer if self.renamed(unaided.reviewer) == ours.reviewer else ours.reviewer
        has_report_file = any(basis in run.results for basis in FILE_BASES)
        return reviewer, REVIEW if has_report_file else ours.job, ours.workflow


def _tells_more(reported_as: str, reviewer: str) -> bool:
    """A generic subagent that stands in for an agent names its report for that agent."""
    if built_in_type(reviewer):
        return not built_in_type(reported_as)
    return reviewer.startswith(ROLE_PREFIX) and agent_key(reported_as).startswith("fd-")
