import pytest
from django.core.management import CommandError, call_command

from canaries.deciding.drafts import guidance_from_findings
from canaries.deciding.proposal_preview import override_preview
from canaries.marks import mark_finding
from canaries.models import Proposal
from canaries.overrides import apply_override, keep_agent, propose_override, revert_override
from evidence.models import Finding
from evidence.quality import agent_quality
from signals.base.refusal import Refusal
from tests.canaries.histories import store_quietly
from tests.support import months
from tests.support.months import OPUS, Reviewer
from tests.support.sessions import Session, report

DAY = 86400
PEERS = {"fd-sharp": [0, 1], "fd-steady": [1]}


def proposed():
    return sorted(Proposal.objects.filter(status="open", kind="exclude").values_list("name", flat=True))


def reviews(history, count, runs):
    with history.at_once():
        for _ in range(count):
            history.session(runs)


def kinds_proposed():
    return {proposal.name: (proposal.kind, proposal.change) for proposal in Proposal.objects.open()}


def test_silence_is_proposed_but_not_small_findings_that_are_open_nor_a_built_in_agent(history):
    reviews(history, 18, PEERS | {"fd-silent": [], "fd-minor": [2, 2, 2, 2], "Explore": []})
    reviews(history, 2, PEERS | {"fd-silent": [], "fd-minor": [2], "fd-new": []})
    score = {quality.key: quality.score for quality in agent_quality([history.project])}
    assert score["fd-silent"].value < score["fd-minor"].value
    assert score["fd-new"].high > 2 * score["fd-silent"].high
    assert proposed() == ["fd-silent"]
    assert Proposal.objects.get(name="fd-silent").preview["tokens_saved"] == 20_000


def test_each_kind_is_proposed_from_its_advice_with_its_preview(history):
    team = {
        "fd-good": Reviewer([1], "fixed"),
        "fd-loud": Reviewer([0] * 10, "left " * 119 + "fixed"),
        "fd-dear": Reviewer([1], "fixed", model=OPUS, tokens=100_000),
        "skill:dear": Reviewer([1], "fixed", model=OPUS, tokens=100_000),
        "fd-fussy": Reviewer([2, 2], "fixed dismissed"),
        "fd-wordy": Reviewer(None),
    }
    months.reviews(history, 12, team)
    draft = guidance_from_findings(history.project, "fd-fussy")
    assert draft and kinds_proposed() == {
        "fd-loud": ("exclude", {}),
        "fd-dear": ("model", {"model": "sonnet"}),
        "fd-fussy": ("guidance", {"text": draft}),
        "fd-wordy": ("guidance", {"findings_index": True}),
    }
    loud, dear = (Proposal.objects.get(name=name).preview for name in ("fd-loud", "fd-dear"))
    assert (loud["dollars_saved"], loud["findings_lost"], loud["serious_lost"]) == (1.8, 1, 1)
    assert Finding.objects.filter(agent="fd-loud").lost_without_agent().count() == 1
    assert "saved $1.80" in loud["saves"] and dear["dollars_saved"] == 12 * (2.5 - 1.5)
    months.reviews(history, 1, team)
    assert Proposal.objects.count() == 4


def test_a_proposals_draft_drops_a_finding_that_is_marked_useful(history):
    months.reviews(history, 12, {"fd-fussy": Reviewer([2, 2], "fixed dismissed")})
    quoted = Finding.objects.filter(fate="dismissed").latest("ts")
    assert f'"{quoted.title}"' in Proposal.objects.get().change["text"]
    mark_finding(quoted, "useful", "Ana")
    assert f'"{quoted.title}"' not in Proposal.objects.open().get().change["text"]


def test_nothing_is_proposed_on_guessed_fates(history):
    guessed = {
        "fd-loud": Reviewer([0] * 5, "left", basis="words"),
        "fd-fussy": Reviewer([2], "dismissed", basis="words"),
    }
    months.reviews(history, 20, guessed | {"fd-good": Reviewer([1], "fixed")})
    assert kinds_proposed() == {}


def test_a_guessed_dismissal_is_not_drafted_from(history):
    months.reviews(history, 2, {"fd-fussy": Reviewer([2], "dismissed")})
    guessed, stated = Finding.objects.all()
    Finding.objects.filter(pk=guessed.pk).update(fate_basis="words")
    draft = guidance_from_findings(history.project, "fd-fussy")
    assert stated.title in draft and guessed.title not in draft


def test_the_preview_says_what_is_not_known_of_unread_reports(history):
    reviews(history, 2, {"fd-a": [2], "fd-b": [1]})
    assert "2 of its 2 reports went unread" in override_preview(history.project, "fd-a")["loses"]
    assert "not known how many" in override_preview(history.project, "fd-a", "guidance")["saves"]


