import json
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
SHARED = ROOT.parent / "shared"


def shared(*parts):
    """A path in the optional folder of outside data and tools. Skips the test where it is absent."""
    path = SHARED.joinpath(*parts)
    if not path.exists():
        pytest.skip(f"needs {'/'.join(parts)} from the optional folder of outside data")
    return path


def payload(name, **changes):
    """A captured hook or status-line payload."""
    return json.loads((FIXTURES / "payloads" / f"{name}.json").read_text()) | changes
