import pytest

from canaries.marks import mark_finding
from canaries.models import Canary
from canaries.upkeep import rebuilding
from canaries.upkeep.rebuilding import rebuild_project
from evidence.ingest.batch import SESSION_TABLES
from evidence.models import AgentDay, Finding, Run, SpendDay, Use
from evidence.models.totals import TOTALS_TABLES
from evidence.project_files import CONFIDENCE_FILE
from evidence.quality import agent_quality
from tests.support.plugins import write_json

DAY = 86400


def everything():
    rows = [list(model.objects.order_by("id").values()) for model in SESSION_TABLES]
    for model in TOTALS_TABLES:
        rows.append(sorted(repr(row[1:]) for row in model.objects.values_list()))
    return rows


def reviewers(history):
    return {quality.name: quality.totals["runs"] for quality in agent_quality([history.project])}


@pytest.fixture
def busy(history):
    team = {"fd-a": [0, 2], "fd-b": [], "Explore": None}
    with history.at_once():
        for _ in range(4):
            history.session(team, [("fd-b", "agent_wrong")], fates={"fd-a": ["fixed"]})
            history.clock.shift(20 * DAY)
    mark_finding(Finding.objects.latest("id"), "useful", "Ada")
    return history


def test_unchanged_data_gives_the_same_rows_also_in_steps(busy, monkeypatch):
    before = everything()
    assert rebuild_project(busy.project) == (4, None) and everything() == before
    monkeypatch.setattr(rebuilding, "SESSIONS_PER_TRANSACTION", 3)
    first = rebuild_project(busy.project, seconds=0)
    assert (first.sessions, rebuild_project(busy.project, after=first.next, seconds=0)) == (3, (1, None))
    assert everything() == before


def test_damaged_figures_are_mended(busy):
    before = everything()
    AgentDay.objects.filter(agent="fd-a").update(findings=99)
    AgentDay.objects.create(project=busy.project, agent="ghost", name="ghost", day="2020-01-01", runs=1)
    SpendDay.objects.all().delete()
    Use.objects.update(tallies={}, parts={})
    Run.objects.update(tokens=1, job="other")
    Finding.objects.update(fate="left", convergence=7, is_useful=False)
    rebuild_project(busy.project)
    assert everything() == before


def test_a_closed_canary_keeps_its_outcome(busy):
    busy.exclude("fd-b")
    busy.clock.shift(100 * DAY)
    busy.session({"fd-a": [1]})
    before = list(Canary.objects.values())
    rebuild_project(busy.project)
    assert list(Canary.objects.values()) == before and before[0]["status"] != "active"


@pytest.mark.parametrize("told", [{}, {"reader": 1, "job": "review"}])
def test_stored_runs_follow_the_projects_phrases(history, told):
    history.session({"general-purpose": [1]}, [("general-purpose", "agent_wrong")], description="Fjord pass", **told)
    finding = Finding.objects.get()
    write_json(history.root / CONFIDENCE_FILE, {"reviewer_roles": {"fjord pass": "nordic"}})
    history.look()
    rebuild_project(history.project)
    [quality] = agent_quality([history.project])
    assert (quality.name, quality.totals["overrides"], Finding.objects.get().pk) == ("role:nordic", 1, finding.pk)
