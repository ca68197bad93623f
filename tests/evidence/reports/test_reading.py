import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.findings import MAX_FINDINGS, MAX_REPORT_BYTES
from evidence.reports import Finding, Report, read_final_message, read_report
from evidence.reports.reading import MAX_LINES
from tests.evidence.reports.counting import counts
from tests.support.paths import shared


def examples(file):
    """Each example's text and what it should give, by name."""
    parts = re.split(r"^===== (.*) -> ?(.*)\n", Path(__file__).with_name(file).read_text(), flags=re.M)
    return dict(zip(parts[1::3], parts[3::3], strict=True)), dict(zip(parts[1::3], parts[2::3], strict=True))


# Layouts show by themselves that they are reviews. Answers are read as reviews only because one was asked for.
LAYOUTS, EXPECTED = examples("layouts.txt")
ANSWERS, EXPECTED_OF_ANSWERS = examples("answers.txt")
TEXTS = LAYOUTS | ANSWERS
REVIEWS = [name for name, expected in EXPECTED.items() if expected != "no verdict"]


@pytest.mark.parametrize("name", ANSWERS)
def test_an_answer_to_a_request_for_a_review_gives_its_counts(name):
    expected = EXPECTED_OF_ANSWERS[name]
    assert counts(read_report(ANSWERS[name])) == (None if expected == "unknown" else expected)


@pytest.mark.parametrize("name", REVIEWS)
def test_a_layout_gives_its_counts(name):
    report = read_report(TEXTS[name])
    assert counts(report) == (None if EXPECTED[name] == "unknown" else EXPECTED[name])
    assert read_final_message(TEXTS[name]) == report
    assert read_report("\ufeff" + TEXTS[name].replace("\n", " \r\n")) == report
    assert read_report(TEXTS[name].replace(" ", "\xa0")) == report


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - REVIEWS))
def test_other_work_gives_no_verdict(name):
    assert read_final_message(TEXTS[name]) is None


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("index of pipe bullets", Finding(0, "Jobs are lost on restart", "P0-1")),
        ("index of bracketed codes", Finding(0, "id is joined into a path", "", "store.py", 22)),
        ("index of emoji", Finding(0, "Open to the network", "S1", "api.ts", 3)),
        ("index table with the severity last", Finding(1, "`a || b` hides the error")),
        ("numbered index", Finding(0, "Lock is dropped")),
        ("front matter", Finding(1, "Hook runs: anything", "P1-1")),
        ("fenced JSON", Finding(0, "Null owner", "", "a.rb", 4)),
        ("strengths, tiers, recommendations", Finding(1, "No help text", "", "cli.ts", 1)),
        ("several bullets a finding", Finding(0, "says seconds, is milliseconds", "", "a.py", 3)),
        ("severity field in each finding", Finding(0, "Empty catch", "", "sync.ts", 40)),
        ("a word a finding", Finding(0, "charges twice on retry", "", "pay.py", 10)),
    ],
)
def test_a_finding_has_its_title_id_and_place(name, first):
    assert read_report(TEXTS[name]).findings[0] == first


def test_an_index_entry_takes_its_place_from_the_details():
    text = '## Findings Index\n- P1 | A-1 | "Sync" | Lost write\n## Issues\n### A-1: Lost write\nFile: `sync.go:7`'
    assert read_report(text).findings == (Finding(1, "Lost write", "A-1", "sync.go", 7),)


@pytest.mark.parametrize(
    ("entry", "verdict", "status"),
    [
        ("P1 | A1 | Lost write", "safe", "NEEDS_ATTENTION"),
        ("P2 | A1 | Odd name", "risky", "CLEAN"),
        ("A1: Lost write", "safe", "NEEDS_ATTENTION"),
    ],
)
def test_the_status_follows_the_severities(entry, verdict, status):
    assert read_report(f"### Findings Index\n- {entry}\nVerdict: {verdict}").status == status


