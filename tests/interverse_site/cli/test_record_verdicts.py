import json
import os
import shutil
import time

import pytest
from django.core.management import CommandError

from canaries.marks import mark_finding
from evidence.models import Finding, Run
from tests.support.paths import shared
from tests.support.sessions import report

RANKS = ("p0", "p1", "p2", "p3")


def test_a_folder_is_recorded_once_and_what_cannot_be_read_is_named(laptop):
    laptop.write("out/fd-safety.md", report(0, 2))
    laptop.write("out/fd-style.md", "Some thoughts, at length.")
    laptop.write("out/summary.md", report(1))
    assert laptop.run("record_verdicts", "out").splitlines() == [
        "Read the results of 2 agents: 2 new results.",
        "Counts are unknown for: fd-style.",
    ]
    assert "summary.md was skipped" in laptop.warnings.getvalue()
    assert laptop.json("record_verdicts", "out")["added"] == 0
    agents = {row["agent"]: row for row in laptop.json("quality")["agents"]}
    assert [agents["fd-safety"][key] for key in ("runs", *RANKS)] == [1, 1, 0, 1, 0]
    assert [agents["fd-style"][key] for key in ("runs", "readable", "score")] == [1, 0, None]


@pytest.mark.parametrize(("folder", "cause"), [("gone", "is not a folder"), ("out", "fd-a.json was skipped")])
def test_a_folder_without_reviews_is_refused_with_the_cause(laptop, folder, cause):
    laptop.write("out/fd-a.json", "{")
    with pytest.raises(CommandError, match=cause):
        laptop.run("record_verdicts", folder)


def test_real_reviews_reach_the_quality_report_with_their_labelled_counts(laptop):
    reviews, wanted = shared("data", "reviews"), {}
    labels = json.loads((reviews / "expected.json").read_text())
    (laptop.project / "reports").mkdir()
    for number, (name, label) in enumerate(labels.items()):
        if name.endswith(".md"):
            shutil.copy(reviews / name, laptop.project / "reports" / f"reviewer-{number}.md")
            wanted[f"reviewer-{number}"] = label
        else:
            (laptop.project / str(number)).mkdir()
            shutil.copy(reviews / name, laptop.project / str(number))
            laptop.run("record_verdicts", number)
            wanted |= label["agents"]
    laptop.run("record_verdicts", "reports")
    read = {row["agent"]: {rank: row[rank] for rank in RANKS} for row in laptop.json("quality")["agents"]}
    assert {agent: read[agent] for agent in wanted} == wanted


def listing(*titles):
    return "## Findings\n" + "".join(f"- P1 | {title} | shop/{title.split()[-1]}.py:3\n" for title in titles)


@pytest.mark.parametrize("session", [(), ("--session", "by-hand")])
def test_a_reworded_report_updates_its_run_and_another_review_does_not(laptop, session):
    def record(days_later, *titles):
        laptop.write("out/fd-safety.md", listing(*titles))
        os.utime(laptop.project / "out/fd-safety.md", (time.time() + days_later * 86400,) * 2)
        return laptop.json("record_verdicts", "out", *session)["added"]

    assert record(0, "SQL injection in the search of orders", "A file handle leaks in export") == 1
    first, second = Finding.objects.order_by("id")
    mark_finding(second, "agent_wrong", "Ada")
    assert record(2, "The search allows SQL injection into orders", "Leaking file handle during export") == 0
    assert list(Finding.objects.order_by("id").values_list("pk", "mark")) == [
        (first.pk, ""),
        (second.pk, "agent_wrong"),
    ]
    assert Finding.objects.get(pk=second.pk).title.startswith("Leaking") and Run.objects.count() == 1
    assert record(3, "Passwords are logged at login") == 1
    assert Finding.objects.count() == 3
