import pytest

from evidence.models import Evidence, Finding, Review
from evidence.quality import agent_quality
from interverse_site.console import review
from tests.support.console import finding, store_review, visit
from tests.support.history import UNREAD, History, run_records
from tests.support.sandbox import make_repository


def open_review(client, history, runs, **query):
    return visit(client, "review", history.project.pk, history.session(runs), **query)


@pytest.mark.parametrize(
    ("button", "reason"),
    [("Wrong", "agent_wrong"), ("Deprioritized", "deprioritized"), ("Already fixed", "already_fixed")],
)
def test_one_click_records_a_correction_and_who_made_it(history, reviewer, button, reason):
    page = open_review(reviewer, history, {"fd-a": [1]}).press(button)
    correction, marked = Evidence.objects.get(event="override"), Finding.objects.get()
    assert (correction.override_reason, correction.context["by"], marked.mark) == (reason, "rita", reason)
    assert f"Marked {button.lower()} by rita" in page.text and page.buttons == {"Undo"}
    assert page.response.redirect_chain[0][0].endswith(f"#finding-{marked.pk}")


def test_undo_gives_the_agent_its_score_back_and_leaves_a_trace(history, reviewer):
    page = open_review(reviewer, history, {"fd-a": [1]})
    [before] = agent_quality([history.project])
    marked = page.press("Wrong")
    assert agent_quality([history.project])[0].score < before.score
    page = marked.press("Undo")
    assert agent_quality([history.project]) == [before]
    assert "Undone by rita" in page.text and "Wrong" in page.buttons
    assert marked.press("Undo").response.status_code == 200


def test_a_finding_that_is_marked_twice_has_one_correction(history, reviewer):
    page = open_review(reviewer, history, {"fd-a": [1]})
    assert page.press("Wrong").text == page.press("Wrong").text
    assert Evidence.objects.get(event="override").override_reason == "agent_wrong"


def test_an_unknown_reason_is_refused(history, reviewer):
    page = open_review(reviewer, history, {"fd-a": [1]}).press("Wrong", reason="ugly")
    assert "reason must be one of" in page.text and not Finding.objects.get().mark


def test_the_most_severe_come_first_and_a_click_returns_to_its_own_page(history, reviewer):
    page = open_review(reviewer, history, {"fd-a": [None, *[2] * review.FINDINGS_A_PAGE], "fd-b": [0]})
    assert page.context["faults"][0][0].severity == 0
    page = page.follow("Next").press("Wrong")
    assert [(each.rank, each.mark) for [each] in page.context["faults"]] == [
        ("P2", "agent_wrong"),
        ("unranked", ""),
    ]


def test_a_session_shows_only_its_own_projects_findings(history, reviewer, tmp_path):
    history.session({"fd-a": [1]}, name="same")
    History(make_repository(tmp_path / "blog"), history.clock).session({"fd-b": [1]}, name="same")
    page = visit(reviewer, "review", history.project.pk, "same")
    assert "fd-a" in page.text and "fd-b" not in page.text


def test_a_report_that_could_not_be_read_is_not_shown_as_clean(history, reviewer):
    page = visit(reviewer, "review", store_review(history, {"fd-a": UNREAD}).pk)
    assert "Not known" in page.text and "No findings" not in page.text
    assert "Findings not known" in visit(reviewer, "reviews").text


def test_a_very_long_session_says_that_it_is_cut(history, reviewer, monkeypatch):
    monkeypatch.setattr(review, "LATEST_ROWS", 2)
    page = open_review(reviewer, history, {"fd-a": [1], "fd-b": [1], "fd-c": [1]})
    assert "Its latest 2 runs are shown" in page.text and page.context["finding_count"] == 2


def test_recent_reviews_are_reached_from_the_navigation_newest_first(history, reviewer):
    sessions = [history.session({"fd-a": [1, 3]}) for _ in range(3)]
    page = visit(reviewer, "dashboard").follow("Reviews")
    assert [each.session_id for each, _, _ in page.context["reviews"]] == sessions[::-1]
    assert "1 P1 1 P3" in page.text


def test_a_review_says_what_it_was_of_and_what_it_cost(history, reviewer):
    about = {"description": "Review the refunds", "branch": "refunds", "folder": "/src/shop", "workflow": "simplify"}
    text = visit(reviewer, "review", store_review(history, {"fd-a": [], "fd-b": []}, **about).pk).text
    for part in ("Review the refunds", "branch refunds", "in /src/shop", "Review in simplify", "Cost$3.00", "$1.50"):
        assert part in text
    assert "subscription is not billed this way" in text and "$3.00" in visit(reviewer, "reviews").text


def test_a_run_without_a_price_is_not_shown_as_free(history, reviewer):
    text = visit(reviewer, "review", store_review(history, {"fd-a": []}, model="homemade").pk).text
    assert "1 run of unknown cost" in text and "Cost–" in text


def test_a_run_that_was_cut_short_shows_as_unfinished(history, reviewer):
    cut = store_review(history, {"fd-a": UNREAD}, unfinished=True)
    assert "1 run did not finish, so findings may be missing: fd-a" in visit(reviewer, "review", cut.pk).text
    assert "1 unfinished" in visit(reviewer, "reviews").text and "1 unfinished" in visit(reviewer, "agents").text


def test_each_days_review_of_one_session_has_its_own_page(history, reviewer):
    monday = store_review(history, {"fd-a": [finding("Totals are rounded twice")]}, session="long")
    history.clock.shift(86400)
    tuesday = store_review(history, {"fd-a": [finding("A lock is missing")]}, session="long")
    page = visit(reviewer, "review", tuesday.pk)
    assert monday != tuesday and "A lock is missing" in page.text and "rounded twice" not in page.text
    assert [each for each, _, _ in page.follow("Its whole session").context["reviews"]] == [tuesday, monday]


def test_reviews_are_filtered_by_where_they_ran(history, reviewer):
    local, in_ci = (store_review(history, {"fd-a": []}, source=source) for source in ("local", "ci"))
    page = visit(reviewer, "reviews")
    for label, reviews in (("Local", [local]), ("CI", [in_ci]), ("Anywhere", [in_ci, local])):
        assert [each for each, _, _ in page.follow(label).context["reviews"]] == reviews


def test_a_correction_without_a_finding_is_on_the_page_of_the_review_before_it(history, reviewer):
    for corrections in ([], [("fd-a", "agent_wrong")], []):
        history.session({"fd-a": []}, corrections, name="long")
        history.clock.shift(3 * 3600)
    shown = [visit(reviewer, "review", each.pk).buttons for each in Review.objects.order_by("started_at")]
    assert shown == [set(), {"Undo"}, set()]


def test_a_review_whose_reviewers_had_tasks_of_their_own_is_not_titled_as_the_first_alone(history, reviewer):
    records = []
    for role in ("Reuse", "Quality", "Efficiency"):
        records += run_records("s1", f"fd-{role}", [], description=f"{role} review")
    history.store(records)
    listed = visit(reviewer, "reviews")
    assert "Reuse review and 2 other tasks" in listed.text
    assert "Reuse review and 2 other tasks" in listed.follow("Reuse review").text


def test_an_open_finding_from_ci_says_that_it_will_stay_open(history, reviewer):
    review = store_review(history, {"fd-a": [finding("A lock is missing")]}, source="ci")
    assert "made in CI, so it stays open" in visit(reviewer, "review", review.pk).text
