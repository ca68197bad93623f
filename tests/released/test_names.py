"""Every public name of the release is at its old path, and takes its old arguments. names.py wrote the list."""

import inspect
import subprocess
import sys
from collections import defaultdict
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

from signals.base.moved import MOVED
from tests.support.paths import ROOT

RELEASED = defaultdict(list)
for line in Path(__file__).with_name("names.txt").read_text().splitlines():
    module_name, *words = line.split()
    RELEASED[module_name] += [words] if words else []


def calls_allowed_by(parameters):
    """With the fewest arguments, with all of them by position, and with all of them by name."""
    plain = [p for p in parameters if p[0] not in "*+"]
    named = [p[1:] for p in parameters if p[0] == "+"]
    every_name = {p.rstrip("="): p for p in named}
    yield [p for p in plain if "=" not in p], {p: p for p in named if "=" not in p}
    yield plain, every_name
    if not any(p.startswith("*") for p in parameters):
        yield [], {p.rstrip("="): p for p in plain} | every_name


def problems_of(module, name, *parameters):
    try:
        value = reduce(getattr, name.split("."), module)
    except AttributeError:
        return [f"{name} is gone"]
    if not parameters:
        return []
    try:
        for positional, named in calls_allowed_by(parameters):
            bound = inspect.signature(value).bind(*positional, **named).arguments
            moved = [key for key, given in bound.items() if isinstance(given, str) and given.rstrip("=") != key]
            if moved:
                return [f"{name} takes {moved[0]} where it took {bound[moved[0]]}"]
    except TypeError as error:
        return [f"{name}({', '.join(parameters)}): {error}"]
    return []


@pytest.mark.parametrize("package", sorted({name.partition(".")[0] for name in RELEASED}))
def test_released_names_take_their_old_arguments(package):
    problems = {}
    for path, names in RELEASED.items():
        if path.partition(".")[0] == package:
            module = import_module(path)
            problems[path] = [problem for words in names for problem in problems_of(module, *words)]
    assert {path: found for path, found in problems.items() if found} == {}


def test_an_old_path_gives_the_very_module():
    assert import_module("canaries.git") is import_module(MOVED["canaries.git"])
    assert import_module("canaries.git").__spec__.name == "canaries.routing.git"


@pytest.mark.parametrize(
    "statement", ["from hooks import outbox", "import evidence.score", "from canaries.pages import bars"]
)
def test_an_old_path_can_be_a_programs_first_import(statement):
    assert subprocess.run([sys.executable, "-c", statement], cwd=ROOT).returncode == 0


def test_what_needed_no_settings_still_needs_none(user_home):
    modules = "canaries.notes, evidence.quality_text, hooks.team.joining"
    modules += ", interverse_site.doctor.configuration, interverse_site.groups, interverse_site.routes"
    assert (
        subprocess.run([sys.executable, "-c", f"import {modules}"], cwd=ROOT, env={"HOME": str(user_home)}).returncode
        == 0
    )


def test_a_path_that_never_existed_is_still_not_found():
    with pytest.raises(ModuleNotFoundError, match=r"evidence\.nothing"):
        import_module("evidence.nothing")
