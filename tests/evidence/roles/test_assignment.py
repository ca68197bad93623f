import random

import pytest

from canaries.kinds import GUIDANCE
from evidence.roles import assign

GENERIC = "general-purpose"


@pytest.mark.parametrize(
    "description, role",
    [
        ("Code reuse review", "reuse"),
        ("Reuse review H2", "reuse"),
        ("Reuse review pass 2", "reuse"),
        ("Reuse review of src/cart.py", "reuse"),
        ("Review code reuse", "reuse"),
        ("Agent 1: Code Reuse Review", "reuse"),
        ("Second-pass reuse review (SHOP-123)", "reuse"),
        ("Parser reuse review", "reuse"),
        ("Reuse reviewer", "reuse"),
        ("Simplify review - reuse", "reuse"),
        ("Review the diff for reuse", "reuse"),
        ("Review reuse opportunities", "reuse"),
        ("Simplify: reuse review", "reuse"),
        ("Review code reuse in the checkout changes", "reuse"),
        ("Code quality review for Task 3", "quality"),
        ("Review code quality Task 3", "quality"),
        ("Review Task 2 code quality", "quality"),
        ("Re-review code quality for Task 2", "quality"),
        ("Spec review task 2", "spec"),
        ("Review spec compliance for Task 4", "spec"),
        ("Task 4 spec compliance review", "spec"),
        ("Spec re-review Task 4 fixes", "spec"),
        ("Spec compliance check: search", "spec"),
        ("Review Task 1 (spec + quality)", "quality-spec"),
        ("Quality and spec review", "quality-spec"),
        ("Security audit", "security"),
        ("Security vulnerability identification", "security"),
        ("Run security review", "security"),
        ("Review PR #12 for security issues", "security"),
        ("Security-focused review of auth", "security"),
        ("Find security vulnerabilities", "security"),
        ("review:bugs", "bugs"),
        ("Shallow bug scan", "bugs"),
        ("Scan for obvious bugs", "bugs"),
        ("CLAUDE.md compliance review", "claude-md"),
        ("Check CLAUDE.md compliance", "claude-md"),
        ("Git history context review", "history"),
        ("Review previous PR comments", "previous-prs"),
        ("Angle B removed behavior", "removed-behavior"),
        ("Review angle B: removed behavior", "removed-behavior"),
        ("Finder: removed behavior", "removed-behavior"),
        ("Test coverage review", "test-coverage"),
        ("Test isolation review", "test-isolation"),
        ("Maintainability review", "maintainability"),
        ("Licensing review", "licensing"),
        ("Reviewer: Database specialist", "database"),
        ("Review the checkout plan", "plan"),
        ("Plan review", "plan"),
        ("Verify Phase 2: retries", "plan-verification"),
        ("Verify spec compliance for Task 2", "spec"),
        ("Review spec document", "spec-document"),
        ("Review spec doc", "spec-document"),
        ("Review design spec", "spec-document"),
        ("Review cache layer efficiency", "efficiency"),
        ("Review CartService code quality", "quality"),
        ("Review the checkout page accessibility", "accessibility"),
        ("Find reuse opportunities", "reuse"),
        ("Code comment guidance review", "comments"),
        ("Blind Hunter review", "blind"),
        ("Blind Hunter adversarial review", "blind"),
        ("Python reviewer: security", "security"),
    ],
)
def test_a_description_alone_gives_the_role_under_any_generic_type(description, role):
    for generic in (GENERIC, "Explore", "fork", ""):
        assigned = assign(generic, description)
        assert (assigned.job, assigned.reviewer) == ("review", f"role:{role}")


@pytest.mark.parametrize(
    "description",
    [
        "Review the change",
        "Review cart.py",
        "Final code review",
        "Review Task 3",
        "Review the security settings page",
        "Review the checkout tests",
    ],
)
def test_the_subject_of_a_review_is_no_role(description):
    assigned = assign(GENERIC, description)
    assert (assigned.job, assigned.reviewer) == ("review", GENERIC)


@pytest.mark.parametrize(
    "prompt, role",
    [
        ("You are a specialist code reviewer.\n\n<persona>\n# Security Reviewer\n", "security"),
        ("You are the REUSE reviewer in a cleanup pass.", "reuse"),
        ("You are a performance-focused code reviewer. Read the diff.", "performance"),
        ("Review the change in /srv/shop for EFFICIENCY issues only.", "efficiency"),
        ("You are reviewing whether an implementation matches its specification.", "spec"),
        ("You are a spec document reviewer. Verify that it is ready for planning.", "spec-document"),
        ("Review this diff for code reuse. Flag duplicates.", "reuse"),
        ("You are Ada, Database Architect. Look the migration over.", "database"),
    ],
)
def test_the_prompt_gives_the_role_where_the_description_does_not(prompt, role):
    assert assign(GENERIC, "Review task 2", prompt).reviewer == f"role:{role}"


