import compileall
from importlib.util import module_from_spec

import pytest

from signals.base import quick_imports
from signals.base.quick_imports import QuickImporter


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(quick_imports, "_ROOT", str(tmp_path))
    monkeypatch.setattr("sys.pycache_prefix", None)
    (tmp_path / "hooks").mkdir()
    for name in ("__init__.py", "small.py"):
        (tmp_path / "hooks" / name).write_text("ANSWER = 1\n")
    compileall.compile_dir(tmp_path, quiet=True)
    return tmp_path / "hooks/small.py"


def test_a_compiled_module_and_its_package_are_loaded(source):
    module = module_from_spec(QuickImporter.find_spec("hooks.small"))
    QuickImporter.exec_module(module)
    assert (module.ANSWER, module.__file__) == (1, str(source))
    assert QuickImporter.find_spec("hooks").submodule_search_locations == [str(source.parent)]


@pytest.mark.parametrize("change", ["edited", "deleted", "not compiled", "cut short"])
def test_whatever_is_not_up_to_date_is_left_to_python(source, change):
    [compiled] = source.parent.glob("__pycache__/small.*")
    {
        "edited": lambda: source.write_text("ANSWER = 22\n"),
        "deleted": source.unlink,
        "not compiled": compiled.unlink,
        "cut short": lambda: compiled.write_bytes(compiled.read_bytes()[:30]),
    }[change]()
    assert QuickImporter.find_spec("hooks.small") is None
