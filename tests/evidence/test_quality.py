import time

import pytest

from evidence.project_files import CONFIDENCE_FILE
from evidence.quality import agent_quality, findings_of, other_runs
from tests.support.history import run_records
from tests.support.months import Reviewer, reviews
from tests.support.plugins import write_json

MILLION = 10**6


def set_prices(history, **dollars):
    prices = {model: {"input": price, "output": price} for model, price in dollars.items()}
    write_json(history.root / CONFIDENCE_FILE, {"model_prices": prices})
    history.look()


def figures(history, *names, **options):
    return [tuple(row.as_json()[name] for name in names) for row in agent_quality([history.project], **options)]


def test_what_gets_fixed_ranks_first_and_one_perfect_run_does_not_lead(history):
    mostly = "left fixed fixed fixed fixed"
    team = {
        "fd-loud": Reviewer([0, 0, 0], "left"),
        "fd-sharp": Reviewer([1], mostly),
        "fd-small": Reviewer([2], mostly),
    }
    reviews(history, 30, team)
    reviews(history, 1, {"fd-lucky": Reviewer([0], "fixed")})
    ranked = figures(history, "agent", "fixed", "left", "fix_rate")
    assert (ranked[0], ranked[-1]) == (("fd-sharp", 24, 6, 0.8), ("fd-loud", 0, 90, 0))


def test_a_program_reads_the_figures_of_a_row_as_attributes(history):
    reviews(history, 4, {"fd-a": Reviewer([1], "fixed")})
    [row] = agent_quality([history.project])
    assert (row.fix_rate, row.wrong_share) == (1, 0)
    assert row.tokens_per_serious == row.as_json()["tokens_per_serious"]


def test_dollars_follow_the_prices_of_the_day_and_unpriced_runs_are_counted(history):
    set_prices(history, house=2)
    history.session({"fd-a": [1, 2]}, fates={"fd-a": "fixed"}, model="house", tokens=MILLION)
    advised = {"house": {"output_tokens": MILLION}, "advisor": {"input_tokens": MILLION}}
    history.session({"fd-a": [1]}, fates={"fd-a": "fixed"}, model="house", usage=advised, tokens=2 * MILLION)
    history.session({"fd-b": [1]}, model="advisor")
    names = ("agent", "cost_usd", "unpriced_runs", "cost_per_useful")
    assert figures(history, *names) == [("fd-a", 2, 1, 1), ("fd-b", None, 1, None)]
    set_prices(history, house=2, advisor=5)
    assert figures(history, *names) == [("fd-a", 9, 0, 3), ("fd-b", pytest.approx(0.005), 0, None)]


def test_a_reviewer_can_be_split_by_model_and_prompt_version_and_narrowed_to_a_source(history):
    for model, version, source in (("big", "v1", "local"), ("big", "v2", "local"), ("small", "v2", "ci")):
        history.session({"fd-a": [1]}, model=model, prompt_version=version, source=source)
    assert sorted(figures(history, "model", "runs", by=["model"])) == [("big", 2), ("small", 1)]
    assert sorted(figures(history, "prompt_version", "runs", by=["prompt_version"])) == [("v1", 1), ("v2", 2)]
    assert [figures(history, "runs", source=source) for source in (None, "local", "ci")] == [[(3,)], [(2,)], [(1,)]]


def test_other_runs_are_one_line_apart_from_reviewers(history):
    set_prices(history, house=3)
    for job in ("review", "check", "other"):
        history.session({"general-purpose": [1]}, job=job, model="house", tokens=MILLION)
    history.session({"Explore": None}, job="other", model="unheard-of", tokens=7)
    assert figures(history, "agent", "runs", "findings", "cost_usd") == [("general-purpose", 1, 1, 3)]
    assert other_runs([history.project]) == {"runs": 3, "tokens": 2 * MILLION + 7, "cost_usd": 6, "unpriced_runs": 1}
    assert list(other_runs([history.project], source="ci").values()) == [0, None, None, 0]


def test_a_period_counts_its_days_once_wherever_the_months_begin(history):
    ages = (0, 1, 15, 31, 32, 61, 62, 100)
    history.store(
        [record for age in ages for record in run_records(f"s{age}", "fd-a", [1], at=time.time() - age * 86400)]
    )
    for days in (1, 2, 31, 32, 33, 62, 63, 101):
        assert figures(history, "runs", days=days) == [(sum(age < days for age in ages),)]


def test_a_periods_findings_are_those_that_it_counts_also_across_midnight(history):
    midnight = time.time() // 86400 * 86400
    history.store(run_records("s", "fd-a", [1], at=midnight - 60) + run_records("s", "fd-a", [1, 2], at=midnight + 60))
    assert figures(history, "findings", days=1) == [(findings_of(history.project, "fd-a", 1).count(),)] == [(2,)]
