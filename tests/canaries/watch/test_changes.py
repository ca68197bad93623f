"""Canaries of a reviewer that goes on running: on our override, or after a change by other hands."""

import pytest

from canaries.evaluation import evaluate_all, evaluate_project
from canaries.models import BlacklistEntry, Canary, Decision, Notification
from canaries.notify.notices import project_notices
from canaries.overrides import acknowledge_alert, apply_override, revert_override
from canaries.reporting.status import claim_unreported, status_report
from canaries.watch.forecast import forecast
from canaries.watch.observed import observe_changes
from canaries.watch.outcome import beside_peers, outcome_remarks, outcome_sentence
from interverse_site.cli.status_text import status_lines
from tests.canaries.watch.test_exclusions import configure, latest, metric

HAIKU = "claude-haiku-4-5"


def run(useful=3, noise=1, **fields):
    return {"found": [1] * (useful + noise), "fates": ["fixed"] * useful + ["left"] * noise, **fields}


def team(peers=None, **own):
    return {"fd-own": run(**own), "fd-api": peers or run(), "fd-data": peers or run()}


def move_to_haiku(history):
    history.clock.shift(1)
    apply_override(history.target(), "fd-own", kind="model", change={"model": "haiku"}, confirmed=True)


def status(history):
    return "\n".join(status_lines(status_report([history.project]), name_projects=False))


@pytest.fixture
def usual(reviews, settings):
    settings.INTERVERSE_NOTIFY_EMAILS = ["team@example.com"]
    reviews.play(15, team())


def outcomes_sent():
    return list(Notification.objects.filter(topic__startswith="canary"))


def test_a_cheaper_model_passes_though_the_code_gets_cleaner(history, reviews, usual):
    assert forecast(history.project, "fd-own", "model")["decision_date"]
    move_to_haiku(history)
    reviews.play(60, team(run(1), useful=1, model=HAIKU))
    [canary] = Canary.objects.all()
    assert (canary.kind, canary.status) == ("model", "passed")
    assert outcome_sentence(canary).startswith("The move of fd-own to haiku did no serious harm")
    useful = metric("useful")
    assert (useful.before, useful.after, useful.expected, useful.peers_after) == pytest.approx((3, 1, 1, 1))

    own, peer, _ = beside_peers(canary)
    assert (own.agent, own.before.runs, own.after.runs, own.after.useful) == ("fd-own", 15, canary.uses_so_far, 1)
    assert own.after.cost_usd == pytest.approx(own.before.cost_usd / 3)
    assert peer.after.cost_usd == pytest.approx(peer.before.cost_usd)


def test_the_forecast_of_a_change_says_which_sessions_it_lacks(history, reviews):
    reviews.play(15, {"fd-api": ()})
    assert "Only sessions in which fd-own reviewed count" in forecast(history.project, "fd-own", "model")["sentence"]


def test_a_model_that_finds_less_is_reverted_by_itself_and_starts_no_other_canary(history, reviews, usual):
    configure(history, canary_auto_revert=True)
    move_to_haiku(history)
    reviews.play(15, team(useful=0, model=HAIKU))
    reviews.play(2, team())
    [canary] = Canary.objects.all()
    assert (canary.status, canary.cause, BlacklistEntry.objects.count()) == ("reverted", "override", 0)
    assert "the move of fd-own to haiku" in outcomes_sent()[0].body


def test_a_revert_after_a_long_override_is_no_observed_change(history, reviews, usual, monkeypatch):
    monkeypatch.setattr("canaries.watch.observed.HISTORY_USES", 30)
    move_to_haiku(history)
    reviews.play(35, {"fd-own": {"found": (), "model": HAIKU}})
    revert_override(history.target(), "fd-own")
    reviews.play(2, team())
    assert not Canary.objects.filter(kind="observed").exists()


def test_only_sessions_under_the_override_count(history, reviews, usual):
    move_to_haiku(history)
    reviews.play(1, team(), adjusted=[])
    reviews.play(1, team())
    reviews.play(1, {"fd-api": run()})
    reviews.play(1, team(model=HAIKU), adjusted=["fd-own"])
    assert list(latest().samples.order_by("ts").values_list("left_out", flat=True)) == [
        "its checkout did not have the override",
        "the agent ran on another model",
        "",
    ]


def test_guidance_is_judged_beside_peers_whatever_the_rule_for_exclusions(history, reviews, usual):
    configure(history, canary_judge="threshold")
    history.clock.shift(1)
    apply_override(history.target(), "fd-own", kind="guidance", change={"text": "No nits."}, confirmed=True)
    reviews.play(30, team(noise=0))
    assert (latest().kind, latest().status) == ("guidance", "passed")


