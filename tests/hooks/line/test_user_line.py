import os

import pytest

from hooks.line import MAX_OUTPUT_BYTES, run_user_line


def test_a_command_that_hangs_is_stopped():
    pid = int(run_user_line("echo $$; exec sleep 600", b"", seconds=1))
    with pytest.raises(ProcessLookupError):
        os.getpgid(pid)


def test_endless_output_is_cut():
    assert len(run_user_line("yes", b"")) == MAX_OUTPUT_BYTES


@pytest.mark.parametrize(("command", "output"), [("wc -c", b"500000"), ("echo deaf", b"deaf")])
def test_a_large_payload_does_not_block_whether_or_not_it_is_read(command, output):
    assert run_user_line(command, b"x" * 500_000, seconds=60).strip() == output


def test_a_job_left_in_the_background_is_neither_awaited_nor_stopped():
    pid = int(run_user_line("sleep 600 & echo $!", b"", seconds=600))
    assert os.getpgid(pid)
    os.kill(pid, 9)
