"""Decides a stored run's reviewer and job, from what its accounts said and what the project calls its roles."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from evidence.agents import ROLE_PREFIX, agent_key, agent_name, built_in_type
from evidence.models import Evidence, Project, Run
from evidence.roles import OTHER, REVIEW, assign, renamed, with_renames
from evidence.wire.records import FINAL_MESSAGE

_Request = tuple[str, str | None, str]  # a reviewer, a job if the request tells it, and a workflow


class Role(NamedTuple):
    reviewer: str
    job: str
    workflow: str


class Naming:
    def __init__(self, roles: Mapping[str, str] | None = None) -> None:
        self.roles = dict(roles or {})

    @classmethod
    def of(cls, project: Project) -> Naming:
        return cls(with_renames(project.confidence.reviewer_roles, project.role_names))

    def renamed(self, reviewer: str) -> str:
        return renamed(reviewer, self.roles) if self.roles else reviewer

    def role_of(self, run: Run) -> Role:
        told = run.dispatch.context if run.dispatch else {}
        given = run.first_row.source
        reviewer, job, workflow = self._as_told(given, told) if "standing" in told else self._assigned(run, given, told)
        if job is None:
            # A release's reader left no verdict where it could not read one, so its silence tells nothing.
            may_be_unread = "standing" not in told and not built_in_type(given)
            job = REVIEW if standing_verdict(run) or may_be_unread else OTHER
            reviewer = reviewer if job == REVIEW else agent_name(told.get("subagent_type") or reviewer)
        if run.verdict and job == REVIEW and _tells_more(run.verdict.source, reviewer):
            reviewer = run.verdict.source
        return Role(self.renamed(reviewer), job, workflow)

    def _as_told(self, given: str, told: Mapping[str, Any]) -> _Request:
        """The laptop saw the prompt, but its checkout may lack a phrase that the project has since named."""
        kind, workflow = told.get("subagent_type") or given, told.get("workflow", "")
        if self.roles and built_in_type(kind):
            description = told.get("description") or ""
            ours, unaided = assign(kind, description, roles=self.roles), assign(kind, description)
            if ours.job != OTHER and ours.reviewer != self.renamed(unaided.reviewer):
                return ours.reviewer, ours.job, workflow
        return given, told.get("job"), workflow

    def _assigned(self, run: Run, given: str, told: Mapping[str, Any]) -> _Request:
        """The release recorded a type and a description, and no job."""
        ours = assign(given, told.get("description") or "", skill=told.get("workflow", ""), roles=self.roles)
        has_report_file = run.verdict is not None and run.verdict.context.get("basis", FINAL_MESSAGE) != FINAL_MESSAGE
        return ours.reviewer, REVIEW if has_report_file else ours.job, ours.workflow


def standing_verdict(run: Run) -> Evidence | None:
    """None also where a newer reader has read the run to its end, and found no report in what an older took for one."""
    if run.dispatch and run.verdict and run.verdict.context.get("basis") == FINAL_MESSAGE:
        told = run.dispatch.context
        if "ended_at" in told and told.get("reader", 0) > run.verdict.context.get("reader", 0):
            return None
    return run.verdict


def _tells_more(reported_as: str, reviewer: str) -> bool:
    """A generic subagent that stands in for an agent names its report for that agent."""
    if reported_as == reviewer:
        return False
    if built_in_type(reviewer):
        return not built_in_type(reported_as)
    return reviewer.startswith(ROLE_PREFIX) and agent_key(reported_as).startswith("fd-")
