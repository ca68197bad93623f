"""The time from starting `demo` to its first answer."""

import statistics
import tempfile
import time

from tests.support.demo import Demo

ROUNDS = 3
TARGET_SECONDS = 20


def main() -> bool:
    times = [_seconds_to_serve() for _ in range(ROUNDS)]
    print(f"serving after {statistics.median(times):.1f} s, at worst {max(times):.1f} s (target: {TARGET_SECONDS} s)")
    return max(times) < TARGET_SECONDS


def _seconds_to_serve():
    with tempfile.TemporaryDirectory() as folder:
        demo = Demo(folder)
        start = time.monotonic()
        with demo:
            assert demo.get("/health").status == 200
            return time.monotonic() - start
