import pytest

from tests.evidence.fates.story import Story


def test_a_session_that_ends_with_its_review_leaves_the_findings_open(story):
    assert story.say("The review found three things.").ask("Thanks, that is all for now").fates() == ["open"] * 3


def test_a_session_that_turns_to_other_work_leaves_them(story):
    assert story.ask("Now write the release notes").fates() == ["left"] * 3


def test_an_edit_fixes_the_finding_at_its_place_only(story):
    assert story.edit(41).fates() == ["left", "fixed edit", "left"]


def test_edits_before_the_report_refused_edits_and_those_to_a_namesake_fix_nothing(tmp_path):
    story = Story(tmp_path).edit(12).review().edit(12, is_error=True).edit(12, path="/shop/tests/cart.py")
    assert story.fates() == ["left"] * 3


def test_a_place_moves_with_the_lines_that_are_added_above_it(story):
    story.edit(2, old="", new="x\n" * 28).edit(40)
    assert story.fates() == ["fixed edit", "left", "left"]


def test_a_subagents_edit_is_known_by_what_it_names(story):
    given = {
        "file_path": "C:\\shop\\src\\cart.py",
        "old_string": "def find_item(n):",
        "new_string": "def find_item(m):",
    }
    assert story.use("Edit", given, by="worker").fates() == ["fixed edit", "left", "left"]


def test_a_small_edit_without_lines_is_for_the_finding_that_it_is_most_like(story):
    given = {"file_path": "/shop/src/cart.py", "old_string": "pass", "new_string": "raise error"}
    assert story.use("Edit", given, by="worker").fates() == ["left", "fixed edit", "left"]


def test_writing_the_review_down_fixes_nothing(story):
    story.use("Write", {"file_path": "/shop/src/cart.py", "content": "find_item SQL injection"}, by="a0")
    story.use("Write", {"file_path": "/shop/REVIEW.md", "content": "The README omits the retry limit"})
    assert story.fates() == ["open"] * 3


@pytest.mark.parametrize(
    "command, fate",
    [
        ("sed -i '12s/%s/?/' src/cart.py", "fixed edit"),
        ("cat > src/cart.py <<'END'\ndef find_item(name): ...\nEND", "fixed edit"),
        (
            "python - <<END\nPath('src/cart.py').write_text(text.replace('find_item(a', 'find_item(b'))\nEND",
            "fixed edit",
        ),
        ("perl -0pi -e 's/find_item\\(a/find_item(b/' src/cart.py", "fixed edit"),
        ("perl -Ilib check.pl find_item src/cart.py", "open"),
        ("sed -n '12p' src/cart.py", "open"),
        ("grep find_item src/cart.py 2>/dev/null", "open"),
        ("cat src/cart.py > /tmp/copy.py", "open"),
    ],
)
def test_shell_commands_that_change_a_file_are_edits(story, command, fate):
    assert story.use("Bash", {"command": command}).fates()[0] == fate
