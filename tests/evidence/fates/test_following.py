from pathlib import Path
from unittest import mock

from evidence.fates import session_fates
from evidence.fates.following import STATE_SUFFIX
from signals.base.session_state import state_path
from tests.evidence.fates.story import Story


def state():
    return Path(state_path("s1", STATE_SUFFIX))


def test_each_turn_tells_only_of_changes_and_ends_where_a_whole_reading_does(story):
    assert story.follow(story.records) == []
    assert story.edit(12).follow() == ["fixed edit", "open", "open"]
    assert story.say("Running the tests.").follow(story.records) == []
    story.say("Skipping the second.").ask("Now write the release notes")
    assert story.follow() == story.fates() == ["fixed edit", "dismissed words", "left"]


def test_a_report_is_followed_on_when_a_later_one_is_settled(story):
    story.review([{"severity": 2, "title": "Slow loop", "file": "src/ship.py", "line": 7}], "role:efficiency")
    story.edit(7, path="/shop/src/ship.py").ask("Now write the release notes").edit(40)
    assert story.fates() == ["left", "fixed edit", "left", "fixed edit"]


def test_a_turn_reads_only_what_was_added(story):
    story.edit(12).follow(story.records)
    skip = b'{"type":"assistant","timestamp":"2030-01-01T00:00:00Z","message":{"content":"Skipping the third."}}'
    story.path.write_bytes(skip.ljust(story.path.stat().st_size - 1) + b"\n")
    assert story.say("Skipping the second.").follow() == ["fixed edit", "dismissed words", "open"]


def test_a_line_that_is_half_written_waits(story):
    whole = story.say("Skipping the second.").path.read_bytes()
    story.path.write_bytes(whole[:-30])
    assert story.follow(story.records) == []
    story.path.write_bytes(whole)
    assert story.follow() == ["open", "dismissed words", "open"]


def test_a_report_that_is_stored_late_gets_the_lines_that_were_already_read(story):
    story.review([{"severity": 2, "title": "The cache is never warmed"}], "role:efficiency")
    story.say("Skipping the cache that is never warmed.").follow(story.records[:1])
    assert story.follow(story.records[1:]) == ["dismissed words"]


def test_an_event_that_comes_again_after_a_crash_gives_its_fates_again(story):
    story.edit(12)
    assert story.follow(story.records) == story.follow(story.records) == ["fixed edit", "open", "open"]


def test_no_source_prose_or_secret_is_kept_between_turns(tmp_path):
    secret = "ghp_" + "a1B2" * 9
    story = Story(tmp_path).review([{"severity": 1, "title": f"Leaks {secret}", "detail": "walrus", "file": "cart.py"}])
    story.say("Let me fix the leak, narwhal.").edit(3, new="pelican = 1").ask("and the ocelot").follow(story.records)
    assert not any(word in state().read_text() for word in (secret, "walrus", "narwhal", "pelican", "ocelot"))


def test_a_review_that_is_long_past_is_forgotten(story):
    story.follow(story.records)
    for _ in range(4):
        story.ask("Now work on something else").follow()
    assert not state().exists()


def test_a_damaged_state_is_dropped(story):
    story.follow(story.records)
    state().write_text('{"reports": [7]}')
    assert story.edit(12).follow() == [] and not state().exists()


def test_a_session_without_findings_is_not_read(story):
    story.records[0]["findings"] = []
    with mock.patch("evidence.fates.following.read_events") as read:
        assert session_fates("s1", str(story.path), story.records) == story.follow(story.records) == []
    read.assert_not_called()


def test_a_file_of_results_belongs_to_its_agents_last_run(story):
    verdict = story.edit(12).records[0]
    run = {"kind": "run", "agent": "fd-safety", "at": verdict["at"], "tool_use_id": "call7"}
    [record] = session_fates("s1", str(story.path), [run, {"kind": "review", "results": [verdict]}])
    assert (record["tool_use_id"], record["findings"][0]["fate"]) == ("call7", "fixed")