@pytest.mark.parametrize(
    "description, prompt",
    [
        ("Implement reuse of the parser", ""),
        ("Implement Task 2: review page", "Add the page. Review your own work before you report."),
        ("Task 5: product review form", "You are implementing Task 5."),
        ("Fix security review findings", ""),
        ("Address review comments", ""),
        ("dev-1: Driver: fix the review page", ""),
        ("Build reuse review page", "The shop needs a page for reviews of reused goods."),
        ("Explore the review system", ""),
        ("Research security audit tools", ""),
        ("Analyze PR review threads", "Parse the JSON and list each thread."),
        ("Summarize PR #12", "Summarize the change for a code review."),
        ("Check PR eligibility for review", ""),
        ("Find CLAUDE.md files", ""),
        ("Review existing auth code", "I need to understand how sessions are kept. Summarize the flow."),
        ("Run the tests", ""),
        ("Audit env var usage", "List each place that reads the environment."),
        ("Plan code review feature", "Design an implementation plan."),
        ("Reuse parser helpers", "Refactor the cart so that it calls the parser's helpers."),
        ("Codebase structure", "Review the repository so that I understand how it is laid out."),
        ("Simplify the parser", "Simplify parse() and commit."),
        ("Performance tuning", "Make the cart faster. Optimize the query."),
        ("Verify the build passes", "Run make and report."),
    ],
)
def test_other_work_keeps_its_type_and_is_never_sure(description, prompt):
    for skill in ("", "code-review"):
        assigned = assign(GENERIC, description, prompt, skill=skill, roles={"reuse": "reuse"})
        assert assigned.job in ("other", None)
        assert (assigned.reviewer, assigned.is_sure) == (GENERIC, False)


@pytest.mark.parametrize(
    "description, prompt",
    [
        ("Security review and fix", ""),
        ("Reuse review", "Review the diff and fix what you find."),
        ("Design review page", ""),
    ],
)
def test_a_request_that_may_be_for_changes_is_not_sure(description, prompt):
    assert not assign(GENERIC, description, prompt).is_sure
    assert not assign(GENERIC, description, prompt, roles={"security": "safety", "reuse": "dry"}).is_sure


@pytest.mark.parametrize(
    "description, prompt",
    [
        ("Verify candidate 1", ""),
        ("Validate finding: SQL injection", ""),
        ("Score issue 3", ""),
        ("Verify: stale cache key", "A code review raised this finding."),
        ("Filter false positives", ""),
        ("Verify the race in checkout", "Answer CONFIRMED, PLAUSIBLE or REFUTED."),
    ],
)
def test_a_request_to_confirm_a_finding_is_a_check(description, prompt):
    assigned = assign(GENERIC, description, prompt)
    assert (assigned.job, assigned.reviewer) == ("check", "role:verifier")


@pytest.mark.parametrize(
    "agent, description, job",
    [
        ("pr-review-toolkit:code-reviewer", "Look at the cart", "review"),
        ("pr-review-toolkit:comment-analyzer", "Analyze comments", "review"),
        ("pr-review-toolkit:silent-failure-hunter", "Find silent failures", "review"),
        ("pr-review-toolkit:code-simplifier", "Simplify the cart", "other"),
        ("compound-engineering:review:kieran-rails", "", "review"),
        ("plan-checker", "Verify phase 3 plans", "review"),
        ("schema-checker", "Validate the model", "review"),
        ("code-reviewer", "Fix the failing test", "other"),
        ("codebase-analyzer", "Review the plan", "review"),
        ("codebase-pattern-finder", "Find retry patterns", "other"),
        ("dev", "Task 2", "other"),
        ("intersynth:synthesize-review", "Review synthesis", "other"),
        ("careful", "a", None),
    ],
)
def test_a_named_agent_is_its_own_reviewer_whatever_its_job(agent, description, job):
    assigned = assign(agent, description)
    assert (assigned.job, assigned.reviewer) == (job, agent)


