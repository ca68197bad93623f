import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from canaries.routing.survey import stated_settings
from evidence.confidence import Confidence, check_confidence, clean_settings, read_confidence, with_settings
from evidence.project_files import CONFIDENCE_FILE
from tests.support.paths import shared
from tests.support.sandbox import git, make_repository

BOUNDS = {"min_events": (0, 1_000_000), "min_agent_wrong_pct": (0, 100), "canary_window_days": (1, 365)}


def read(root, data):
    (root / CONFIDENCE_FILE).parent.mkdir(parents=True, exist_ok=True)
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
def test_a_file_that_cannot_be_read_gives_the_defaults_without_details_and_says_so(tmp_path, data):
    confidence, [warning] = read(tmp_path, data)
    assert confidence == Confidence(store_finding_details=False) and warning.startswith(CONFIDENCE_FILE)
    assert stated_settings(str(tmp_path)) == {}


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
        ("reviewer_prices", {"a": {"Per_Month": 40}, "b": {"per_month": 1, "per_review": 1}}, {"a": {"per_month": 40}}),
        ("reviewer_prices", {"a": {"per_review": 0}, "b": {"monthly": 1}, "c": 40}, {"a": {"per_review": 0}}),
    ],
)
def test_a_tables_unusable_entries_are_named_and_left_out(name, given, taken):
    confidence, [warning] = check_confidence({name: given})
    assert getattr(confidence, name) == taken and warning.startswith(f"confidence.json: {name} must")


def test_an_unknown_key_is_warned_of_but_not_the_bash_plugins_own():
    confidence, warnings = check_confidence({"canary_window_day": 3, "colour": 1, "autonomy": True, "$schema": ""})
    assert confidence == Confidence()
    assert warnings == [
        "confidence.json: canary_window_day is not a setting. Did you mean canary_window_days?",
        "confidence.json: colour is not a setting.",
    ]


@pytest.mark.parametrize(
    "written", [{"store_finding_details": "false"}, {"store_finding_details": 0}, {"store_findings_detail": False}]
)
def test_a_no_to_details_holds_although_it_is_misspelt(written):
    confidence, warnings = check_confidence(written)
    assert not confidence.store_finding_details and len(warnings) == 1


def test_a_missing_file_changes_no_setting_and_a_missing_key_takes_its_default(tmp_path):
    stored = {"min_events": 9, "store_finding_details": False}
    assert with_settings(stored, stated_settings(str(tmp_path))) == stored
    read(tmp_path, b"{}")
    after = check_confidence(with_settings(stored, stated_settings(str(tmp_path))))[0]
    assert after == Confidence(store_finding_details=False)


def test_only_a_yes_that_is_later_than_the_no_turns_details_on(tmp_path):
    root, stored = make_repository(tmp_path / "shop"), {}

    def commit(day, **settings):
        read(root, json.dumps(settings).encode())
        git(root, "add", "-A")
        git(root, "commit", "-qm", "Settings", f"--date=2026-01-{day:02}T12:00:00Z")

    def stores_details_after_reporting(branch):
        git(root, "checkout", "-q", branch)
        stored.update(with_settings(stored, clean_settings(stated_settings(str(root)))))
        return check_confidence(stored)[0].store_finding_details

    git(root, "branch", "no-file")
    commit(1, store_finding_details=True)
    git(root, "branch", "old-yes")
    commit(2, store_finding_details=False)
    assert [stores_details_after_reporting(name) for name in ("main", "no-file", "old-yes")] == [False] * 3
    commit(3, store_finding_details=True, min_events=9)
    assert not stores_details_after_reporting("old-yes")
    assert not with_settings(stored, clean_settings({"store_finding_details": True}))["store_finding_details"]
    git(root, "checkout", "-q", "main")
    commit(4, store_finding_details=True)
    assert [stores_details_after_reporting(name) for name in ("main", "no-file")] == [True, True]


def test_a_clock_that_is_ahead_cannot_put_a_no_in_the_future(clock):
    assert clean_settings({"store_finding_details": False, "_details_since": 4e9})["_details_since"] == time.time()