def test_a_reviewer_that_no_hook_reaches_is_never_proposed(history):
    reviews(history, 18, PEERS | {"main:review": [], "bot:cursor": [], "fd-silent": []})
    assert proposed() == ["fd-silent"]


def test_the_preview_of_guidance_counts_dismissals_before_any_text_is_typed(history):
    months.reviews(history, 2, {"fd-fussy": Reviewer([2, 2], "fixed dismissed")})
    assert (
        "2 of its 4 findings had to be dismissed" in override_preview(history.project, "fd-fussy", "guidance")["saves"]
    )


def test_a_proposal_gives_way_to_one_of_another_kind(history):
    months.reviews(history, 10, {"fd-a": Reviewer([2], "fixed dismissed dismissed dismissed dismissed")})
    assert kinds_proposed()["fd-a"][0] == "guidance"
    months.reviews(history, 12, {"fd-a": Reviewer([2], "dismissed")})
    assert kinds_proposed() == {"fd-a": ("exclude", {})}


def test_a_few_corrections_do_not_outweigh_many_fixes(history):
    months.reviews(history, 6, {"fd-a": Reviewer([2], "fixed")})
    with history.at_once():
        for _ in range(5):
            history.clock.shift(DAY)
            history.session({"fd-a": [2]}, [("fd-a", "agent_wrong")])
    assert proposed() == []


def test_silence_counts_only_where_peers_found_something(history):
    reviews(history, 20, {"fd-a": [], "fd-b": []})
    assert proposed() == []


def test_an_agent_whose_reports_mostly_cannot_be_read_is_not_proposed(history):
    reviews(history, 16, PEERS | {"fd-wordy": None})
    reviews(history, 16, PEERS | {"fd-wordy": []})
    assert proposed() == []


def test_a_serious_finding_withdraws_the_proposal(history):
    reviews(history, 15, PEERS | {"fd-silent": []})
    assert proposed() == ["fd-silent"]
    history.session({"fd-silent": [0]})
    assert proposed() == []


@pytest.mark.parametrize(
    ("reasons", "pause", "expected"),
    [
        (["agent_wrong"] * 4 + ["deprioritized"], DAY, ["fd-a"]),
        (["agent_wrong"] * 4, DAY, []),
        (["agent_wrong"] * 3 + ["already_fixed"] * 2, DAY, []),
        (["agent_wrong"] * 5, 0, []),
        (["agent_wrong"] * 5, 30 * DAY, []),
    ],
    ids=["enough", "too few", "too few wrong", "one day", "too old"],
)
def test_the_road_of_corrections(history, reasons, pause, expected):
    with history.at_once():
        for reason in reasons:
            history.clock.shift(pause)
            history.session({"fd-a": None}, [("fd-a", reason)])
    assert proposed() == expected


def test_a_kept_or_reverted_agent_is_left_in_peace(history):
    runs = PEERS | {"fd-kept": [], "fd-tried": []}
    reviews(history, 15, runs)
    keep_agent(history.target(), "fd-kept")
    apply_override(history.target(), "fd-tried", approve=True)
    revert_override(history.target(), "fd-tried")
    reviews(history, 2, runs)
    assert proposed() == []


def test_a_person_can_propose_without_grounds_only_with_yes(history):
    reviews(history, 2, PEERS)
    with pytest.raises(Refusal, match="no grounds"):
        propose_override(history.target(), "fd-steady")
    result = propose_override(history.target(), "fd-steady", confirmed=True)
    assert "lost 2 findings that only it made, 2 of them serious" in " ".join(result.messages)
    assert [entry["action"] for entry in history.file.read()["overrides"]] == ["propose"]
    call_command("override", "approve", "fd-steady", "--project", str(history.root))
    assert [entry["action"] for entry in history.file.read()["overrides"]] == ["exclude"]


def test_from_hook_events_to_an_approved_proposal(laptop):
    store_quietly(laptop, 19, {"fd-sharp": [1], "fd-silent": []})
    Session(laptop).play({"fd-sharp": report(1), "fd-silent": report()})
    assert "20,000 tokens in 20 runs" in laptop.run("override", "propose")
    assert "fd-silent (proposed)" in laptop.run("quality")
    with pytest.raises(CommandError, match="no open proposal"):
        laptop.run("override", "approve", "fd-sharp")
    laptop.run("override", "approve", "fd-silent")
    assert Session(laptop).is_denied("fd-silent")
    assert laptop.json("status")["canaries"][0]["baseline_finding_density"] == 4
