import time

from signals.live.interband import BUDGET, PRESSURE, publish
from tests.support.console import member, visit
from tests.support.plugins import cache_plugin


def test_live_sessions_show_their_level_in_words_and_their_budget(db, clock):
    viewer = member("vera", "viewer")
    assert "No session has signalled" in visit(viewer, "signals").text
    pressure = {"level": "orange", "pressure": 9, "est_tokens": 140_000, "pct_to_compaction": 84, "ts": 1}
    publish(PRESSURE, "busy", pressure, time.time() - 120)
    publish(BUDGET, "busy", {"pct_consumed": 60, "total_tokens": 6, "session_id": "busy", "ts": 1}, time.time() - 120)
    text = visit(viewer, "signals").text
    assert "Context pressure: orange 84% of the way to compaction" in text and "Token budget: 60% spent" in text
    assert "Last signal 2 minutes ago" in text and "Only from the machine that runs this server" in text


def test_the_graph_tells_working_links_from_missing_companions(db, user_home):
    cache_plugin(user_home, "interflux")
    cache_plugin(user_home, "homemade", ["unheard-of"])
    page = visit(member("vera", "viewer"), "signals")
    drawing = page.context["drawing"]
    states = {(edge["from"], edge["to"]): edge["state"] for edge in drawing["edges"]}
    assert states["interverse", "interflux"] == states["interflux", "interstat"] == "working"
    assert (states["homemade", "unheard-of"], states["internext", "interject"]) == ("missing", "idle")
    assert len({node["y"] for node in drawing["right"]}) == len(drawing["right"])
    assert "✓ interflux" in page.text and "+ unheard-of" in page.text
    assert "unheard-of Recommended for homemade" in page.text


def test_with_no_companion_installed_none_is_urged(db):
    assert "/plugin install" not in visit(member("vera", "viewer"), "signals").text
