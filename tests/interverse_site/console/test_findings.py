"""A finding can be judged from its page."""

from datetime import UTC, datetime

import pytest

from evidence.models import Evidence, Finding
from interverse_site.templatetags.console import with_code
from tests.support.console import Page, finding, member, store_review, visit

INJECTION = finding(
    "SQL injection in `search()` through the sort parameter",
    0,
    label="S1",
    file="shop/search.py",
    line=40,
    detail="The sort key is put into the statement unescaped.",
)
REWORDED = INJECTION | {"title": "The sort parameter of `search()` allows SQL injection", "severity": 1, "label": ""}
NIT = finding("A typo in a log message", 3, file="shop/log.py", line=7)


def titles(page):
    return [each.title for each in page.context["findings"].rows]


def test_a_finding_shows_its_detail_label_place_fate_and_the_evidence(history, reviewer):
    edit = {"by": "edit", "file": "shop/sort.py", "at": datetime(2026, 2, 3, 4, 5, tzinfo=UTC).timestamp()}
    review = store_review(history, {"fd-a": [INJECTION]}, fates={INJECTION["title"]: ("fixed", "edit", edit)})
    text = visit(reviewer, "review", review.pk).text
    for part in (INJECTION["detail"], "labelled “S1”", "shop/search.py:40", "Fixed An edit of shop/sort.py, 3 Feb"):
        assert part in text


def test_a_quote_says_who_said_it_and_a_bots_finding_links_to_its_comment(history, reviewer):
    url, said = "https://example.invalid/pull/1#discussion_r2", {"by": "person", "quote": "We <b>never</b> sort there"}
    reports = {"bot:cursor": [INJECTION | {"url": url}]}
    review = store_review(history, reports, source="pr", fates={INJECTION["title"]: ("dismissed", "tool", said)})
    page = visit(reviewer, "review", review.pk)
    assert "Dismissed We <b>never</b> sort there Said by a person." in page.text and page.links["Its comment"] == url


def test_an_unread_review_says_so_and_a_guessed_fate_is_called_one(history, reviewer):
    review = store_review(history, {"fd-a": [INJECTION, NIT]}, fates={NIT["title"]: ("fixed", "words")})
    text = visit(reviewer, "review", review.pk).text
    assert "No model has read this review" in text and "would do so for about $0." in text
    assert "Fixedat least 1" in text and "Fixed Guessed by an earlier version" in text
    assert "Unread" in (listed := visit(reviewer, "reviews").text) and "at least 1 fixed" in listed


@pytest.mark.parametrize(
    ("button", "fate"), [("Fixed", "fixed"), ("Not fixed", "left"), ("Not a finding", "dismissed")]
)
def test_a_fate_can_be_put_right_without_correcting_the_reviewer(history, reviewer, button, fate):
    page = visit(reviewer, "review", store_review(history, {"fd-a": [NIT]}).pk).press(button)
    assert Finding.objects.get().fate == fate and not Evidence.objects.filter(event="override").exists()
    assert f"Marked {button.lower()} by rita" in page.text and f"fd-a marked {button.lower()} by rita" in page.text
    assert button in page.press("Undo").buttons and Finding.objects.get().fate == "open"


def test_findings_that_were_taken_for_one_fault_can_be_set_apart_and_put_back(history, reviewer):
    assert "Not the same fault" not in visit(reviewer, "review", store_review(history, {"fd-a": [NIT]}).pk).buttons
    page = visit(reviewer, "review", store_review(history, {"fd-a": [INJECTION], "fd-b": [REWORDED]}).pk)
    page = page.press("Not the same fault")
    assert len(page.context["faults"]) == 2 and "marked not the same fault by rita" in page.text
    assert len(page.press("Undo setting apart").context["faults"]) == 1


def test_a_mark_that_takes_a_finding_out_of_a_list_is_confirmed_with_its_undo(history, reviewer):
    review = store_review(history, {"fd-a": [INJECTION]})
    for place in (["findings"], ["review", review.pk], ["agent", history.project.pk, "fd-a"]):
        page = visit(reviewer, *place, fate="open").press("Fixed")
        assert "no longer in the list below" in page.text and INJECTION["title"].replace("`", "") in page.text
        page = page.press("Undo")
        assert "no longer in the list" not in page.text and "Fixed" in page.buttons


def test_the_findings_page_opens_on_what_is_serious_and_unresolved_and_can_be_narrowed(history, reviewer):
    lock = finding("A lock is missing", file="shop/stock.py")
    store_review(history, {"fd-a": [INJECTION, NIT]}, fates={INJECTION["title"]: ("fixed", "tool")})
    store_review(history, {"bot:cursor": [lock]}, source="pr")
    page = visit(reviewer, "findings")
    assert titles(page) == [lock["title"]] and titles(page.follow("Fixed")) == [INJECTION["title"]]
    assert len(titles(page.follow("Any severity").follow("Any fate"))) == 3 and not titles(page.follow("Local"))
    narrowed = [
        {"agent": "FD-A", "q": "typo"},
        {"q": "UNESCAPED sort"},
        {"q": "stock.py"},
        {"source": "pr"},
        {"q": "%\0"},
    ]
    found = [titles(visit(reviewer, "findings", severity="", fate="", **query)) for query in narrowed]
    assert found == [[NIT["title"]], [INJECTION["title"]], [lock["title"]], [lock["title"]], []]


