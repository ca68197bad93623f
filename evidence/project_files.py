"""Where, inside a checkout, the plugins that we work beside keep their files. On the fast path."""

import os

PLUGIN_FOLDER = ".clavain/interspect"
CONFIDENCE_FILE = f"{PLUGIN_FOLDER}/confidence.json"


def review_folders() -> list[str]:
    """Where review output is, unless a synthesis names a folder of its own."""
    return [os.environ.get("CLAVAIN_VERDICT_DIR") or ".clavain/verdicts", ".clavain/quality-gates"]
