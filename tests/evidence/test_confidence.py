import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.confidence import BOUNDS, Confidence, check_confidence, read_confidence
from evidence.project_files import CONFIDENCE_FILE
from tests.support.paths import shared


def read(root, data):
    (root / CONFIDENCE_FILE).parent.mkdir(parents=True)
    (root / CONFIDENCE_FILE).write_bytes(data)
    return read_confidence(str(root))


@pytest.mark.parametrize(
    ("key", "written", "used"),
    [
        ("canary_window_uses", 5000, 1000),
        ("canary_window_days", 0, 1),
        ("canary_window_uses", "ten", 20),
        ("canary_window_uses", True, 20),
        ("canary_alert_pct", 2.5, 20),
        ("canary_noise_floor", 0, 0.1),
        ("canary_judge", "coin", "statistical"),
        ("canary_auto_revert", "yes", False),
    ],
)
def test_a_bad_value_is_clamped_or_defaulted_with_a_warning_that_names_it(key, written, used):
    confidence, [warning] = check_confidence({key: written, "_comment": "ours"})
    assert getattr(confidence, key) == used and key in warning


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_alike_however_it_was_saved(tmp_path, encoding):
    text = json.dumps({"Canary_Judge": "Threshold", "min_events": 9.0}, indent=2).replace("\n", "\r\n")
    assert read(tmp_path, text.encode(encoding)) == (Confidence(min_events=9, canary_judge="threshold"), [])


@pytest.mark.parametrize("data", [b"{,}", b"[]"])
def test_a_file_that_cannot_be_read_gives_the_defaults_and_says_so(tmp_path, data):
    confidence, [warning] = read(tmp_path, data)
    assert confidence == Confidence() and CONFIDENCE_FILE in warning


def test_a_real_file_gives_no_warning(tmp_path):
    assert read(tmp_path, shared("data", "interspect", "confidence.json").read_bytes())[1] == []


@given(st.dictionaries(st.sampled_from(list(BOUNDS)), st.none() | st.integers() | st.floats() | st.text()))
def test_no_value_ends_up_out_of_bounds(values):
    confidence, _ = check_confidence(values)
    assert all(low <= getattr(confidence, key) <= high for key, (low, high) in BOUNDS.items())


@pytest.mark.parametrize(
    ("name", "given", "taken"),
    [
        ("reviewer_roles", {"dry check": "reuse", "bad": 3}, {"dry check": "reuse"}),
        ("reviewer_roles", ["reuse"], {}),
        ("model_prices", {"a": {"Input": 3}, "b": {"output": 1}}, {"a": {"input": 3}}),
        ("model_prices", {"a": {"input": 3, "ouptut": 1}, "b": {"input": -1}, "c": 5}, {}),
    ],
)
def test_a_tables_unusable_entries_are_named_and_left_out(name, given, taken):
    confidence, [warning] = check_confidence({name: given})
    assert getattr(confidence, name) == taken and warning.startswith(f"confidence.json: {name} must")
