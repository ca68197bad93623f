from dataclasses import replace

from evidence.fates.timeline import Command, Edit, Hunk, Message, events_after


def events(story, **options):
    return [replace(event, at=0) for event in events_after(str(story.path), story.records[0].written_at, **options)]


def test_it_gives_what_was_said_and_done_after_a_time_in_order(story):
    story.ask("Fix it").edit(12, by="a9").use("Bash", {"command": "git commit -m Fix"}).say("Done.")
    edit = Edit(0, "/shop/src/cart.py", ("a = 1",), ("a = 2",), (Hunk(12, 1, 1),))
    command = Command(0, "git commit -m Fix")
    assert events(story) == [Message(0, "person", "Fix it"), edit, command, Message(0, "model", "Done.")]
    assert events(story, words=False) == [edit, command]


def test_an_agent_gives_its_prompt_and_its_answer(story):
    call = f"tool{story.now}"
    story.use("Agent", {"prompt": "Mend it"})
    story.ask("<task-notification><tool-use-id>t2</tool-use-id><result>Mended</result></task-notification>")
    assert events(story) == [
        Message(0, "prompt", "Mend it", call),
        Message(0, "answer", "ok", call),
        Message(0, "answer", "Mended", "t2"),
    ]


def test_failed_calls_reads_and_the_clients_own_lines_are_no_events(story):
    story.edit(12, is_error=True).use("Bash", {"command": "cat src/cart.py 2>/dev/null"}).edit(12, by="a0")
    story.ask("<command-name>/cost</command-name>").write("user", "A skill's text", isMeta=True)
    assert events(story, reviewers={"a0"}) == []
