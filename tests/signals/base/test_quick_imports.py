import compileall
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

import pytest

from signals.base import quick_imports
from signals.base.quick_imports import QuickImporter
from tests.support.paths import ROOT


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(quick_imports, "_ROOT", str(tmp_path))
    monkeypatch.setattr("sys.pycache_prefix", None)
    (tmp_path / "hooks").mkdir()
    for name in ("__init__.py", "small.py"):
        (tmp_path / "hooks" / name).write_text("ANSWER = 1\n")
    compileall.compile_dir(tmp_path, quiet=True)
    return tmp_path / "hooks/small.py"


def load(name):
    module = module_from_spec(QuickImporter.find_spec(name))
    module.__spec__.loader.exec_module(module)
    return module


@pytest.mark.parametrize("name", ["hooks.fast", "hooks.fast.handler"])
def test_it_finds_what_pythons_own_search_does(name):
    folder = ROOT.joinpath(*name.split(".")[:-1])
    assert QuickImporter.find_spec(name) == PathFinder.find_spec(name, [str(folder)])


def test_a_module_and_its_package_are_loaded(source):
    module = load("hooks.small")
    assert (module.ANSWER, module.__file__) == (1, str(source))
    assert load("hooks").__path__ == [str(source.parent)]


def test_a_module_that_was_edited_or_never_compiled_is_read_from_its_source(source):
    source.write_text("ANSWER = 22\n")
    source.with_name("new.py").write_text("ANSWER = 3\n")
    assert (load("hooks.small").ANSWER, load("hooks.new").ANSWER) == (22, 3)


def test_a_missing_module_and_other_packages_are_left_to_python(source):
    source.unlink()
    assert QuickImporter.find_spec("hooks.small") is QuickImporter.find_spec("json") is None