@pytest.mark.parametrize(
    "description, prompt, job",
    [
        ("Red team the design", "Attack this design and list its weaknesses.", "review"),
        ("Second opinion", "Is this migration safe? Flag any problems.", "review"),
        ("Search for reuse", "Search for helpers that could replace the new code. Flag any duplicates.", "review"),
        ("Second opinion", "Look for the cause. Report the problems and fix them.", None),
        ("The cache", "Trace how it is filled, and report your findings.", None),
        ("Flaky test", "Investigate why it fails. Report any problems.", "other"),
        ("Audit usages of the old client", "Find every usage, with its file and line.", "other"),
        ("Review the pattern catalog", "Read each page and summarize it.", "other"),
        ("Validate vuln 2", "Decide whether it is a false positive.", "check"),
        ("Validate issue: stale closure", "Say with high confidence whether it holds.", "check"),
        ("Audit the colours", "Make an inventory of those that the pages use.", "other"),
        ("Post review comment", "Post this review to the PR.", "other"),
        ("Pre-merge review", "Go through the diff once more.", "review"),
        ("Post-fix review of the parser", "Go through the diff once more.", "review"),
    ],
)
def test_what_the_prompt_wants_back_tells_the_job(description, prompt, job):
    assert assign(GENERIC, description, prompt).job == job


def test_in_a_review_workflow_an_aspect_makes_a_review_of_a_search():
    assigned = assign(GENERIC, "Reuse check", "Search for helpers that could replace the new code.", skill="simplify")
    assert (assigned.job, assigned.reviewer) == ("review", "role:reuse")


def test_a_label_that_names_a_maker_says_that_the_job_is_other_work():
    assert assign(GENERIC, "dev-1: Driver: cart totals").job == "other"
    assert assign(GENERIC, "Builder: security review").job == "review"


def test_a_generic_type_is_spelled_as_the_client_spells_it():
    assert [assign(given).reviewer for given in ("General Purpose", "explore", "")] == [GENERIC, "Explore", GENERIC]


def test_a_generic_agent_stands_in_for_an_fd_agent_that_it_is_told_to_be():
    assert assign(GENERIC, "fd-safety review").reviewer == "fd-safety"
    assert assign(GENERIC, "Review the cart", "You are fd-user-product.").reviewer == "fd-user-product"
    assert assign(GENERIC, "Create the fd-safety agent").reviewer == GENERIC
    assert assign(GENERIC, "Review fd-leak fix").reviewer == GENERIC


def test_a_forked_skill_reviews_under_its_own_name_and_the_agents_that_it_calls_under_theirs():
    for description in ("", "/code-review", "/code-review high"):
        assigned = assign(GENERIC, description, skill="code-review")
        assert (assigned.job, assigned.reviewer, assigned.workflow) == ("review", "skill:code-review", "code-review")
    assert assign(GENERIC, "Reuse review", skill="code-review").reviewer == "role:reuse"
    assert assign("perf-reviewer", skill="perf-check").reviewer == "perf-reviewer"
    assert assign(GENERIC, skill="deploy").reviewer == GENERIC


def test_the_projects_phrases_come_first_and_the_longest_wins():
    roles = {"Second opinion": "fresh eyes", "reuse": "role:dry", "reuse of tests": "fixtures", "bad": 7, "worse": "!"}
    assert assign(GENERIC, "Second opinion on the cart", roles=roles).reviewer == "role:fresh-eyes"
    assert assign(GENERIC, "Code reuse review", roles=roles).reviewer == "role:dry"
    assert assign(GENERIC, "Review reuse of tests", roles=roles).reviewer == "role:fixtures"
    assert assign(GENERIC, "Bad and worse", roles=roles).reviewer == GENERIC
    assert assign("code-reviewer", "Code reuse review", roles=roles).reviewer == "code-reviewer"


@pytest.mark.parametrize(
    "change", [{"text": "Implement nothing. No false positive, please."}, {"findings_index": True}]
)
@pytest.mark.parametrize("description", ["Review the auth code", "Check the cart", "Verify it"])
def test_added_guidance_changes_nothing(change, description):
    dispatch = {"prompt": "Explain what is confirmed"}
    guided = GUIDANCE.rewrite(dispatch, change)
    assert vars(assign(GENERIC, description, guided["prompt"])) == vars(
        assign(GENERIC, description, dispatch["prompt"])
    )


def test_any_text_gives_a_usable_name():
    pieces = ["review", "reviewer", "angle", "verify", "and", "for", "fd-", "security", "you", "are", "in", "审查"]
    pieces += list(":()+/.-\n\x00é1',x")
    chance = random.Random(1)
    for _ in range(1000):
        description, prompt = (" ".join(chance.choices(pieces, k=chance.randrange(8))) for _ in range(2))
        assigned = assign(GENERIC, description + "z" * chance.choice([0, 0, 400]), prompt)
        assert assigned.reviewer.isprintable() and len(assigned.reviewer) <= 200
        assert not assigned.reviewer.endswith(":") and " " not in assigned.reviewer
