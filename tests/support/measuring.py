"""The time and peak memory of a command, for benchmarks."""

import subprocess
import sys
import time
from statistics import median

# A child's peak memory starts from its parent's, so the parent has to be smaller than any hook.
_PEAK = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def timed(command, stdin="", **options):
    """Its seconds and its output."""
    began = time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, **options)
    seconds = time.perf_counter() - began
    assert done.returncode == 0, done.stderr
    return seconds, done.stdout


def with_memory(command, stdin="", **options):
    """Its seconds, its output and its peak resident megabytes."""
    seconds, output = timed([sys.executable, "-E", "-S", "-c", _PEAK, *command], stdin, **options)
    *lines, peak = output.splitlines()
    return seconds, "\n".join(lines), int(peak) * (1 if sys.platform == "darwin" else 1024) / 10**6


def compare(rounds):
    """From pairs of seconds, taken by turns: the second's median in milliseconds, and the median of their ratios.

    A machine's speed drifts within a run, and the two of a pair see the same speed.
    """
    return median(ours for _, ours in rounds) * 1000, median(ours / base for base, ours in rounds)
