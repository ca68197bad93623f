import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.reports import Finding, Report, read_final_message, read_report
from evidence.reports.reading import MAX_LINES
from evidence.reports.results import MAX_FINDINGS, MAX_REPORT_BYTES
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
    ["[" * 100_000, '{"findings":' * 10_000, "*a|`(" * 100_000, "".join(" " * n + "- a\n" for n in range(1200))],
    ids=["brackets", "objects", "one long line", "indents"],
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


def test_findings_keep_the_reports_order_where_only_the_last_has_a_severity():
    findings = read_report(ANSWERS["one of several bold lines has a severity"]).findings
    assert [(finding.line, finding.severity) for finding in findings] == [(10, None), (44, None), (70, 3)]
