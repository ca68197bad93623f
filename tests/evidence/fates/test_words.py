import random

import pytest

from tests.evidence.fates.story import Story

FIXED, SKIPPED = "fixed edit+words", "dismissed words"


@pytest.mark.parametrize(
    "message",
    [
        "Fixed the first, skipping the second.",
        "I fixed the first finding. Skipping the second: it is intended.",
        "Fixed #1 and skipped #2.",
        "Fixed the SQL injection. The swallowed payment errors were there before, so I left them.",
        "Fixed S1. S2 is a false positive.",
        "Fixed the injection in find_item, but I'm leaving the swallowed payment errors as they are.",
        "Fixed src/cart.py:12. No change needed at cart.py:40.",
        "## Applied\n- SQL injection: the name is bound\n## Skipped\n- Swallowed payment errors: added by design",
        "**Fixed:** the SQL injection\n\n**Not fixed:** payment errors being swallowed",
        "| Finding | Status |\n|---|---|\n| SQL injection | Fixed |\n| Swallowed payment errors | Skipped |",
        "Fixed the SQL injection.\nThe payment errors are swallowed so that a retry can follow. No change needed.",
    ],
)
def test_a_fix_and_a_refusal_are_read_in_many_wordings(story, message):
    assert story.edit(12).say(message).fates() == [FIXED, SKIPPED, "left"]


@pytest.mark.parametrize(
    "message",
    [
        "### Must fix\n1. SQL injection in find_item\n2. Payment errors are swallowed\n\nWant me to fix these?",
        "Recommended fixes:\n- Remove the SQL injection in find_item",
        "Should I skip the swallowed payment errors?",
        "I'll fix the SQL injection in find_item.",
        "The SQL injection in find_item should be fixed.",
        "```\nFixed the SQL injection in find_item\n```",
        "The loop skips the second row.",
    ],
)
def test_relaying_proposing_and_promising_settle_nothing(story, message):
    assert story.say(message).fates() == ["open"] * 3


@pytest.mark.parametrize(
    "message",
    [
        "Fixed the SQL injection. The swallowed payment errors remain.",
        "I fixed the SQL injection in find_item; payment errors are still swallowed.",
        "Fixed the SQL injection.\n\n## Remaining\n- Payment errors are swallowed\n- README omits the retry limit",
        "Fixed the injection. Next I could address the swallowed payment errors, if you like.",
        "Let me make sure payment errors are really swallowed before changing anything.",
        "Now the swallowed payment errors: let me read the code first.",
        "## Fixes\n| Finding | Status |\n|--|--|\n| SQL injection | Fixed |\n| Payment errors swallowed | Pending |",
        "**Issues found and fixed:**\n- SQL injection\n\n**Other issues found:**\n- Payment errors are swallowed",
        "Fixed:\n- SQL injection\n\nStill to do:\n- Payment errors are swallowed",
        "Fixed:\n- SQL injection\nOpen:\n- Payment errors are swallowed",
        "The review of your changes found:\n- Payment errors are swallowed\n- The README omits the retry limit",
        "Review done. Findings:\n- Payment errors are swallowed",
        "The review is done:\n- Payment errors are swallowed\n- The README omits the retry limit",
        "### Review of the changes\n- Payment errors are swallowed",
        "- Payment errors are swallowed. Fix: raise them.\n- Add the retry limit to the README",
        "All tests pass. All issues are listed above.",
        "Fixed 1 of 3 issues.",
        "Not all issues are fixed.",
        "I fixed all the lint issues.",
        "Fixed the injection and two other issues in the tests.",
        "I fixed the SQL injection, which is not a false positive.",
        "The swallowed payment errors are a real bug, not a false positive.",
        "Checking whether the swallowed payment errors are a false positive.",
        "Don't skip the swallowed payment errors.",
        "The swallowed payment errors are not acceptable.",
        "Fixed the injection. I'll fix the swallowed payment errors in a separate PR.",
        "Fixed the injection. Added the swallowed payment errors to the backlog as issue #41.",
        "Fixed the injection. I tried to fix the swallowed payment errors, but reverted it because tests broke.",
    ],
)
def test_what_is_still_to_do_or_only_looked_at_is_neither_fixed_nor_dismissed(story, message):
    fates = story.edit(12).say(message).edit(90, path="/shop/other.py").fates()
    assert fates[0].startswith("fixed") and fates[1:] == ["left", "left"]


