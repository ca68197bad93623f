import json
import subprocess
import sys

import pytest

from evidence.findings import MAX_DETAIL_LENGTH
from evidence.reports import Finding, read_findings_data, read_report
from tests.support.paths import ROOT

WHY = "A second request overwrites the first."


def only(text):
    (finding,) = read_report(text).findings
    return finding


@pytest.mark.parametrize(
    "text",
    [
        f"## High\n1. **Lost write** — {WHY}",
        f"### [P1] Lost write\n**File:** `a.py:3`\n\n{WHY}\n```python\nsecret = save()\n```",
        f"- Severity: high\n- Title: Lost write\n- File: a.py:3\n\n  {WHY}",
        f"| Severity | Title | File | Why |\n|---|---|---|---|\n| High | Lost write | a.py:3 | {WHY} |",
        f"## Findings Index\n- P1 | A-1 | Lost write\n## Issues\n### A-1: Writes get lost\n{WHY}",
        f"## Findings Index\n- Lost write (P1)\n## Issues\n### Lost write\n{WHY}",
        f"## Findings Index\n- [P1] Lost write\n## Issues\n### F1 (P1): Writes get lost\n{WHY}",
        f"---\nissues:\n  - id: A-1\n    severity: P1\n    title: Lost write\n---\n### A-1: Lost write (P1)\n{WHY}",
        f"---\nissues:\n  - severity: P1\n    title: Lost write\n    description: {WHY}\n---\n",
        json.dumps([{"summary": "Lost write", "failure_scenario": WHY, "severity": "important"}]),
        json.dumps({"findings": [{"title": "Lost write", "body": f"{WHY}\n```\nsecret = save()\n```"}]}),
    ],
)
def test_every_layout_gives_the_explanation_without_code_blocks(text):
    finding = only(text)
    assert (finding.title, finding.detail) == ("Lost write", WHY)


def test_a_long_explanation_is_cut():
    assert len(only(f"### [P1] Lost write\n{WHY * 50}").detail) == MAX_DETAIL_LENGTH


def test_a_paragraph_gives_its_first_sentence_as_the_title():
    finding = only(f"## High\n- The write is lost. {' '.join([WHY] * 5)}")
    assert finding.title == "The write is lost"
    assert finding.detail.startswith(WHY)


@pytest.mark.parametrize(
    "title",
    [
        "Renders <b> tags unescaped",
        "Shows <b>bold</b> and <details> as markup",
        "<script> is not escaped",
        "Forwards **kwargs unchecked",
        "**kwargs is dropped by `save(*args, **kwargs)`",
        "The glob src/**/*.py and 2**32 are wrong",
        "`__init__` ignores `a | b`",
        "(Hot path) `fill` allocates",
    ],
)
@pytest.mark.parametrize(
    "form", ["## High\n- {}", "## High\n1. **{}** — why", "### [P1] {}", "## Findings Index\n- P1 | A-1 | {}"]
)
def test_a_title_keeps_its_text_as_written(title, form):
    assert only(form.format(title)).title == title


@pytest.mark.parametrize(
    ("place", "file", "line"),
    [
        ("File: `app/(shop)/cart/page.tsx`, line 12", "app/(shop)/cart/page.tsx", 12),
        ("In app/items/[id].tsx:40", "app/items/[id].tsx", 40),
        ("See (app/[[...slug]]/page.tsx:7)", "app/[[...slug]]/page.tsx", 7),
        ("`[id].tsx:3`", "[id].tsx", 3),
        ("[a.py:3]", "a.py", 3),
        ("src/routes/+page.svelte:9", "src/routes/+page.svelte", 9),
        ("src\\cart\\total.py:5", "src/cart/total.py", 5),
        ("https://example.com/shop/shop/blob/abc123/src/auth.ts#L67-L72", "src/auth.ts", 67),
        ("**File:** `a.go`\n**Lines:** 657-660", "a.go", 657),
        ("It calls os.path and https://example.com:8080", "", None),
    ],
)
def test_a_place_is_read_whole(place, file, line):
    finding = only(f"### [P1] Lost write\n{place}")
    assert (finding.file, finding.line) == (file, line)


def test_a_finding_takes_the_file_of_the_heading_above_it():
    finding = only("## Findings\n### `src/a.py`\n- Line 8: the lock is never released")
    assert (finding.file, finding.line) == ("src/a.py", 8)


def test_json_may_hold_raw_control_characters_and_stray_backslashes():
    text = '```json\n[{"file": "a.py", "line": 3, "summary": "Tab\there \x1b[0m and\n\\d", "severity": "nit"}]\n```'
    assert only(text) == Finding(3, "Tab here and \\d", "", "a.py", 3)


def test_a_detail_does_not_repeat_a_title_of_one_long_sentence():
    title = "The helper " + "reads and then " * 12 + "closes the file twice"
    finding = only(f"## Findings\n- {title}. Close it once.")
    assert (finding.title, finding.detail) == (title, "Close it once")


def test_the_title_is_the_bold_lead_after_a_place():
    finding = only("## Findings\n- [src/a.py]: **The pattern is compiled per call.** Move it to the module.")
    assert (finding.title, finding.file) == ("The pattern is compiled per call", "src/a.py")


def test_findings_given_as_data_are_read_like_a_report():
    entry = {"file": "a.py", "line": 3.0, "summary": "Lost write", "failure_scenario": WHY, "severity": "important"}
    assert read_findings_data([entry]).findings == (Finding(1, "Lost write", "", "a.py", 3),)
    assert read_findings_data({"level": "high", "findings": [entry]}) == read_report(json.dumps([entry]))
    assert read_findings_data({"findings": []}).findings == ()


@pytest.mark.parametrize("value", [None, "No findings.", 3, {"answer": 42}, {"findings": "none"}])
def test_data_without_a_list_of_findings_is_no_report(value):
    assert read_findings_data(value) is None


@pytest.mark.parametrize("key", ["suggestion", "suggested_fix", "fix", "evidence"])
def test_code_that_data_suggests_or_quotes_is_left_out(key):
    assert read_findings_data([{"title": "Lost write", "body": WHY, key: "lock = take()"}]).findings[0].detail == WHY


def test_data_without_a_usual_key_for_its_title_gives_its_first_text():
    entry = {"location": "a.py:3", "guard_snippet": "lock()", "trigger": "Two writers"}
    assert read_findings_data([entry]).findings == (Finding(None, "Two writers", "", "a.py", 3),)


def test_the_parser_loads_only_when_a_report_is_read():
    code = "import sys, evidence.faults, evidence.reports; sys.exit('markdown_it' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_an_id_is_not_taken_for_a_line():
    assert only("### L1: Stale comment (Low)\nIt is in `event.go`.") == Finding(3, "Stale comment", "L1", "event.go")


def test_a_record_of_fields_in_lower_case_is_a_finding():
    finding = only("- file: src/cart.py\n  line: 1\n  summary: dead import\n  cost: noise")
    assert finding == Finding(None, "dead import", "", "src/cart.py", 1)
