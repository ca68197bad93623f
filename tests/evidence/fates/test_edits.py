import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.fates.edits import MAX_EDITS, fixes, standing_edits
from evidence.fates.timeline import Command, Edit
from evidence.reports import Finding
from tests.evidence.fates.story import Story

NONE_FIXED = ["open"] * 3
FIRST_FIXED = ["fixed edit", "open", "open"]


def test_no_words_give_a_fate(story):
    story.say("Fixed the SQL injection in `find_item`. Skipping the rest.").ask("Now write the release notes")
    assert story.fates() == NONE_FIXED


def test_an_edit_fixes_the_finding_at_its_place_only(story):
    assert story.edit(41).fates() == ["open", "fixed edit", "open"]


def test_the_evidence_is_the_edits_file_and_time_and_none_of_its_code(story):
    evidence = story.edit(12).seen()[0].evidence
    assert evidence.model_dump() == {"quote": "", "by": "edit", "at": story.now, "file": "src/cart.py"}


def test_edits_before_the_report_refused_edits_and_those_to_a_namesake_fix_nothing(tmp_path):
    story = Story(tmp_path).edit(12).review().edit(12, is_error=True).edit(12, path="/shop/tests/cart.py")
    assert story.fates() == NONE_FIXED


def test_a_place_moves_with_the_lines_that_are_added_above_it(story):
    assert story.edit(2, old="", new="x\n" * 28).edit(40).fates() == FIRST_FIXED


def test_a_subagents_edit_is_known_by_what_it_names(story):
    given = {
        "file_path": "C:\\shop\\src\\cart.py",
        "old_string": "def find_item(n):",
        "new_string": "def find_item(m):",
    }
    assert story.use("Edit", given, by="worker").fates() == FIRST_FIXED


def test_an_edit_at_the_line_of_one_finding_that_is_plainly_for_another_fixes_only_that(story):
    assert story.edit(40, "find_item(sql)", "find_item(escaped_sql)").fates() == FIRST_FIXED


def test_a_finding_without_a_place_is_matched_by_its_rare_words(story):
    story.edit(7, "Retries go on.", "The retry limit is 5, and operators can set the backoff.", path="/shop/guide.md")
    assert story.fates() == ["open", "open", "fixed edit"]
    assert story.seen()[2].evidence.file == "guide.md"


def test_writing_the_review_down_fixes_nothing(story):
    story.use("Write", {"file_path": "/shop/src/cart.py", "content": "find_item SQL injection"}, by="a0")
    story.use("Write", {"file_path": "/shop/REVIEW.md", "content": "The README omits the retry limit"})
    story.edit(9, "", "- Later: SQL injection in `find_item`", path="/shop/deferred.md")
    assert story.fates() == NONE_FIXED


@pytest.mark.parametrize("new", ["a = 1  # TODO: SQL injection", "// FIXME(ada)\na = 1", "    a  =  1"])
def test_a_todo_or_new_spacing_fixes_nothing(story, new):
    assert story.edit(12, new=new).fates() == NONE_FIXED


@pytest.mark.parametrize("old, new", [("a = 1", "a = 2"), ("", "check()"), ("a = 1", "")])
def test_an_edit_that_another_reverses_fixes_nothing_until_it_is_made_again(story, old, new):
    assert story.edit(12, old, new).edit(12, new, old).fates() == NONE_FIXED
    assert story.edit(12, old, new).fates() == FIRST_FIXED


@pytest.mark.parametrize(
    "commands, stands",
    [
        (["git checkout -- src/cart.py"], False),
        (["git -C /shop restore ."], False),
        (["git checkout main -- src"], False),
        (["git reset --hard"], False),
        (["git stash"], False),
        (["git commit -am Fix", "git revert HEAD"], False),
        (["git commit -am Fix", "git reset --hard HEAD~1"], False),
        (["git commit -am Fix", "git checkout -- src/cart.py"], True),
        (["git stash && make test", "git stash pop"], True),
        (["git restore --staged src/cart.py"], True),
        (["git checkout src/pay.py", "git checkout -b src", "git stash list"], True),
    ],
)
def test_git_can_take_an_edit_back(story, commands, stands):
    story.edit(12)
    for command in commands:
        story.use("Bash", {"command": command})
    assert story.fates() == (FIRST_FIXED if stands else NONE_FIXED)


@pytest.mark.parametrize(
    "command, fate",
    [
        ("sed -i '12s/%s/?/' src/cart.py", "fixed edit"),
        ("cat > src/cart.py <<'END'\ndef find_item(sql): ...\nEND", "fixed edit"),
        ("perl -0pi -e 's/find_item\\(sql/find_item(b/' src/cart.py", "fixed edit"),
        ("perl -Ilib check.pl find_item src/cart.py", "open"),
        ("python -c \"from cart import find_item; sys.stdout.write(open('src/cart.py').read())\"", "open"),
        ("git commit -m 'sed -i: SQL injection in find_item, src/cart.py'", "open"),
        ("sed -n '12p' src/cart.py", "open"),
        ("cat src/cart.py > /tmp/copy.py", "open"),
    ],
)
def test_shell_commands_that_change_a_file_are_edits(story, command, fate):
    assert story.use("Bash", {"command": command}).fates()[0] == fate


def test_an_edit_long_after_the_review_is_not_for_it(story):
    for number in range(MAX_EDITS):
        story.edit(1, new=f"b = {number}", path="/shop/other.py")
    assert story.edit(12).fates() == NONE_FIXED


LINES = st.lists(st.sampled_from(["a = 1", "find_item(x)", "# TODO", "", "資料"]), max_size=3).map(tuple)
COMMANDS = st.sampled_from(
    ["git commit", "git revert", "git stash", "git stash pop", "git restore .", "sed -i 1d a.py"]
)
EVENTS = st.builds(Edit, st.just(0), st.just("a.py"), LINES, LINES) | st.builds(Command, st.just(0), COMMANDS)


@given(st.lists(EVENTS, max_size=12))
def test_nothing_is_fixed_once_all_that_was_not_committed_is_thrown_away(events):
    events = [event for event in events if event != Command(0, "git commit")]
    findings = [Finding(0, "`find_item` leaks", "", "a.py", 1)]
    assert fixes(findings, standing_edits(events, {"a.py"})).keys() <= {0}
    assert fixes(findings, standing_edits([*events, Command(0, "git reset --hard")], {"a.py"})) == {}
