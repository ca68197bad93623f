import json
import os
import shutil

import pytest

from evidence.findings import MAX_REPORT_BYTES
from evidence.reports import Report, read_folders
from evidence.reports.folders import MAX_FILES
from tests.evidence.reports.counting import counts
from tests.support.paths import FIXTURES, shared

REPORT = '### Findings Index\n- P1 | A-1 | "Sync" | Lost write\nVerdict: needs-changes\n'


def write(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def synthesis(folder, findings, **run):
    write(folder, "findings.json", {"findings": findings, **run})
    return {result.agent: result.report for result in read_folders([folder]).results}


def test_each_file_gives_its_own_result(tmp_path):
    os.utime(write(tmp_path, "interflux:review:fd-safety.md", REPORT), (5, 5))
    write(tmp_path, "findings.json", {"findings": [{"severity": "P0", "agent": "fd-safety", "title": "Leak"}]})
    shutil.copy(FIXTURES / "verdicts" / "fd-safety.json", tmp_path)
    results = read_folders([tmp_path, tmp_path]).results
    assert {(r.agent, r.basis, counts(r.report)) for r in results} == {
        ("fd-safety", "report", "1"),
        ("fd-safety", "findings.json", "0"),
        ("fd-safety", "verdict file", None),
    }
    assert [result.written_at for result in results if result.basis == "report"] == [5]


@pytest.mark.parametrize(
    "attribution",
    [
        {"agent": "a, b"},
        {"agents": ["a", "B"]},
        {"agent": "a", "convergence_agents": ["a", "b"]},
        {"agents": [{"name": "a"}, "b (partly)"]},
    ],
)
def test_a_shared_finding_goes_to_each_of_its_agents(tmp_path, attribution):
    reports = synthesis(tmp_path, [{"severity": "MEDIUM", "title": "Slow", **attribution}, {"severity": "IMP"}])
    found = {agent.lower(): [(f.severity, f.convergence) for f in r.findings] for agent, r in reports.items()}
    assert found == {"a": [(2, 2)], "b": [(2, 2)]}


@pytest.mark.parametrize(
    ("entry", "silent"),
    [({"agent": "a"}, True), ({"agent": "a", "convergence": 2}, False), ({}, False), ({"agent": "alias"}, False)],
)
def test_an_agent_is_silent_only_if_every_finding_names_all_its_agents(tmp_path, entry, silent):
    reports = synthesis(tmp_path, [{"severity": "P1", **entry}], agents_completed=["a", "b"], agents_failed=["c"])
    assert reports.get("b") == (Report("CLEAN", ()) if silent else None)
    assert reports["c"] == Report("ERROR", None)


def test_json_with_a_models_slips_is_read_and_its_strings_are_kept(tmp_path):
    finding = '{"severity": "P1", "agent": "a", "title": "Calls \\"http://x\\" with [1,]",}'
    write(tmp_path, "findings.json", f'```json\n// merged\n{{"findings": [{finding},\n]}}\n```\n')
    [result] = read_folders([tmp_path]).results
    assert [found.title for found in result.report.findings] == ['Calls "http://x" with [1,]']


def test_a_short_name_means_the_one_agent_that_it_fits(tmp_path):
    ran = ["fd-safety", "fd-cache-keys", "fd-cache-size"]
    reports = synthesis(tmp_path, [{"severity": "P1", "agent": "Safety+keys+cache"}], agents_launched=ran)
    assert sorted(reports) == ["cache", "fd-cache-keys", "fd-safety"]


def test_a_runs_id_in_a_files_name_is_not_part_of_the_agent(tmp_path):
    for name in ("fd-safety", "summary"):
        write(tmp_path, f"{name}.0a1b2c3d-0000-4000-8000-123456789abc.md", REPORT)
    assert [result.agent for result in read_folders([tmp_path]).results] == ["fd-safety"]


def test_an_agents_json_is_a_report(tmp_path):
    write(tmp_path, "security.json", {"reviewer": "security", "findings": [{"severity": "P2", "title": "Weak"}]})
    assert [(r.agent, r.basis, counts(r.report)) for r in read_folders([tmp_path]).results] == [
        ("security", "report", "2")
    ]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("SYNTHESIS-track-c.md", REPORT, "not one agent's"),
        ("summary.md", REPORT, "not one agent's"),
        ("README.md", REPORT, "not one agent's"),
        ("fd-a.partial.md", REPORT, "not one agent's"),
        ("synthesis.json", {"status": "CLEAN"}, "not one agent's"),
        ("builder.json", {"type": "implementation", "status": "CLEAN"}, "type is implementation"),
        ("fd-a.json", {"status": "COMPLETE"}, "status COMPLETE"),
        ("fd-a.json", "{\n", "line 2"),
        ("fd-a.json", {"summary": "Fine"}, "not a verdict file"),
        ("findings.json", {"findings": {"total": 3}}, "list of findings"),
        ("findings.json", "[" * 100_000, "nested too deeply"),
    ],
)
def test_a_file_that_is_no_review_is_skipped_with_its_reason(tmp_path, name, content, reason):
    write(tmp_path, name, content)
    reading = read_folders([tmp_path])
    assert reading.results == []
    assert [name in sentence and reason in sentence for sentence in reading.skipped] == [True]


