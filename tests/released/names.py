"""`python tests/released/names.py`, run in a checkout of a release, prints that release's public names.

One line is a module, a name in it and, for what can be called, its parameters. `=` marks one with a default.
"""

import ast
import inspect
import os
import sys
from importlib import import_module
from pathlib import Path

PACKAGES = ("canaries", "evidence", "hooks", "interverse_site", "signals")
KINDS = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": "+"}


def parameters(value):
    try:
        signature = inspect.signature(value)
    except (TypeError, ValueError):
        return []
    return [
        KINDS.get(p.kind.name, "") + p.name + ("" if p.default is p.empty else "=")
        for p in signature.parameters.values()
    ]


def defined_in(body):
    """Each public name, with its node."""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names = [node.name]
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = [name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)]
        else:
            continue
        yield from ((name, node) for name in names if not name.startswith("_") and name != "TYPE_CHECKING")


def lines_of(path):
    module = import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
    yield module.__name__
    yield from (f"{module.__name__} {name}" for name in getattr(module, "__all__", ()))
    for name, node in defined_in(ast.parse(path.read_text()).body):
        value = getattr(module, name)
        is_callable = isinstance(node, ast.FunctionDef | ast.ClassDef)
        yield " ".join([module.__name__, name, *(parameters(value) if is_callable else [])])
        for member, inner in defined_in(node.body if isinstance(node, ast.ClassDef) else []):
            if isinstance(inner, ast.FunctionDef):
                yield " ".join([module.__name__, f"{name}.{member}", *parameters(getattr(value, member))])


if __name__ == "__main__":
    import django

    sys.path[0] = os.getcwd()
    os.environ["DJANGO_SETTINGS_MODULE"] = "interverse_site.settings"
    django.setup()
    for package in PACKAGES:
        for path in sorted(Path(package).rglob("*.py")):
            if "migrations" not in path.parts:
                print(*lines_of(path), sep="\n")
