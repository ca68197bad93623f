"""An import's progress, on stderr: a bar in a terminal, else a line for each tenth."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

QUIET_SECONDS = 1

Advance = Callable[[int], None]


@contextmanager
def progress(console: Console, doing: str, total: int) -> Iterator[Advance]:
    """Gives a function to call with the amount done so far."""
    if console.is_terminal:
        from rich.progress import Progress

        with Progress(console=console, transient=True, auto_refresh=False) as bar:  # a thread would hinder forking
            task = bar.add_task(doing, total=total)
            yield lambda done: bar.update(task, completed=done, refresh=True)
        return
    console.print(f"{doing}...")
    shown, shown_at = 0, time.monotonic()

    def advance(done: int) -> None:
        nonlocal shown, shown_at
        if (tenths := min(10 * done // max(total, 1), 10)) > shown and time.monotonic() - shown_at >= QUIET_SECONDS:
            shown, shown_at = tenths, time.monotonic()
            console.print(f"  {tenths}0%")

    yield advance