def test_a_failed_review_is_an_error_with_unknown_counts():
    assert read_report("### Findings Index\nVerdict: error\n\nThe agent timed out.") == Report("ERROR", None)


def test_the_summary_is_the_reports_own_else_the_most_serious_title():
    listed = "## Findings\n- [P2] Odd name\n- [P0] Lost write\n"
    assert read_report(listed).summary == "Lost write"
    assert read_report(f"{listed}## Summary\nWrites are unsafe. More follows.").summary == "Writes are unsafe."


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Thoughts on the design, at length.",
        "### Findings Index\n",
        "[ ] Read the diff [later]",
        "### Findings Index\nVerdict: needs-changes",
        '{"findings": [{"severity": "P0", "ti',
        "I could not read the diff, so I have no findings.",
        "## Storage\nNo issues found.\n## Network\nThe retry loop never ends and the socket leaks.",
    ],
)
def test_an_unreadable_report_has_unknown_counts(text):
    assert read_report(text).findings is None


def test_counts_over_a_limit_are_unknown_and_not_cut():
    def index(size):
        return "## Findings Index\n" + "".join(f"- P1 | A-{n} | Fault {n}\n" for n in range(size))

    assert len(read_report(index(MAX_FINDINGS)).findings) == MAX_FINDINGS
    assert read_report(index(MAX_FINDINGS + 1)) == Report("NEEDS_ATTENTION", None, "Fault 0")
    assert read_report(index(1) + "x" * MAX_REPORT_BYTES).findings is None
    assert read_report(index(1) + "x\n" * MAX_LINES).findings is None


@pytest.mark.parametrize(
    "text",
    [
        "[" * 100_000,
        '{"findings":' * 10_000,
        "*a|`(" * 100_000,
        "".join(" " * n + "- a\n" for n in range(1200)),
        "...\n" * 5000,
    ],
    ids=["brackets", "objects", "one long line", "indents", "no words"],
)
def test_deep_or_endless_text_is_no_review(text):
    assert (read_report(text).findings, read_final_message(text)) == (None, None)


def test_real_reports_give_their_labelled_counts():
    folder = shared("data", "reviews")
    labels = json.loads((folder / "expected.json").read_text())
    wanted = {name: "".join(key[1] * n for key, n in c.items()) for name, c in labels.items() if name.endswith(".md")}
    assert {name: counts(read_report((folder / name).read_text())) for name in wanted} == wanted


@given(st.lists(st.sampled_from("".join(TEXTS.values()).splitlines()) | st.text("#*-|`[]{}:P01 \n\x1bé"), max_size=30))
def test_any_mix_of_lines_gives_a_consistent_report(lines):
    text = "\n".join(lines)
    for report in filter(None, (read_report(text), read_final_message(text))):
        assert report.summary.isprintable()
        if report.findings is not None:
            assert (report.status == "CLEAN") == all(finding.severity in (2, 3) for finding in report.findings)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12), st.sampled_from(["- P{} | A-{} | ", "| P{} | A-{} | "]))
def test_an_index_is_counted_exactly(severities, form):
    lines = [form.format(severity, n) + "The same fault" for n, severity in enumerate(severities)]
    report = read_report("\n".join(["## Findings Index", *lines]))
    assert [finding.severity for finding in report.findings] == severities


@pytest.mark.parametrize(
    "title",
    [
        "None of the endpoints check auth",
        "No existing test covers the refund path",
        "No input validation",
        "Nothing at all checks the token",
        "Timeout: fixed in code at 1 s",
        "The path is resolved",
        "Signature not verified",
        "Wrong sort order",
        "0.5 s is too short",
    ],
)
@pytest.mark.parametrize(
    "form", ["- {}", "1. **{}**\n   - so it fails", "### {}\nSo it fails.", "**{}**\n\nSo it fails."]
)
def test_a_finding_in_a_tier_counts_whatever_its_words(title, form):
    report = read_report(f"## Critical\n{form.format(title)}\n## Minor\nNone")
    assert [(finding.severity, finding.title) for finding in report.findings] == [(0, title)]


