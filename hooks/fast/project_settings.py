"""The two settings of a project that hooks need. On the fast path, which `evidence.confidence` is too slow for."""

from __future__ import annotations

import os

from evidence.project_files import CONFIDENCE_FILE
from signals.base.fastjson import as_dict
from signals.base.files import read_object


class ProjectSettings:
    def __init__(self, root: str) -> None:
        written = read_object(os.path.join(root, CONFIDENCE_FILE))
        settings = {key.strip().lower(): value for key, value in written.items()}
        self.enforce_overrides = settings.get("enforce_overrides") is not False
        self.reviewer_roles: dict[str, str] = as_dict(settings.get("reviewer_roles"))
