"""The one function by which recording, import and denial know a run. On the fast path."""

from __future__ import annotations

from evidence.agents import ROLE_PREFIX, SKILL_PREFIX, WORKFLOW_AGENT, agent_name, built_in_type
from evidence.roles.jobs import (
    CHECK,
    OTHER,
    REVIEW,
    asks_for_work,
    is_surely_a_review,
    is_told_to_work,
    job_of,
    job_of_name,
    may_change_things,
    verifies_a_plan,
)
from evidence.roles.naming import SPEC, role_of, stand_in
from evidence.roles.setting import mapped_role, renamed
from evidence.roles.words import Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

CHECKER = ROLE_PREFIX + "verifier"
PLAN_VERIFIER = ROLE_PREFIX + "plan-verification"


class Assignment:
    """`job` is None where the request tells nothing. Then the answer decides, and `reviewer` holds if it is a review.

    `is_sure` says that the run is that reviewer's beyond doubt, so that it may be denied or rewritten.
    """

    def __init__(self, job: str | None, reviewer: str, workflow: str, is_sure: bool) -> None:
        self.job = job
        self.reviewer = reviewer
        self.workflow = workflow
        self.is_sure = is_sure


def assign(
    subagent_type: str,
    description: str = "",
    prompt: str = "",
    *,
    skill: str = "",
    roles: Mapping[str, str] | None = None,
) -> Assignment:
    """`skill` is the one at work when the run began. A run with a skill and no description of its own is its fork."""
    skill = skill.strip().removeprefix("/")
    is_forked = bool(skill) and (description.strip() in ("", skill) or _is_a_command(description))
    request = Request("" if is_forked else description, prompt)
    generic = built_in_type(subagent_type)
    if not generic:
        return _named_agent(subagent_type.strip(), request, skill)
    if is_forked:
        return _forked_skill(generic, request, skill)
    return _generic_agent(generic, request, skill, roles or {})


def _named_agent(name: str, request: Request, skill: str) -> Assignment:
    by_name = job_of_name(name, request.description)
    asked = job_of(request, is_in_review=by_name == REVIEW)
    if by_name == REVIEW and asked == OTHER and not asks_for_work(request.description):
        job: str | None = REVIEW  # a reviewer that is told to look into something still reviews
    elif by_name == CHECK or (by_name == OTHER and "synthesize" in name.lower()):
        job = by_name
    else:
        job = asked or by_name
    plugin = name.partition(":")[0] if ":" in name else ""
    return Assignment(job, agent_name(name), skill or plugin, is_sure=True)


def _forked_skill(generic: str, request: Request, skill: str) -> Assignment:
    job = job_of_name(skill) or job_of(request, is_in_review=False)
    return Assignment(job, generic if job == OTHER else SKILL_PREFIX + skill, skill, is_sure=job != OTHER)


def _generic_agent(generic: str, request: Request, skill: str, roles: Mapping[str, str]) -> Assignment:
    workflow = skill or ("workflow" if generic == WORKFLOW_AGENT else "")
    is_in_review = skill == "simplify" or job_of_name(skill) == REVIEW
    job = job_of(request, is_in_review=is_in_review)
    if is_told_to_work(request) and job == OTHER:
        return Assignment(job, generic, workflow, is_sure=False)
    if told := mapped_role(request, roles, is_other=job == OTHER) or (job != OTHER and stand_in(request)):
        job = CHECK if job == CHECK else REVIEW
        return Assignment(job, renamed(told, roles), workflow, is_sure=not may_change_things(request))
    if job == CHECK:
        return Assignment(job, renamed(CHECKER, roles), workflow, is_sure=not may_change_things(request))
    if job != REVIEW:
        return Assignment(job, generic, workflow, is_sure=False)

    role = role_of(request)
    if verifies_a_plan(request) and role != SPEC:
        reviewer = PLAN_VERIFIER
    elif role:
        reviewer = ROLE_PREFIX + role
    else:
        reviewer = generic
    return Assignment(job, renamed(reviewer, roles), workflow, is_surely_a_review(request))


def _is_a_command(description: str) -> bool:
    """As in "/code-review high"."""
    return description.startswith("/") and not description.split()[0].endswith(":")
