import time

from signals.live.interband import BUDGET, PULSE_PRESSURE, publish
from signals.live.live_sessions import LiveSession, live_sessions
from tests.hooks import live_session


def test_a_session_is_listed_with_its_figures_until_it_ends(tmp_path, clock, monkeypatch):
    monkeypatch.setenv("INTERSTAT_TOKEN_BUDGET", "1000")
    session = live_session.LiveSession(tmp_path, time.time(), "a:b")
    session.reply(live_session.LIMIT * 7 // 10)
    session.spend(1300)
    session.send()
    assert live_sessions(session.now + 5) == [LiveSession("a:b", "yellow", 70, 256_900, 130, 1300, 5)]
    session.send("session_end_other_print")
    assert live_sessions(session.now) == []


def test_other_plugins_sessions_are_listed_latest_first_for_an_hour(clock):
    now, red = time.time(), {"level": "red", "pressure": 121, "est_tokens": 9, "ts": 1}
    publish(PULSE_PRESSURE, "earlier", red, now - 60)
    publish(PULSE_PRESSURE, "gone", red, now - 3601)
    publish(BUDGET, "later", {"pct_consumed": 60, "total_tokens": 6, "session_id": "later", "ts": 1}, now)
    assert live_sessions(now) == [
        LiveSession("later", None, None, None, 60, 6, 0),
        LiveSession("earlier", "red", None, 9, None, None, 60),
    ]
