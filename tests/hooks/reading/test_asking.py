import os
import shlex
import signal
from multiprocessing import get_context

import pytest
from pydantic import BaseModel

from evidence.reader.questions import BadAnswer, Question
from hooks.reading import asking
from hooks.reading.asking import Asker, account, spent_today
from hooks.reading.consent import setup_by_hand
from tests.support.reader import reader_here, wait_until


class Count(BaseModel):
    count: int


def checked(answer):
    if answer.count < 0:
        raise BadAnswer("it is below nought")
    return {"count": answer.count}


def question(key="sheep", text="Three sheep."):
    return Question(key, "Count them.", text, Count, checked)


def ask(*questions, is_worker=False):
    return list(Asker(setup_by_hand(), is_worker=is_worker).ask(questions or [question()]))


def states(*questions, is_worker=False):
    return [result.state for result in ask(*questions, is_worker=is_worker)]


@pytest.fixture
def reader(tmp_path, monkeypatch):
    return reader_here(tmp_path, monkeypatch, {"count": 3})


def test_a_question_is_paid_for_once_however_its_text_changes(reader):
    (first,), (again,) = ask(), ask(question(text="Three sheep and a goat."))
    assert (first.state, again.state) == ("answered", "known")
    assert first.kept["answer"] == again.kept["answer"] == {"count": 3}
    (prompt,) = reader.prompts
    assert prompt.startswith("Count them.") and '"required":["count"]' in prompt and prompt.endswith("Three sheep.\n")


def test_an_answer_may_stand_in_a_fence(reader):
    reader.answers('```json\n{"count": 3}\n```')
    assert states() == ["answered"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_answer_may_follow_a_byte_order_mark(reader, monkeypatch, tmp_path, encoding):
    (tmp_path / "answer").write_text('{"count": 3}', encoding)
    monkeypatch.setenv("INTERVERSE_READER_COMMAND", shlex.join(["cat", str(tmp_path / "answer")]))
    assert ask()[0].kept["answer"] == {"count": 3}


def test_what_a_reader_writes_past_the_limit_is_not_read(reader):
    reader.answers(" " * asking.MAX_STATE_BYTES + '{"count": 3}')
    assert "did not answer with JSON" in ask()[0].why


def test_ask_again_later_is_no_failure(reader):
    reader.answers("", status=75)
    assert [state for _ in range(4) for state in states(is_worker=True)] == ["later"] * 4
    with account() as state:
        assert (state["problem"], spent_today(state)) == ("", 0)
    reader.answers({"count": 3})
    assert states() == ["answered"]


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        ("Three, I think.", 0, "did not answer with JSON"),
        ({"count": "many"}, 0, "does not fit the schema at count"),
        ({"count": -1}, 0, "was refused: it is below nought"),
        ("out of memory", 2, "exited with status 2. out of memory"),
    ],
)
def test_a_failure_is_named_and_tried_three_times_at_most(reader, answer, status, cause):
    reader.answers(answer, status=status)
    results = [result for _ in range(5) for result in ask()]
    assert all(result.state == "failed" and cause in result.why for result in results)
    assert len(reader.prompts) == 3


def test_the_worker_never_pays_again_for_a_bad_answer_but_a_person_may(reader):
    reader.answers({"count": -1})
    assert states(is_worker=True) == states(is_worker=True) == ["failed"]
    assert len(reader.prompts) == 1
    reader.answers({"count": 3})
    assert states() == ["answered"]


def test_another_model_starts_afresh(reader, monkeypatch):
    reader.answers({"count": -1})
    for _ in range(3):
        ask()
    reader.answers({"count": 3})
    monkeypatch.setenv("INTERVERSE_READER_MODEL", "opus")
    assert states() == ["answered"]


def test_it_stops_after_some_failures_in_a_row(reader):
    reader.answers("no credit", status=1)
    found = states(*map(question, "abcdefghijkl"))
    assert found.count("failed") == len(reader.prompts) < 12 and found.count("later") == 12 - len(reader.prompts)


def test_the_worker_keeps_to_its_dollars_a_day_and_a_person_is_not_held_to_them(reader, monkeypatch, clock):
    likely = question().likely_cost("sonnet")
    monkeypatch.setenv("INTERVERSE_READER_DOLLARS_A_DAY", str(3.5 * likely))
    questions = [question(key) for key in "abcde"]
    assert states(*questions, is_worker=True) == ["answered"] * 2 + ["later"] * 3
    clock.shift(86400)
    assert states(*questions, is_worker=True) == ["known"] * 2 + ["answered"] * 2 + ["later"]
    assert states(questions[-1]) == ["answered"]


def test_a_few_calls_run_at_a_time(reader):
    def questions():
        yield from map(question, "abcd")
        wait_until(lambda: len(reader.prompts) == 4)  # none has answered yet
        reader.release()
        yield question("e")

    reader.answers({"count": 3}, waits=True)
    assert [result.state for result in Asker(setup_by_hand()).ask(questions())] == ["answered"] * 5


def test_neither_a_second_process_nor_a_kill_pays_twice(reader):
    reader.answers({"count": 3}, waits=True)
    first = get_context("fork").Process(target=ask)
    first.start()
    wait_until(lambda: reader.prompts)
    assert states() == ["later"]
    os.kill(first.pid, signal.SIGKILL)
    assert states() == ["later"]
    reader.release()
    wait_until(lambda: states() != ["later"])
    first.join()
    assert ask()[0].kept["answer"] == {"count": 3} and len(reader.prompts) == 1


def test_a_reader_that_hangs_is_ended(reader, monkeypatch):
    monkeypatch.setattr(asking, "CALL_SECONDS", 0.1)
    reader.answers({"count": 3}, waits=True)
    assert "gave no answer within" in ask()[0].why
    monkeypatch.setattr(asking, "CALL_SECONDS", 60)
    reader.release()
    assert states() == ["answered"]


def test_a_missing_program_is_named_and_costs_no_try(reader, monkeypatch, tmp_path):
    monkeypatch.setenv("INTERVERSE_READER_COMMAND", "no-such-reader --fast")
    assert "no-such-reader, which INTERVERSE_READER_COMMAND names, was not found" in ask()[0].why
    monkeypatch.delenv("INTERVERSE_READER_COMMAND")
    monkeypatch.setenv("PATH", str(tmp_path))
    for _ in range(4):
        first, second = ask(question("a"), question("b"))
        assert first.why.startswith("Claude Code (`claude`) was not found") and "again" not in first.why
        assert second.state == "later"
