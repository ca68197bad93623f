"""Which checkout an event came from. On the fast path."""

from __future__ import annotations

import os

from signals.base.checkout import Checkout, find_checkout
from signals.base.fastjson import as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def checkout_of(payload: dict[str, Any]) -> Checkout:
    """The payload's `cwd` follows a `cd`; CLAUDE_PROJECT_DIR does not."""
    return find_checkout(os.environ.get("CLAUDE_PROJECT_DIR") or as_text(payload.get("cwd")) or ".")
