"""Where, inside a checkout, the plugins that we work beside keep their files. On the fast path."""

import os

from signals.base.fastjson import JsonObject
from signals.base.files import read_object

PLUGIN_FOLDER = ".clavain/interspect"
CONFIDENCE_FILE = f"{PLUGIN_FOLDER}/confidence.json"


def review_folders() -> list[str]:
    """Where review output is, unless a synthesis names a folder of its own."""
    return [os.environ.get("CLAVAIN_VERDICT_DIR") or ".clavain/verdicts", ".clavain/quality-gates"]


def unchecked_settings(root: str) -> JsonObject:
    """A project's settings for hooks, to which `evidence.confidence` is too slow."""
    return {key.strip().lower(): value for key, value in read_object(os.path.join(root, CONFIDENCE_FILE)).items()}
