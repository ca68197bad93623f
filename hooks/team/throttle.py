"""Token buckets, kept in the server's one process."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict

MAX_BUCKETS = 10_000


class Throttle:
    def __init__(self) -> None:
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def allows(self, name: str, per_second: float, burst: float) -> bool:
        now = time.time()
        with self._lock:
            left, then = self._buckets.pop(name, (burst, now))
            left = min(left + max(now - then, 0) * per_second, burst)
            self._buckets[name] = (left - 1 if left >= 1 else left, now)
            if len(self._buckets) > MAX_BUCKETS:
                self._buckets.popitem(last=False)
        return left >= 1