@pytest.mark.parametrize(
    "empty", ["## Critical\nNone\n## Minor\nNone", '```json\n{"findings": []}\n```', "Verdict: pass"]
)
@pytest.mark.parametrize(
    "excuse",
    ["I couldn't run git diff.", "The tool is not installed, so the review was skipped.", "No diff was given."],
)
def test_an_empty_template_is_not_clean_if_nothing_was_reviewed(excuse, empty):
    assert read_report(empty).findings == ()
    assert read_report(f"{excuse}\n\n{empty}").findings is None


@pytest.mark.parametrize(
    "text",
    [
        "No issues found. You might consider a lock around the cache.",
        "Verdict: approved with two changes",
        "Verdict: PASS\n\n建議在快取外面加上鎖，否則兩個請求會互相覆蓋。",
        "## Findings\n1. The layer is right\n2. The names are clear\n\nVerdict: approve",
    ],
)
def test_a_clean_verdict_that_is_not_plain_gives_unknown_counts(text):
    assert read_report(text).findings is None


def test_findings_may_be_named_and_ranked_in_chinese_or_japanese():
    report = read_report("### 問題 1：重複讀取檔案\n說明。\n### [高] 鎖沒有釋放\n說明。")
    assert [(finding.severity, finding.title) for finding in report.findings] == [
        (None, "重複讀取檔案"),
        (1, "鎖沒有釋放"),
    ]


@given(
    st.lists(st.integers(0, 3), min_size=1, max_size=8).map(sorted),
    st.sampled_from(["- Fault {} breaks", "{}. **The fault breaks at {}** — why", "#### Fault {} breaks\nWhy."]),
    st.sampled_from(["", "```\n- [P0] quoted\n```", "> - [P0] quoted", "<pre>\n- [P0] quoted\n</pre>"]),
)
def test_tiers_are_counted_exactly_and_code_is_neither_finding_nor_detail(severities, form, code):
    parts = []
    for number, severity in enumerate(severities, 1):
        tier = f"## {['Critical', 'High', 'Medium', 'Low'][severity]}"
        parts += [tier] * (tier not in parts) + [form.format(number, number), code]
    findings = read_report("\n\n".join(parts)).findings
    assert [finding.severity for finding in findings] == severities
    assert not any("quoted" in finding.detail for finding in findings)


@pytest.mark.parametrize(
    "title", ["A failed build is shown as ✅", "The status page always reports ✓", 'A failed build prints "✓"']
)
@pytest.mark.parametrize("form", ["## Critical\n1. {}", "- [P0] {}", "### [Critical] {}\nSo nobody looks."])
def test_a_ranked_finding_may_end_in_a_tick(title, form):
    assert [(found.severity, found.title) for found in read_report(form.format(title)).findings] == [(0, title)]


def test_an_unranked_finding_may_speak_of_a_tick():
    report = read_report("## Issues\n- A failed build is shown as ✅\n- The migration exists ✅")
    assert [finding.title for finding in report.findings] == ["A failed build is shown as ✅"]


@pytest.mark.parametrize("entry", ["**Lost write** ✅", "Lost write, now fixed ✓", "The lock is held. ✓"])
def test_a_tick_that_is_set_off_clears_a_ranked_entry(entry):
    report = read_report(f"## Critical\n1. {entry}\n2. The token is logged")
    assert [finding.title for finding in report.findings] == ["The token is logged"]


@pytest.mark.parametrize("name", REVIEWS)
def test_a_terminals_colours_change_nothing(name):
    coloured = "\n".join(f"\x1b[1;31m{line}\x1b[0m" for line in TEXTS[name].split("\n"))
    assert read_report(coloured) == read_report(TEXTS[name])


def test_colours_in_data_hide_no_severity():
    data = {"findings": [{"severity": "\x1b[31mP0\x1b[0m", "title": "\x1b[1mLost write\x1b[0m"}]}
    assert read_report(json.dumps(data)).findings == (Finding(0, "Lost write"),)