def test_hidden_partial_and_nested_files_are_not_read(tmp_path):
    for name in (".fd-a.md", "fd-a.md.partial", "old/fd-a.md"):
        write(tmp_path, name, REPORT)
    assert read_folders([tmp_path]).results == []


def test_a_missing_folder_and_a_pipe_are_reported(tmp_path):
    os.mkfifo(tmp_path / "fd-a.md")
    missing, pipe = read_folders([tmp_path / "gone", tmp_path]).skipped
    assert "No such file" in missing
    assert "not a regular file" in pipe


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "fd-a.MD").write_text(REPORT, encoding=encoding, newline="\r\n")
    assert counts(read_folders([tmp_path]).results[0].report) == "1"


def test_a_verdicts_report_is_followed_inside_the_project_once(tmp_path):
    report = write(tmp_path, "docs/fd-a.md", REPORT)
    verdicts = write(tmp_path, ".clavain/verdicts/fd-a.json", {"status": "CLEAN", "detail_path": "docs/fd-a.md"}).parent
    for folders in ([verdicts], [verdicts, report.parent]):
        assert [r.path for r in read_folders(folders).results if r.basis == "report"] == [report]


def test_nothing_is_followed_out_of_the_project(tmp_path):
    outside, project = write(tmp_path, "other/fd-a.md", REPORT), tmp_path / "project"
    write(project, "out/fd-b.json", {"status": "CLEAN", "detail_path": "../other/fd-a.md"})
    (project / "out/fd-a.md").symlink_to(outside)
    (project / "link").symlink_to(outside.parent)
    reading = read_folders([project / "out", project / "link"], inside=project)
    assert [result.basis for result in reading.results] == ["verdict file"]
    assert ["leads out of" in sentence for sentence in reading.skipped] == [True] * 3


def test_limits_give_unknown_counts_or_a_reason(tmp_path):
    write(tmp_path, "fd-a.md", REPORT + " " * MAX_REPORT_BYTES)
    assert read_folders([tmp_path]).results[0].report == Report(None, None)
    for number in range(MAX_FILES):
        write(tmp_path, f"{number}.md", "")
    assert f"limit of {MAX_FILES}" in read_folders([tmp_path]).skipped[0]


def test_real_synthesis_files_give_their_labelled_counts():
    folder = shared("data", "reviews")
    labels = {name: c for name, c in json.loads((folder / "expected.json").read_text()).items() if "agents" in c}
    assert labels
    for name, label in labels.items():
        results = [r for r in read_folders([(folder / name).parent]).results if r.basis == "findings.json"]
        wanted = {agent: "".join(key[1] * n for key, n in c.items()) for agent, c in label["agents"].items()}
        assert {r.agent: counts(r.report) for r in results if r.report.findings} == wanted
        assert len({f.label for r in results for f in r.report.findings or ()}) == sum(label["total"].values())
