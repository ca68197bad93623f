import pytest

from evidence.models import AgentDay, Evidence, Finding
from interverse_site.console import review
from tests.support.console import visit
from tests.support.history import UNREAD, History
from tests.support.sandbox import make_repository


def open_review(client, history, runs, **query):
    return visit(client, "review", history.project.pk, history.session(runs), **query)


@pytest.mark.parametrize(
    ("button", "reason"),
    [("Wrong", "agent_wrong"), ("Deprioritized", "deprioritized"), ("Already fixed", "already_fixed")],
)
def test_one_click_records_a_correction_and_who_made_it(history, reviewer, button, reason):
    page = open_review(reviewer, history, {"fd-a": [1]}).press(button)
    correction, finding = Evidence.objects.get(event="override"), Finding.objects.get()
    assert (correction.override_reason, correction.context["by"], finding.mark) == (reason, "rita", reason)
    assert f"Marked {button.lower()} by rita" in page.text and page.buttons == {"Undo"}
    assert page.response.redirect_chain[0][0].endswith(f"#finding-{finding.pk}")


def test_undo_gives_the_agent_its_score_back_and_leaves_a_trace(history, reviewer):
    page = open_review(reviewer, history, {"fd-a": [1]})
    worth = AgentDay.objects.get().worth
    marked = page.press("Wrong")
    assert AgentDay.objects.get().worth == 0 < worth
    page = marked.press("Undo")
    assert (AgentDay.objects.get().worth, AgentDay.objects.get().overrides) == (worth, 0)
    assert "Undone by rita" in page.text and "Wrong" in page.buttons
    assert marked.press("Undo").response.status_code == 200


def test_a_finding_that_is_marked_twice_has_one_correction(history, reviewer):
    page = open_review(reviewer, history, {"fd-a": [1]})
    for button in ("Wrong", "Wrong", "Already fixed"):
        page.press(button)
    assert Evidence.objects.get(event="override").override_reason == "already_fixed"


def test_an_unknown_reason_is_refused(history, reviewer):
    page = open_review(reviewer, history, {"fd-a": [1]}).press("Wrong", reason="ugly")
    assert "reason must be one of" in page.text and not Finding.objects.get().mark


def test_the_most_severe_come_first_and_a_click_returns_to_its_own_page(history, reviewer):
    page = open_review(reviewer, history, {"fd-a": [None, *[2] * review.FINDINGS_A_PAGE], "fd-b": [0]})
    assert page.context["findings"][0][0].severity == 0
    page = page.follow("Next").press("Wrong")
    assert [(finding.rank, finding.mark) for finding, *_ in page.context["findings"]] == [
        ("P2", "agent_wrong"),
        ("unranked", ""),
    ]


def test_a_session_shows_only_its_own_projects_findings(history, reviewer, tmp_path):
    history.session({"fd-a": [1]}, name="same")
    History(make_repository(tmp_path / "blog"), history.clock).session({"fd-b": [1]}, name="same")
    page = visit(reviewer, "review", history.project.pk, "same")
    assert "fd-a" in page.text and "fd-b" not in page.text


def test_a_report_that_could_not_be_read_is_not_shown_as_clean(history, reviewer):
    page = open_review(reviewer, history, {"fd-a": UNREAD})
    assert "Not known" in page.text and "No findings" not in page.text
    assert "No report read" in visit(reviewer, "reviews").text


def test_a_very_long_session_says_that_it_is_cut(history, reviewer, monkeypatch):
    monkeypatch.setattr(review, "LATEST_ROWS", 2)
    page = open_review(reviewer, history, {"fd-a": [1], "fd-b": [1]})
    assert "Its latest 2 events are shown" in page.text and len(page.context["findings"]) == 1


def test_recent_reviews_are_reached_from_the_navigation_newest_first(history, reviewer):
    sessions = [history.session({"fd-a": [1, 3]}) for _ in range(3)]
    page = visit(reviewer, "dashboard").follow("Reviews")
    assert [each["use"].session_id for each in page.context["reviews"]] == sessions[::-1]
    assert "1 P1 1 P3" in page.text
