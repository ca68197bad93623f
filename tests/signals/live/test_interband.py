import json
import os
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signals.base.timestamps import format_utc, parse_utc
from signals.live import interband
from signals.live.interband import BEAD, BUDGET, KNOWN, PRESSURE, RULES, Channel
from tests.support.paths import FIXTURES, shared

SAMPLED_AT = 1798166840
SAMPLES = {path.parent.parts[-2:]: json.loads(path.read_text()) for path in FIXTURES.glob("interband/*/*/*.json")}
NOTES = Channel("mine", "notes")
ORANGE = SAMPLES["intercheck", "pressure"]["payload"]


def plant(channel, name, age, now):
    path = Path(channel.folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{}")
    os.utime(path, (now - age, now - age))


@pytest.mark.parametrize("root", [lambda: FIXTURES / "interband", lambda: shared("data", "interband")])
def test_every_signal_of_the_bash_plugins_is_read(monkeypatch, root):
    monkeypatch.setenv("INTERBAND_ROOT", str(root()))
    found = [s.envelope for c in interband.existing_channels() for s in interband.read_all(c, SAMPLED_AT, stale=True)]
    assert found == [json.loads(path.read_text()) for path in sorted(root().glob("*/*/*.json"))]
    assert len(found) == len(KNOWN)


@pytest.mark.parametrize("names", KNOWN)
def test_we_write_the_same_bytes_as_the_bash_library(names):
    [sample], envelope = FIXTURES.joinpath("interband", *names).iterdir(), SAMPLES[names]
    channel, written_at = Channel(*names), parse_utc(envelope["timestamp"])
    interband.publish(channel, sample.stem, envelope["payload"], written_at, session_id="sample-session")
    ours = Path.home().joinpath(".interband", *names, sample.name)
    assert (ours.read_bytes(), ours.stat().st_mode & 0o777) == (sample.read_bytes(), 0o600)


@pytest.mark.parametrize("names", KNOWN)
def test_each_field_of_a_known_type_is_checked(names):
    channel = Channel(*names)
    for field in RULES[channel.type]:
        with pytest.raises(ValueError, match=f"{field} must be"):
            interband.publish(channel, "k", SAMPLES[names]["payload"] | {field: True}, 0)
    assert interband.keys(channel) == []


@pytest.mark.parametrize(
    ("channel", "change"),
    [(BUDGET, {"pct_consumed": 100.1}), (BUDGET, {"total_tokens": -1}), (BEAD, {"phase": "idle"}), (BEAD, {"id": ""})],
)
def test_values_out_of_range_are_rejected(channel, change):
    with pytest.raises(ValueError, match=next(iter(change))):
        interband.publish(channel, "k", SAMPLES[channel.namespace, channel.name]["payload"] | change, 0)


def rewritten(now, **changes):
    return json.dumps(SAMPLES["intercheck", "pressure"] | {"timestamp": format_utc(now)} | changes)


@pytest.mark.parametrize(
    ("spoil", "readable"),
    [
        (lambda now: rewritten(now, version="1.9", extra=1, session_id=""), True),
        (lambda now: rewritten(now, timestamp="today"), True),
        (lambda now: "\ufeff" + rewritten(now) + "\r\n", True),
        (lambda now: rewritten(now - 3600), True),
        (lambda now: rewritten(now - 3601), False),
        (lambda now: rewritten(now)[:-9], False),
        (lambda now: rewritten(now, version="2.0.0"), False),
        (lambda now: rewritten(now, namespace="other"), False),
        (lambda now: rewritten(now, type="other"), False),
        (lambda now: rewritten(now, session_id=None), False),
        (lambda now: rewritten(now, payload=ORANGE | {"level": []}), False),
        (lambda now: rewritten(now, extra="x" * interband.MAX_SIGNAL_BYTES), False),
        (lambda now: '{"version": "1.0", "source": "interspect", "payload": {}}', False),
        (lambda now: "[" * 100_000, False),
        (lambda now: "", False),
    ],
)
def test_stale_truncated_and_foreign_files_are_ignored(clock, spoil, readable):
    interband.publish(PRESSURE, "k", ORANGE, time.time())
    Path(PRESSURE.path("k")).write_text(spoil(time.time()))
    assert (interband.read(PRESSURE, "k", time.time()) is not None) == readable


def test_an_old_file_is_stale_whatever_its_timestamp_says():
    interband.publish(PRESSURE, "k", ORANGE, SAMPLED_AT)
    os.utime(PRESSURE.path("k"), (0, SAMPLED_AT - 3601))
    assert interband.read(PRESSURE, "k", SAMPLED_AT) is None


@given(st.text(min_size=1, max_size=50))
def test_any_key_is_read_back_and_stays_in_its_channel(key):
    interband.publish(NOTES, key, {"key": key}, 0, signal_type="note")
    assert interband.read(NOTES, key, 0).payload == {"key": key}
    assert os.path.dirname(NOTES.path(key)) == NOTES.folder


@pytest.mark.parametrize("name", ["", "..", "a/b", "a\0"])
def test_a_name_that_is_not_one_folder_is_rejected(name):
    with pytest.raises(ValueError, match="one folder"):
        Channel(name, "notes")


@pytest.mark.parametrize(
    ("variables", "left"),
    [
        ({}, 3),
        ({"INTERBAND_RETENTION_SECS": "150"}, 1),
        ({"INTERBAND_RETENTION_SECS": "150", "INTERBAND_RETENTION_INTERCHECK_PRESSURE_SECS": "9000"}, 4),
        ({"INTERBAND_RETENTION_SECS": "150", "INTERBAND_RETENTION_INTERCHECK_PRESSURE_SECS": "soon"}, 3),
        ({"INTERBAND_MAX_FILES": "2"}, 2),
        ({"INTERBAND_MAX_FILES": "2", "INTERBAND_MAX_FILES_INTERCHECK_PRESSURE": "0"}, 3),
    ],
)
def test_pruning_keeps_the_newest_within_retention_and_cap(monkeypatch, variables, left):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for number, age in enumerate((100, 200, 3600, 3601)):
        plant(PRESSURE, f"{number}.json", age, SAMPLED_AT)
    assert interband.prune(PRESSURE, SAMPLED_AT) == 4 - left
    assert interband.keys(PRESSURE) == list("0123"[:left])


def test_pruning_takes_old_temporary_files_and_nothing_else():
    for name, age in ((".interband-tmp.old", 4000), (".interband-tmp.new", 1), ("README", 10**6)):
        plant(NOTES, name, age, SAMPLED_AT)
    interband.prune(NOTES, SAMPLED_AT)
    assert sorted(os.listdir(NOTES.folder)) == [".interband-prune.stamp", ".interband-tmp.new", "README"]


def test_writers_prune_at_most_every_five_minutes(clock):
    now = time.time()
    interband.publish(PRESSURE, "k", ORANGE, now)
    plant(PRESSURE, "old.json", 10**6, now)
    interband.publish(PRESSURE, "k", ORANGE, now + 299)
    assert interband.keys(PRESSURE) == ["k", "old"]
    interband.publish(PRESSURE, "k", ORANGE, now + 300)
    assert interband.keys(PRESSURE) == ["k"]


@given(st.datetimes(datetime(1971, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC)))  # noqa: DTZ001
def test_timestamps_parse_as_the_standard_library_has_them(moment):
    assert parse_utc(moment.isoformat()) == pytest.approx(moment.timestamp(), abs=1e-5, rel=0)


@pytest.mark.parametrize(
    "text", [None, "", "2026-13-01T00:00:00Z", "2026-06-01T00:00:nanZ", "2026-06-01T00:00:00+02:00"]
)
def test_other_timestamps_are_unknown(text):
    assert parse_utc(text) is None
