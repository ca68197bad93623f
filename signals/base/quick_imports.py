"""Tells Python where our modules are, so that it need not search for them. On the fast path.

A hook imports some 30 small modules from a dozen folders, and the search, which lists each folder, would be a
twentieth of its time. Python's own loader still reads, checks and compiles them.
"""

import os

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
        for source in (f"{place}.py", f"{place}/__init__.py"):
            if os.access(source, os.F_OK):
                spec = ModuleSpec(name, SourceFileLoader(name, source), origin=source)
                spec.has_location = True
                if source.endswith("/__init__.py"):
                    spec.submodule_search_locations = [place]
                return spec
        return None
