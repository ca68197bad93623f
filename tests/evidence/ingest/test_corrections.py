import csv
import io

import pytest
from django.core.management import CommandError

from evidence.models import Evidence, Finding
from tests.support.sessions import Session, report


def corrections():
    return list(Evidence.objects.filter(event="override").values_list("session_id", "source", "override_reason"))


def quality(laptop):
    return laptop.json("quality", "fd-a")


def test_a_correction_goes_to_the_latest_session_in_which_the_agent_ran(laptop):
    for name, agent in (("first", "fd-a"), ("second", "fd-a"), ("third", "fd-b")):
        Session(laptop, name).play({agent: report(1)})
    laptop.run("correct", "plugin:FD-A", "--reason", "Already-Fixed")
    assert corrections() == [("second", "FD-A", "already_fixed")]
    assert quality(laptop)["agents"][0]["corrections"] == 1


def test_inside_a_session_that_ran_the_agent_it_goes_to_that_one(laptop, monkeypatch):
    for name in ("mine", "later"):
        Session(laptop, name).play({"fd-a": report(1)})
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "mine")
    laptop.run("correct", "fd-a", "--reason", "agent_wrong")
    assert corrections() == [("mine", "fd-a", "agent_wrong")]


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["fd-x"], "has not run"),
        (["fd-a", "--finding", "F9"], "no finding F9"),
        (["fd-a", "--session", "../x"], "session"),
    ],
)
def test_a_correction_of_nothing_is_refused(laptop, arguments, why):
    Session(laptop).play({"fd-a": report(1)})
    with pytest.raises(CommandError, match=why):
        laptop.run("correct", *arguments, "--reason", "agent_wrong")
    assert corrections() == []


def test_a_finding_marked_wrong_lowers_the_score_and_has_one_correction_at_most(laptop):
    Session(laptop).play({"fd-a": report(0, 2)})
    before = quality(laptop)
    serious = next(finding for finding in before["findings"] if finding["severity"] == "P0")
    for name in (serious["id"], serious["label"]):
        laptop.run("correct", "fd-a", "--reason", "agent_wrong", "--finding", name)
    [after] = quality(laptop)["agents"]
    assert after["score"] < before["agents"][0]["score"]
    assert (after["wrong_share"], after["corrections"], after["unique_serious"]) == (0.5, 1, None)  # no peer ran

    laptop.run("correct", "fd-a", "--reason", "deprioritized", "--finding", serious["id"])
    [after] = quality(laptop)["agents"]
    assert (after["wrong_share"], after["corrections"], after["unique_serious"], after["dismissed"]) == (0, 1, None, 1)


def test_an_agents_name_stays_text_in_the_terminal_and_in_csv(laptop):
    Session(laptop).play({"=cmd|[bold]x\x1b[31m": report(1)})
    assert "=cmd|[bold]x " in laptop.run("quality") and "\x1b" not in laptop.run("quality")
    [row] = csv.DictReader(io.StringIO(laptop.run("quality", "--csv")))
    assert (row["agent"], row["p1"], row["tokens_per_serious"]) == ("'=cmd|[bold]x", "1", "1000")


def test_a_number_that_is_one_findings_id_and_anothers_label_is_refused(laptop):
    Session(laptop).play({"fd-a": report(1)})
    [older] = quality(laptop)["findings"]
    Session(laptop).play({"fd-a": report(2)})
    Finding.objects.exclude(pk=older["id"]).update(label=older["id"])
    with pytest.raises(CommandError, match=f"Give '#{older['id']}'"):
        laptop.run("correct", "fd-a", "--reason", "agent_wrong", "--finding", older["id"])
    assert older["title"] in laptop.run("correct", "fd-a", "--reason", "agent_wrong", "--finding", f"#{older['id']}")


def test_a_correction_in_a_session_where_the_agent_did_not_run_is_warned_of(laptop):
    Session(laptop, "s").play({"fd-a": report(1)})
    laptop.run("correct", "fd-aa", "--reason", "agent_wrong", "--session", "s")
    assert "No run of fd-aa" in laptop.warnings.getvalue()