def test_a_search_or_a_count_that_stops_short_says_so(history, reviewer, monkeypatch):
    for name in ("MOST_SEARCHED", "MOST_COUNTED"):
        monkeypatch.setattr(f"interverse_site.console.findings.{name}", 1)
    for _ in range(3):
        store_review(history, {"fd-a": [INJECTION]})
    page = visit(reviewer, "findings", q="injection")
    assert len(titles(page)) == 2 and "were searched" in page.text and "Findings over 1" in page.text


def test_the_findings_of_one_fault_stand_together(history, reviewer):
    other = finding("The cart total ignores vouchers", 0, file="shop/cart.py", line=3)
    page = visit(reviewer, "review", store_review(history, {"fd-a": [INJECTION, other], "fd-b": [NIT, REWORDED]}).pk)
    shown = [[each.title for each in fault] for fault in page.context["faults"]]
    assert shown == [[INJECTION["title"], REWORDED["title"]], [other["title"]], [NIT["title"]]]
    assert "Findings 4 covering 3 faults" in page.text and "One fault, in 2 findings" in page.text


@pytest.mark.parametrize(
    ("title", "html"),
    [
        ("<b> is not closed", "&lt;b&gt; is not closed"),
        ("**kwargs and **options are dropped", "**kwargs and **options are dropped"),
        ("`a<b` fails in `f(**kwargs)`", "<code>a&lt;b</code> fails in <code>f(**kwargs)</code>"),
        ("A stray ` in the query", "A stray ` in the query"),
        ("Use `` `x` `` here", "Use <code>`x`</code> here"),
        ("`` and ```", "`` and ```"),
    ],
)
def test_a_title_is_text_and_only_its_code_is_code(title, html):
    assert with_code(title) == html


def test_useful_is_a_mark_and_no_correction(history, reviewer):
    page = visit(reviewer, "review", store_review(history, {"fd-a": [NIT]}).pk).press("Useful")
    assert Finding.objects.get().is_useful and not Evidence.objects.filter(event="override").exists()
    assert "Marked useful by rita" in page.text and "A finding of fd-a marked useful by rita" in page.text
    assert "Useful" in page.press("Undo").buttons and not Finding.objects.get().is_useful


@pytest.mark.parametrize("stale_button", ["Useful", "Undo"])
def test_an_old_page_does_not_replace_a_colleagues_mark(history, reviewer, stale_button):
    review = store_review(history, {"fd-a": [NIT]})
    old = visit(reviewer, "review", review.pk)
    if stale_button == "Undo":
        old = old.press("Deprioritized")
        old.press("Undo")
    visit(member("ravi", "reviewer"), "review", review.pk).press("Wrong")
    assert "ravi marked this finding wrong after the page was shown" in old.press(stale_button).text
    assert Finding.objects.get().standing_mark == "agent_wrong"


def test_a_correction_without_a_finding_can_be_undone(history, reviewer):
    session = history.session({"fd-a": []}, [("fd-a", "agent_wrong")])
    page = visit(reviewer, "review", history.project.pk, session).press("Undo")
    assert "Undone by rita" in page.text and not page.buttons and not Evidence.objects.filter(event="override").exists()


def test_each_filters_total_agrees_with_the_report(history, reviewer):
    fates = {INJECTION["title"]: ("fixed", "words"), NIT["title"]: ("left", "")}
    with history.at_once():
        for number in range(6):
            store_review(
                history, {"fd-a": [INJECTION, NIT, finding("Unclear", None)]}, fates=fates if number % 2 else {}
            )
    page = visit(reviewer, "agent", history.project.pk, "fd-a")
    report = page.context["quality"]
    assert (report["findings"], report["fixed"], report["open"]) == (18, 3, 12)
    for label in ("P0", "P1", "P3", "Unranked", "Fixed", "Dismissed", "Left", "Open"):
        assert page.follow(label).context["finding_count"] == report[label.lower()]
    assert titles(page.follow("P0").follow("Fixed")) == [INJECTION["title"]] * 3
    assert "None with that severity and fate" in page.follow("P3").follow("Fixed").text


def test_a_mark_returns_to_the_filtered_page_and_never_to_another_site(history, reviewer):
    store_review(history, {"fd-a": [INJECTION, NIT]})
    page = visit(reviewer, "agent", history.project.pk, "fd-a").follow("P3")
    assert titles(page.press("Useful")) == [NIT["title"]]
    assert page.press("Useful", next="//elsewhere.invalid/").response.redirect_chain[0][0].startswith("/reviews/")


def test_a_findings_address_leads_to_its_page_of_its_review(history, reviewer, monkeypatch):
    monkeypatch.setattr("interverse_site.console.review.FINDINGS_A_PAGE", 1)
    store_review(history, {"fd-a": [INJECTION, NIT]})
    nit = Finding.objects.get(severity=3)
    page = Page(reviewer, reviewer.get(f"/findings/{nit.pk}/", follow=True))
    assert page.context["faults"] == [[nit]] and page.response.redirect_chain[0][0].endswith(f"#finding-{nit.pk}")


def test_the_preview_links_to_exactly_the_findings_that_would_be_lost(history, reviewer):
    lone, left = finding("The cart total ignores vouchers", 2), finding("Refunds are rounded twice", 0)
    fates = {lone["title"]: ("fixed", "edit"), INJECTION["title"]: ("fixed", "edit"), left["title"]: ("left", "")}
    store_review(history, {"fd-a": [INJECTION, lone, left, NIT], "fd-b": [REWORDED]}, fates=fates)
    page = visit(reviewer, "agent", history.project.pk, "fd-a", days=7, severity=3)
    assert "Lost 1 finding" in page.text and "Saved $1.50" in page.text
    assert titles(page.follow("See it")) == [lone["title"]]
