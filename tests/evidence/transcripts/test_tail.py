import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.transcripts import tail
from tests.hooks.live_session import reply_line
from tests.support.paths import FIXTURES

CAPTURED = FIXTURES / "transcripts" / "-home-dev-shop" / "985e2cf1-59d9-4996-8447-dbca908aa02f.jsonl"
REPLY = reply_line("m", input_tokens=1, cache_creation_input_tokens=20, cache_read_input_tokens=300, output_tokens=9)


def tokens_in(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    reading = tail.last_reading(str(path))
    return reading and reading.tokens


def test_a_captured_transcript_gives_its_last_reply():
    assert tail.last_reading(str(CAPTURED)).tokens == 17_012


def test_a_compaction_after_the_last_reply_gives_its_own_figure(tmp_path):
    lines = CAPTURED.read_text().splitlines(keepends=True)
    boundary = next(number for number, line in enumerate(lines) if '"compact_boundary"' in line)
    assert tokens_in(tmp_path / "t", "".join(lines[: boundary + 1])) == 2737


@pytest.mark.parametrize(
    "later",
    [
        reply_line("error", input_tokens=0),
        REPLY.replace("300", "7").replace("{", '{"isSidechain": true, ', 1),
        REPLY.replace("300", "7").replace('"type": "assistant"', '"type": "api-request-blob"'),
        REPLY.replace("300", "7")[:-9],
        '{"type": "assistant", "message": {"usage": [1]}}\n',
        '{"type": "user", "text": "compact_boundary"}\n',
    ],
)
def test_lines_that_are_no_reply_of_the_main_thread_are_passed_over(tmp_path, later):
    assert tokens_in(tmp_path / "t", REPLY + later) == 321


@pytest.mark.parametrize("text", ["\ufeff" + REPLY, REPLY.replace("\n", "\r\n\r\n"), REPLY.rstrip()])
def test_a_transcript_that_an_editor_saved_reads_alike(tmp_path, text):
    assert tokens_in(tmp_path / "t", text) == 321


@given(before=st.integers(0, 200_000), inside=st.integers(0, 200_000), after=st.integers(0, 600_000), junk=st.binary())
def test_the_last_reply_is_found_wherever_the_reads_cut_it(tmp_path_factory, before, inside, after, junk):
    reply = reply_line("m", content=["x" * inside], input_tokens=5)
    text = REPLY + "y" * before + "\n" + reply + "z" * after + "\n"
    assert tokens_in(tmp_path_factory.getbasetemp() / "cut.jsonl", text.encode() + junk) == 5


def test_only_the_tail_is_read(tmp_path):
    assert tokens_in(tmp_path / "t", REPLY + "{}\n" * tail.CONTEXT_TAIL_BYTES) is None


def test_what_is_no_file_gives_nothing(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    paths = [str(tmp_path), str(tmp_path / "pipe"), str(tmp_path / "absent"), "", "a\0b"]
    assert [tail.last_reading(path) for path in paths] == [None] * 5


def test_the_last_skill_is_the_last_one_called(tmp_path):
    calls = [{"type": "tool_use", "name": "Skill", "input": {"skill": name}} for name in ("first", "second")]
    (tmp_path / "t").write_text(reply_line("m", content=calls) + json.dumps({"type": "user", "text": "Skill"}) + "\n")
    assert tail.last_skill(str(tmp_path / "t")) == "second"
