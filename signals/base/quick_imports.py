"""Tells Python where our modules are, so that it need not search for them. On the fast path.

A hook imports some 30 small modules from a dozen folders, and the search, which lists each folder, would be a
twentieth of its time. Python's own loader still reads, checks and compiles them.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec, SourceFileLoader
else:  # to import them from `importlib` would cost as much as this module saves
    ModuleSpec, SourceFileLoader = type(__spec__), type(__spec__.loader)

_ROOT = __file__.removesuffix("/signals/base/quick_imports.py")
_OURS = ("hooks", "signals", "evidence", "canaries")


class QuickImporter:
    """Put it first in `sys.meta_path`."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in _OURS:
            return None
        place = f"{_ROOT}/{name.replace('.', '/')}"
        if os.access(f"{place}.py", os.F_OK):
            return _spec(name, place)
        if os.access(f"{place}/__init__.py", os.F_OK):
            spec = _spec(name, f"{place}/__init__")
            spec.submodule_search_locations = [place]
            return spec
        return None


def _spec(name: str, place: str) -> ModuleSpec:
    """As `importlib.util.spec_from_file_location` gives it, for the source file `place` without its `.py`."""
    folder, _, stem = place.rpartition("/")
    spec = ModuleSpec(name, SourceFileLoader(name, f"{place}.py"), origin=f"{place}.py")
    spec.has_location = True
    spec.cached = f"{folder}/__pycache__/{stem}.{sys.implementation.cache_tag}.pyc"  # Python is slow to work it out
    return spec
