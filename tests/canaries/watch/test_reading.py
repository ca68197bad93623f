"""Canaries of teams that read their reviews always, sometimes, late or never."""

import pytest

from canaries.evaluation import evaluate_due
from canaries.watch.forecast import forecast
from tests.canaries.watch.test_changes import HAIKU, move_to_haiku
from tests.canaries.watch.test_exclusions import latest, metric

DAY = 86400
USUAL = {"fd-own": (1, 1, 1, 2)}
# Without a reader, one fix in four is seen.
UNREAD = {"fd-own": {"found": USUAL["fd-own"], "fates": ["fixed"], "basis": "edit"}}


def play_read(reviews, sessions, team, found=None, **options):
    played = [reviews.records(team, **options) for _ in range(sessions)]
    reviews.history.store([record for own in played for record in (*own, reviews.reading(own, found=found))])


def wait(history, days):
    history.clock.shift(days * DAY)
    evaluate_due()


@pytest.fixture
def moved(history, reviews):
    play_read(reviews, 15, USUAL)
    move_to_haiku(history)


@pytest.mark.parametrize(("team", "status"), [(UNREAD, "passed"), ({"fd-own": (2,)}, "alert")])
def test_once_reading_stops_it_watches_what_is_reported_and_says_so(history, reviews, moved, team, status):
    play_read(reviews, 2, USUAL, model=HAIKU)
    reviews.play(25, team, model=HAIKU)
    assert (latest().status, metric("useful").after) == ("active", 4)
    assert "not known for 25 unread sessions" in latest().verdict_reason
    wait(history, 3)
    assert (latest().status, latest().effect.effect) == (status, None)
    assert "Too few of the later reviews have been read" in latest().verdict_reason


@pytest.mark.parametrize(("fate", "status"), [("fixed", "passed"), ("dismissed", "alert")])
def test_it_waits_for_readings_that_come_after_its_last_sample(history, reviews, moved, fate, status):
    played = [reviews.records(UNREAD, model=HAIKU) for _ in range(61)]
    history.store([record for own in played for record in own])
    assert latest().status == "active"
    history.store([reviews.reading(own, fate) for own in played])
    assert (latest().status, latest().effect.effect) == (status, float(fate == "fixed"))


def test_reading_that_begins_with_the_change_is_no_improvement(history, reviews):
    reviews.play(15, UNREAD)
    assert (
        "Too few of the earlier reviews have been read" in forecast(history.project, "fd-own", "model")["warnings"][-1]
    )
    move_to_haiku(history)
    play_read(reviews, 30, USUAL, model=HAIKU)
    assert (latest().status, latest().effect.effect, latest().effect.improved) == ("passed", None, False)
    assert "sees only how many are reported" in latest().verdict_reason


def test_prose_that_nobody_reads_any_more_is_neither_lost_nor_cleared(history, reviews):
    for _ in range(8):
        play_read(reviews, 1, {"fd-own": None}, found=("One", "Two", "Three"))
        play_read(reviews, 1, {"fd-own": ()})
    move_to_haiku(history)
    played = [reviews.records({"fd-own": found}, model=HAIKU) for found in (None, ()) * 30]
    history.store([record for own in played for record in own])
    wait(history, 3)
    assert latest().status == "inconclusive"


def test_serious_findings_known_to_be_useless_are_no_loss_once_reading_stops(history, reviews):
    played = [reviews.records({"fd-api": (1, 1, 1), "fd-gone": (0,) * 6}) for _ in range(15)]
    readings = [reviews.reading(own) for own in played]
    for reading in readings:
        reading["runs"][1]["findings"] = [each | {"fate": "dismissed"} for each in reading["runs"][1]["findings"]]
    history.store([record for own in played for record in own] + readings)
    history.exclude("fd-gone")
    reviews.play(20, {"fd-api": (1, 1, 1)})
    wait(history, 3)
    assert (latest().status, metric("serious").before) == ("passed", 3)
