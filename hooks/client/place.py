"""Where a session runs, and its project's settings. On the fast path."""

import os

from evidence.project_files import CONFIDENCE_FILE
from signals.base.checkout import Checkout, find_checkout
from signals.base.fastjson import JsonObject, as_dict, as_text
from signals.base.files import read_object
from signals.base.home import is_ci

# This file lies beside a session whose turns are worth reading: it has findings, or may be reviewing by itself.
FOLLOWED = ".followed"


def checkout_of(payload: JsonObject) -> Checkout:
    """The payload's `cwd` follows a `cd`; CLAUDE_PROJECT_DIR does not."""
    return find_checkout(os.environ.get("CLAUDE_PROJECT_DIR") or as_text(payload.get("cwd")) or ".")


def is_job(entrypoint: str) -> bool:
    """Some people's shells set CI. A session in a terminal, an editor or the desktop app is a person's all the same."""
    is_headless = not entrypoint or entrypoint.startswith("sdk") or "action" in entrypoint
    return is_headless and is_ci()


class ProjectSettings:
    """The two that hooks need. `evidence.confidence` is too slow for them."""

    def __init__(self, root: str) -> None:
        written = read_object(os.path.join(root, CONFIDENCE_FILE))
        settings = {key.strip().lower(): value for key, value in written.items()}
        self.enforce_overrides = settings.get("enforce_overrides") is not False
        self.reviewer_roles: dict[str, str] = as_dict(settings.get("reviewer_roles"))
