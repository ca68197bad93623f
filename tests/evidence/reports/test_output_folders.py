import pytest

from evidence.reports.folders import named_folders


@pytest.fixture
def project(tmp_path):
    for name in ("project/out/run 1", "project/.clavain/gates", "project/src", "other"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "project/link").symlink_to(tmp_path / "other")
    return (tmp_path / "project").resolve()


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("OUTPUT_DIR=out\nMODE=review", "out"),
        ("OUTPUT_DIR={project}/.clavain/gates, MODE=review", ".clavain/gates"),
        ("OUTPUT_DIR={project}/out/run 1\nMODE=review", "out/run 1"),
        ('"OUTPUT_DIR": "out/run 1"', "out/run 1"),
        ("**Output directory:** `./out/run 1/`", "out/run 1"),
        ("The output folder is out.", "out"),
        ("OUTPUT_DIR=$CLAUDE_PROJECT_DIR/out", "out"),
        ("I've looked at src/a.py; it's in .clavain/gates/synthesis.md, and that's all.", ".clavain/gates"),
        ("See [the findings](out/findings.json).", "out"),
        ("Synthesize the agent reports in out/ for the change to src/.", "out"),
    ],
)
def test_a_named_output_folder_is_found(project, text, name):
    assert named_folders(text.format(project=project), project) == [project / name]


def test_the_most_explicit_comes_first(project):
    text = "Wrote out/synthesis.md and out/findings.json. OUTPUT_DIR=.clavain/gates"
    assert named_folders(text, project) == [project / ".clavain/gates", project / "out"]


@pytest.mark.parametrize(
    "text",
    [
        "OUTPUT_DIR=.",
        "OUTPUT_DIR=../other",
        "OUTPUT_DIR=link",
        "OUTPUT_DIR=gone",
        "OUTPUT_DIR=a\0b",
        "Review src/ and src/a.py",
        "Review directory: src",
        "Wrote ./synthesis.md",
    ],
)
def test_other_folders_are_not(project, text):
    assert named_folders(text, project) == []
