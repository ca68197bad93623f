"""Where a session runs. On the fast path."""

from __future__ import annotations

import os

from signals.base.checkout import Checkout, find_checkout
from signals.base.fastjson import as_text
from signals.base.home import is_ci

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


# This file lies beside a session whose turns are worth reading: it has findings, or may be reviewing by itself.
FOLLOWED = ".followed"


def checkout_of(payload: dict[str, Any]) -> Checkout:
    """The payload's `cwd` follows a `cd`; CLAUDE_PROJECT_DIR does not."""
    return find_checkout(os.environ.get("CLAUDE_PROJECT_DIR") or as_text(payload.get("cwd")) or ".")


def is_job(entrypoint: str) -> bool:
    """Some people's shells set CI. A session in a terminal, an editor or the desktop app is a person's all the same."""
    is_headless = not entrypoint or entrypoint.startswith("sdk") or "action" in entrypoint
    return is_headless and is_ci()