def test_a_promise_counts_once_an_edit_follows(story):
    story.say("Let me document the retry limit in the README.").edit(3, path="/shop/README.md")
    assert story.fates() == ["left", "left", "fixed words"]


def test_all_and_the_rest_take_in_what_was_not_named(story):
    assert story.edit(12).say("Fixed the SQL injection. Skipping the rest.").fates() == [FIXED, SKIPPED, SKIPPED]


def test_a_person_may_decline_the_rest(story):
    story.ask("Fix the SQL injection. Ignore the rest.").edit(12)
    assert story.fates() == ["fixed edit", SKIPPED, SKIPPED]


def test_a_listed_title_is_about_its_own_finding_only(tmp_path):
    titles = [
        "`ship()` makes a query for all of the items",
        "`ship()` makes a slow query",
        "`pay()` makes a slow query",
    ]
    story = Story(tmp_path).review([{"severity": 2, "title": title} for title in titles]).edit(1)
    assert story.say(f"Fixed:\n- {titles[0]}\n- {titles[2]}").fates() == ["fixed words", "left", "fixed words"]


def test_all_may_be_all_of_one_severity(story):
    assert story.edit(70).say("I fixed all the critical issues.").fates() == [FIXED, "left", "left"]


def test_numbers_are_those_of_the_list_that_the_person_saw(story):
    story.say("1. The README omits the retry limit\n2. SQL injection in find_item\n3. Payment errors are swallowed")
    assert story.ask("skip 1").fates() == ["open", "open", SKIPPED]


def test_with_several_reports_a_number_needs_its_reviewer(story):
    story.review([{"severity": 2, "title": "Slow loop"}, {"severity": 2, "title": "Cold cache"}], "role:efficiency")
    assert story.say("Skipping the first.").fates() == ["open"] * 5
    assert story.say("Skipping efficiency #2.").fates() == ["open"] * 4 + [SKIPPED]


def test_a_refusal_gives_way_to_a_fix_that_the_person_then_asks_for(story):
    story.say("Skipping the swallowed payment errors.").ask("Please fix the swallowed payment errors")
    assert story.edit(40).say("Fixed the swallowed payment errors.").fates()[1] == FIXED


def test_a_later_review_does_not_change_what_an_earlier_one_settled(story):
    story.edit(12).say("Fixed the SQL injection in find_item.")
    story.review([{"severity": 3, "title": "The SQL injection test for `find_item` is slow"}])
    fates = story.say("Skipping the slow SQL injection test for find_item.").fates()
    assert (fates[0], fates[3]) == (FIXED, SKIPPED)


def test_an_agent_that_is_sent_to_fix_a_finding_fixes_it(story):
    story.use("Agent", {"description": "Fix findings", "prompt": "- Payment errors are swallowed"})
    assert story.fates() == ["open", "fixed words", "open"]


def test_any_text_is_read(tmp_path):
    pieces = [
        "skipping",
        "the",
        "second",
        "fixed",
        "all",
        "#",
        "1-99",
        "**",
        "|",
        ":",
        "\n",
        "```",
        "(",
        ")",
        "- ",
        "é",
    ]
    chance, story = random.Random(2), Story(tmp_path).review()
    for _ in range(300):
        story.say(" ".join(chance.choices(pieces, k=chance.randrange(12))))
    for piece in pieces:
        story.say(piece * 20_000).use("Bash", {"command": "sed -i " + piece * 20_000})
    assert len(story.fates()) == 3
