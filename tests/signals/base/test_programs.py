import os
import signal

import pytest

from signals.base.programs import run_program

PATH = {"PATH": "/usr/bin:/bin"}


def test_a_job_left_in_the_background_is_neither_waited_for_nor_ended():
    done = run_program(["sh", "-c", "sleep 60 & echo $!; echo oops >&2; exit 3"], PATH, 30)
    os.kill(int(done.stdout), signal.SIGTERM)  # raises if it has been ended
    assert (done.returncode, done.stderr) == (3, "oops\n")


def test_a_program_that_takes_too_long_is_ended():
    with pytest.raises(TimeoutError):
        run_program(["sleep", "60"], PATH, 0.05)