def test_a_model_whose_name_says_nothing_counts_only_if_it_changed(history, reviews):
    reviews.play(2, team(model="arn:profile/one"))
    move_to_haiku(history)
    reviews.play(1, team(model="arn:profile/one"))
    reviews.play(2, team(model="arn:profile/two"))
    assert (latest().sample_count, latest().uses_so_far) == (3, 2)


@pytest.mark.parametrize(("before", "baseline"), [(15, 15), (2, 18)])
def test_an_exclusion_makes_do_with_adjusted_sessions_only_if_it_must(history, reviews, before, baseline):
    reviews.play(before, team())
    move_to_haiku(history)
    reviews.play(16, team(model=HAIKU), adjusted=["fd-own"])
    revert_override(history.target(), "fd-own")
    assert len(history.exclude("fd-own").baseline) == baseline


def test_an_edited_prompt_is_watched_and_its_alert_has_nothing_to_revert(history, reviews, usual):
    configure(history, canary_auto_revert=True)
    reviews.play(1, team(useful=0, prompt_version="v2"))
    assert (latest().kind, latest().uses_so_far, len(latest().baseline)) == ("observed", 1, 15)
    assert "Subject: the edit of fd-own's prompt." in status(history) and not Decision.objects.exists()

    reviews.play(14, team(useful=0, prompt_version="v2"))
    assert (latest().status, latest().modification) == ("alert", None)
    assert outcome_sentence(latest()) == (
        "Reviews got worse since the edit of fd-own's prompt: its useful findings came to 0.0 per run where its peers "
        "lead one to expect 3.0."
    )
    assert "override revert" not in status(history) and "override acknowledge fd-own" in status(history)
    assert "nothing to revert" in outcomes_sent()[0].body
    assert [alert["kind"] for alert in project_notices(history.project)["alerts"]] == ["observed"]
    acknowledge_alert(history.target(), "fd-own")
    assert not Canary.objects.open_alerts().exists()


def test_a_harmless_observed_change_bothers_nobody(reviews, usual):
    reviews.play(30, team(noise=0, model=HAIKU))
    assert latest().status == "passed" and "from claude-sonnet-4-5 to claude-haiku-4-5" in outcome_sentence(latest())
    assert (outcomes_sent(), claim_unreported(), Decision.objects.count()) == ([], [], 0)


@pytest.mark.parametrize(
    ("before", "own"),
    [
        (14, {"prompt_version": "v2"}),
        (15, {"prompt_version": ""}),
        (15, {"model": "claude-sonnet-4-5-20250929[1m]"}),
        (15, {"model": HAIKU, "adjusted": ["fd-own"]}),
    ],
)
def test_what_is_no_observed_change(reviews, before, own):
    reviews.play(before, team())
    reviews.play(2, team(**own))
    assert not Canary.objects.exists()


def test_versions_that_alternate_between_branches_start_one_canary(reviews, usual):
    for _ in range(4):
        reviews.play(2, team(prompt_version="v2"))
        reviews.play(2, team())
    evaluate_all()
    [canary] = Canary.objects.all()
    assert (canary.uses_so_far, canary.sample_count) == (8, 16)


def test_only_the_last_of_several_quick_edits_stays_active(reviews, usual):
    for version in ("v2", "v3", "v4"):
        reviews.play(1, team(prompt_version=version))
    [canary] = Canary.objects.active()
    assert [canary.change[side]["prompt_version"] for side in ("before", "after")] == ["v1", "v4"]


def test_a_version_that_goes_out_of_use_ends_its_canary(reviews, usual):
    reviews.play(1, team(prompt_version="v2"))
    reviews.play(20, team())
    assert latest().status == "inconclusive"


def test_peers_that_changed_too_are_no_yardstick(reviews, usual):
    reviews.play(15, team(run(0, model=HAIKU), useful=0, model=HAIKU))
    assert [canary.status for canary in Canary.objects.all()] == ["alert"] * 3
    assert "With no peer" in outcome_remarks(latest())[0]


@pytest.mark.parametrize("was_undone", [False, True])
def test_an_import_finds_past_changes_in_any_order_and_tells_nobody(history, reviews, settings, was_undone):
    settings.INTERVERSE_NOTIFY_EMAILS = ["team@example.com"]
    sessions = [team()] * 15 + [team(useful=0, prompt_version="v2")] * 15 + [team()] * was_undone
    newest_first = [reviews.records(session) for session in sessions][::-1]
    for start in range(0, len(sessions), 4):
        reviews.import_([record for records in newest_first[start : start + 4] for record in records])
    evaluate_project(history.project, announce=False)
    [canary] = Canary.objects.all()
    assert (canary.status, canary.is_open_alert) == ("alert", not was_undone)
    assert (outcomes_sent(), claim_unreported(), project_notices(history.project)["alerts"]) == ([], [], [])


def test_a_project_with_nothing_new_costs_the_search_one_query(history, usual, django_assert_num_queries):
    with django_assert_num_queries(1):
        observe_changes(history.project)
