import json
import os
import subprocess
import sys
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from signals.base.log import log_path
from signals.companions.greeting import session_greeting
from signals.companions.survey import has_companion, survey
from tests.support.paths import ROOT
from tests.support.plugins import cache_plugin, write_json

MANY = ["interwatch", "intersynth", "interknow", "interpeer", "interrank"]


@pytest.fixture(autouse=True)
def no_programs(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.fixture
def state(user_home):
    return user_home / ".config/interverse"


def tips(session):
    return [line.split()[-1] for line in session_greeting(session, time.time()) if "Tip:" in line]


def test_nothing_is_said_or_written_without_another_plugin_of_the_ecosystem(user_home, state):
    assert session_greeting("s", 0) == []
    cache_plugin(user_home, "interverse", ["interflux"])
    cache_plugin(user_home, "formatter")
    (cache_plugin(user_home, "interflux", MANY) / ".orphaned_at").touch()
    assert session_greeting("s", 0) == []
    assert not state.exists()


def test_the_status_line_and_a_tip_with_its_reason(user_home):
    cache_plugin(user_home, "mine", ["helper"], integrated_features=[{"feature": "Faster runs", "requires": "helper"}])
    assert session_greeting("s", 0) == [
        "[interverse] beads=not-detected | ic=not-detected | plugins=1",
        "[interverse] Tip: mine works better with helper: Faster runs. Run /plugin install helper",
    ]


def test_programs_are_found_on_the_path(user_home, tmp_path, monkeypatch):
    cache_plugin(user_home, "interflux", ["beads"])
    for name in ("bd", "ic"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path / "src"))
    assert session_greeting("s", 0) == ["[interverse] beads=active | ic=not-initialized | plugins=1"]
    write_json(tmp_path / ".clavain/intercore.db", {})
    assert "ic=active" in session_greeting("s", 0)[0]


def test_no_tip_for_what_is_installed_provided_or_optional(user_home):
    cache_plugin(user_home, "interflux", ["old"], version="0.9.0")
    lists = {"recommended": ["intersynth", "interspect", "interstat", "interwatch"], "optional": ["interphase"]}
    cache_plugin(user_home, "interflux", [], version="0.10.0", companions=lists)
    cache_plugin(user_home, "intersynth")
    assert tips("s") == ["interwatch"]


def test_two_tips_a_session_and_three_showings_each(user_home):
    cache_plugin(user_home, "interflux", MANY[:3])
    cache_plugin(user_home, "intermem", MANY[:1])
    assert [tips(f"s{n}") for n in range(7)] == [MANY[:2]] * 3 + [MANY[2:3]] * 3 + [[]]


def test_a_resumed_session_does_not_repeat_a_tip(user_home):
    cache_plugin(user_home, "interflux", MANY[:1])
    assert (tips("s"), tips("s")) == (MANY[:1], [])


def test_the_state_is_shared_with_the_bash_sdk(user_home, state):
    cache_plugin(user_home, "interflux", MANY)
    earlier = {"unknown:interwatch": {"ignores": 1, "dismissed": True}}
    write_json(state / "nudge-state.json", earlier)
    write_json(state / "nudge-session-s.json", {"count": 1})
    (state / ".nudge-s-unknown-intersynth").mkdir()
    assert tips("s") == ["interknow"]
    shown = {"interflux:interknow": {"ignores": 1, "dismissed": False}}
    assert json.loads((state / "nudge-state.json").read_text()) == earlier | shown
    assert json.loads((state / "nudge-session-s.json").read_text()) == {"count": 2}
    assert (state / ".nudge-s-interflux-interknow").is_dir()


@pytest.mark.parametrize(("sessions", "expected"), [(["s"] * 32, 2), ([f"s{n}" for n in range(32)], 3 * len(MANY))])
def test_parallel_starts_keep_the_caps_and_lose_no_record(user_home, state, sessions, expected):
    cache_plugin(user_home, "interflux", MANY)
    code = "import sys, signals.companions.greeting as g; input(); print(g.session_greeting(sys.argv[1], 0))"
    options = {"cwd": ROOT, "env": {"HOME": str(user_home)}, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    starts = [subprocess.Popen([sys.executable, "-S", "-c", code, session], **options) for session in sessions]
    for start in starts:
        os.write(start.stdin.fileno(), b"\n")
    assert sum(start.communicate()[0].count(b"Tip:") for start in starts) == expected
    assert sum(entry["ignores"] for entry in json.loads((state / "nudge-state.json").read_text()).values()) == expected


def test_damaged_state_heals_and_old_sessions_are_forgotten(user_home, state):
    cache_plugin(user_home, "interflux", MANY)
    tips("old")
    for path in state.iterdir():
        os.utime(path, (0, 0))
    (state / "nudge-state.json").write_text('{"interflux:')
    assert tips("../../new") == MANY[:2]
    assert len(list(state.iterdir())) == 4 and not list(state.glob("*old*"))
    assert len(json.loads((state / "nudge-state.json").read_text())) == 2


def test_a_tip_that_cannot_be_counted_is_not_shown(user_home):
    cache_plugin(user_home, "interflux", MANY)
    (user_home / ".config").touch()
    assert tips("s") == []
    with open(log_path()) as log:
        assert "could not be saved" in log.read()


def test_a_manifests_text_stays_text(user_home):
    features = [{"feature": "red\x1b[31m\ntext", "requires": "fine"}]
    cache_plugin(user_home, "mine", ["../up", "a; b", "fine"], integrated_features=features)
    assert session_greeting("s", 0)[1:] == [
        "[interverse] Tip: mine works better with fine: red text. Run /plugin install fine"
    ]


KEYS = st.sampled_from(["companions", "recommended", "optional", "integrated_features", "feature", "requires"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(), lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=8
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(VALUES)
def test_any_manifest_still_gives_the_status_line_and_a_survey(user_home, manifest):
    write_json(cache_plugin(user_home, "interflux") / ".claude-plugin/integration.json", manifest)
    assert session_greeting("s", 0)[0].endswith("plugins=1")
    assert survey()["edges"]


def test_the_plugins_that_interverse_stands_in_for_are_no_companions(user_home):
    cache_plugin(user_home, "interspect", ["interflux"])
    cache_plugin(user_home, "interline")
    assert session_greeting("s", 0) == []
    assert not has_companion(survey()["nodes"])
    cache_plugin(user_home, "interflux")
    assert has_companion(survey()["nodes"])
