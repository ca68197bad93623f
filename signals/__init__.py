"""Live signals, and the home folder and file primitives that every other package builds on."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

_OURS = ("signals.", "evidence.", "canaries.", "hooks.", "interverse_site.")


class _OldPaths:
    """The last of Python's finders, so it is asked only for modules that are not there."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if not name.startswith(_OURS) or name.startswith("signals.base"):
            return None
        from signals.base.moved import old_path_spec

        return old_path_spec(name)


sys.meta_path.append(_OldPaths())
