"""Loads our own modules straight from their compiled files. On the fast path.

A hook imports some 30 small modules, and Python's search for each costs more than running it. Whatever is not
plainly compiled and up to date is left to Python, which also compiles it for the next time.
"""

import marshal
import os
import sys
from _frozen_importlib import ModuleSpec  # importlib.machinery would import importlib and warnings
from _frozen_importlib_external import MAGIC_NUMBER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, ModuleType

_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_OURS = ("hooks", "signals", "evidence", "canaries")
_COMPILED = f"{sys.implementation.cache_tag}.pyc"


class QuickImporter:
    """Put it first in `sys.meta_path`."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in _OURS:
            return None
        place = f"{_ROOT}/{name.replace('.', '/')}"
        folder, _, stem = place.rpartition("/")
        if code := _current_code(folder, stem):
            return ModuleSpec(name, cls, loader_state=(code, f"{place}.py"))  # type: ignore[arg-type]
        if code := _current_code(place, "__init__"):
            spec = ModuleSpec(name, cls, loader_state=(code, f"{place}/__init__.py"))  # type: ignore[arg-type]
            spec.submodule_search_locations = [place]
            return spec
        return None

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: "ModuleType") -> None:
        code, module.__file__ = module.__spec__.loader_state  # type: ignore[union-attr]
        exec(code, module.__dict__)


def _current_code(folder: str, stem: str) -> "CodeType | None":
    """As in PEP 552, a compiled file starts with the time and the size of the source that it was made from."""
    try:
        source = os.stat(f"{folder}/{stem}.py")
        with open(f"{folder}/__pycache__/{stem}.{_COMPILED}", "rb", buffering=0) as file:
            data = file.read()
        stamp = (int(source.st_mtime) & 0xFFFFFFFF).to_bytes(4, "little") + source.st_size.to_bytes(4, "little")
        return marshal.loads(data[16:]) if data[:16] == MAGIC_NUMBER + bytes(4) + stamp else None
    except (OSError, EOFError, ValueError):
        return None
