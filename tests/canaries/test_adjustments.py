import io
import json
from unittest import mock

import pytest
from django.core.management import CommandError
from django.utils import timezone

from canaries.deciding.drafts import draft_guidance
from canaries.deciding.requests import Request
from canaries.kinds import FINDINGS_INDEX_REQUEST, GUIDANCE, KINDS, MAX_TEXT_LENGTH
from canaries.ledger import Target
from canaries.models import Canary, Decision, Modification, Proposal
from canaries.overrides import apply_override
from canaries.routing.routing_entries import Entry
from evidence.models import Finding, Project, Run
from evidence.reports import read_report
from hooks.api.operations import LocalBackend
from hooks.fast.alerts import untold_troubles
from signals.base.notices import read_notices
from signals.base.refusal import Refusal
from tests.canaries.checkouts import (
    BY_HAND,
    PROMPT,
    ROUTING,
    commits,
    dispatched,
    entries,
    overrides,
    statuses,
    write_routing,
)
from tests.hooks.team.conftest import ORIGIN, enrol
from tests.support.sandbox import Sandbox, git
from tests.support.server import Server
from tests.support.sessions import Session, report

EXAMPLES = {"exclude": {}, "model": {"model": "haiku"}, "guidance": {"text": "No {braces}."}}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_kind_has_its_words_and_is_committed_watched_and_reverted(history, kind):
    words = kind.words("fd-style", kind.check(EXAMPLES[kind.name]))
    result = apply_override(history.target(), "fd-style", confirmed=True, kind=kind.name, change=EXAMPLES[kind.name])
    assert result.messages[0] == f"{words.done}, and started its canary."
    assert git(history.root, "log", "-1", "--format=%s") == f"[interverse] {words.order}"
    assert Canary.objects.get().kind == kind.name


def test_a_model_change_rewrites_dispatches_until_it_is_reverted(shop):
    shop.run("override", "model", "fd-style", "--to", "Haiku", "--reason", "Dear")
    [entry] = entries(shop, "adjustments")
    assert (entry["action"], entry["model"], entry["reason"]) == ("model", "haiku", "Dear") and entries(shop) == []
    assert dispatched(shop, "fd-style")["model"] == "haiku" and "On haiku" in shop.run("override", "list")
    assert "runs on its own model again" in shop.run("override", "revert", "fd-style")
    assert "model" not in dispatched(shop, "fd-style") and commits(shop) == 3 and statuses() == ["reverted"]


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["model", "fd-style", "--to", "claude-haiku-5-5"], "would fail every call"),
        (["model", "fd-style"], "with --to"),
        (["guide", "fd-style"], "Say what to add"),
        (["guide", "fd-style", "--text", " "], "no text"),
        (["guide", "fd-style", "--text", "x" * 2001], "limit is 2,000"),
        (["guide", "fd-style", "--text", "Be kind\U000e0041"], "U\\+E0041"),
        (["guide", "fd-style", "--from-findings"], "no dismissed findings"),
        (["apply", "fd-style", "--to", "haiku"], "does not take that"),
        (["model", "skill:code-review", "--to", "haiku"], "no way to change the model of a forked skill"),
        (["apply", "main:review"], "session's own thread"),
        (["propose", "bot:cursor"], "where no hook runs"),
        (["guide", "bot:cursor", "--text", "Be brief."], "where no hook runs"),
    ],
)
def test_a_change_that_cannot_work_is_refused_at_once(laptop, arguments, why):
    with pytest.raises(CommandError, match=why):
        laptop.run("override", *arguments, "--yes")
    assert not Modification.objects.exists()


def test_a_skills_model_change_that_is_stored_already_is_not_said_to_work(shop):
    shop.run("override", "model", "fd-style", "--to", "haiku")
    Modification.objects.update(agent="skill:code-review", group_id="skill:code-review")
    assert Modification.objects.get().words.state.startswith("Claude Code ignores the move")
    assert "On haiku" not in shop.run("override", "list") and not Modification.objects.periods()
    assert "keeps its own model" in shop.run("override", "revert", "skill:code-review")


def test_a_move_to_the_model_in_use_is_refused_unless_an_override_had_chosen_it(shop):
    Run.objects.update(model="us.anthropic.claude-sonnet-4-5-v1:0")
    with pytest.raises(CommandError, match="already runs on sonnet"):
        shop.run("override", "model", "fd-style", "--to", "sonnet", "--yes")
    shop.run("override", "model", "fd-style", "--to", "haiku")
    shop.clock.shift(60)
    Run.objects.update(model="claude-haiku-4-5", started_at=timezone.now())
    shop.run("override", "revert", "fd-style")
    assert "Moved" in shop.run("override", "model", "fd-style", "--to", "haiku")


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"availableModels": ["opus", "claude-sonnet-4-5"]}, "availableModels"),
        ({"env": {"CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1"}}, "CLAUDE_CODE_SUBAGENT_MODEL_FORCE"),
    ],
)
def test_a_move_that_the_clients_settings_overrule_is_refused(shop, settings, name):
    shop.write(".claude/settings.json", json.dumps(settings))
    with pytest.raises(CommandError, match=rf"{name} .*settings.json"):
        shop.run("override", "model", "fd-style", "--to", "haiku", "--yes")
    assert not Modification.objects.exists() and commits(shop) == 1


def test_guidance_is_committed_as_typed_and_its_entry_keeps_the_id_that_was_released(shop):
    text = "  Indented.\n\n\tTabbed,  twice  spaced.\n"
    shop.run("override", "guide", "fd-style", "--text", text)
    [entry] = entries(shop, "adjustments")
    assert entry["text"] == text and Entry(entry).id == Entry(entry | {"text": text.strip()}).id
    assert untold_troubles({"session_id": "next", "cwd": str(shop.project)}) == []


class TestDryRun:
    @pytest.mark.parametrize(
        "asked", [["apply"], ["model", "--to", "haiku"], ["guide", "--findings-index"], ["propose", "--yes"]]
    )
    def test_it_changes_nothing_and_says_what_the_real_one_then_says(self, shop, asked):
        write_routing(shop, BY_HAND | {"agent": "fd-docs"})
        before = (shop.project / ROUTING).read_text(), read_notices(Project.objects.get().key)
        dry = shop.json("override", asked[0], "fd-style", *asked[1:], "--dry-run")
        assert ((shop.project / ROUTING).read_text(), read_notices(Project.objects.get().key)) == before
        assert commits(shop) == 1 and not any(model.objects.exists() for model in (Modification, Proposal, Decision))
        real = shop.json("override", asked[0], "fd-style", *asked[1:])
        assert dry["dry_run"] and (dry["preview"], dry.get("forecast")) == (real["preview"], real.get("forecast"))

    def test_a_caution_is_a_warning_and_a_refusal_is_one_still(self, shop):
        assert "would exclude fd-safety" in shop.run("override", "apply", "fd-safety", "--dry-run")
        assert "cross-cutting" in shop.warnings.getvalue()
        with pytest.raises(CommandError, match="forked skill"):
            shop.run("override", "model", "skill:code-review", "--to", "haiku", "--dry-run")

    @pytest.mark.parametrize("asked", [["apply", "fd-style"], ["propose", "fd-style", "--yes"], ["sync"]])
    def test_it_is_refused_where_the_routing_file_cannot_be_edited(self, shop, asked):
        shop.write(ROUTING, "<<<<<<< HEAD")
        with pytest.raises(CommandError, match="cannot be read as JSON"):
            shop.run("override", *asked, "--dry-run")

    def test_a_revert_and_a_sync_take_it_too(self, shop):
        shop.run("override", "apply", "fd-style", "--no-commit")
        assert "would end the override" in shop.run("override", "revert", "fd-style", "--blacklist", "--dry-run")
        shop.run("override", "sync", "--dry-run")
        assert statuses() == ["active"] and commits(shop) == 1 and dispatched(shop, "fd-style") is None

    def test_a_revert_of_an_entry_that_only_this_branch_has_is_foreseen(self, shop):
        git(shop.project, "switch", "-qc", "feature")
        write_routing(shop, BY_HAND)
        assert "would end the override" in shop.run("override", "revert", "fd-style", "--dry-run")
        assert not Modification.objects.exists()

    def test_it_sends_no_secret_of_the_routing_file(self, shop):
        write_routing(shop, BY_HAND | {"reason": 'It printed password="hunter2hunter2"'})
        with mock.patch.object(LocalBackend, "call", autospec=True, side_effect=LocalBackend.call) as call:
            shop.run("override", "apply", "fd-docs", "--dry-run")
        assert "It printed" in str(call.mock_calls) and "hunter2" not in str(call.mock_calls)

    def test_without_it_the_forecast_is_printed_before_the_commit(self, shop):
        sentence = shop.json("override", "apply", "fd-style", "--dry-run")["forecast"]["sentence"]
        said = shop.run("override", "apply", "fd-style")
        assert said.index(sentence) < said.index("Excluded fd-style") < said.index("Committed")


def test_an_agent_has_one_override_at_a_time(shop):
    shop.run("override", "model", "fd-style", "--to", "haiku")
    for action in (["apply"], ["guide", "--findings-index"], ["model", "--to", "opus"]):
        with pytest.raises(CommandError, match=r"runs on haiku.*revert that one first"):
            shop.run("override", action[0], "fd-style", *action[1:], "--yes")


def test_a_cross_cutting_agent_can_be_guided_without_a_caution_and_no_secret_is_committed(shop):
    shop.run("override", "guide", "fd-safety", "--text", "One.\n\n  Two.", "--findings-index")
    prompt = dispatched(shop, "fd-safety")["prompt"]
    assert prompt.startswith(PROMPT) and "One.\n\n  Two." in prompt and prompt.endswith(FINDINGS_INDEX_REQUEST)
    with pytest.raises(CommandError, match="Line 2 of the guidance holds what looks like a secret") as refusal:
        shop.run("override", "guide", "fd-style", "--text", "Note:\nour key ghp_" + "a1B2" * 9 + " is known.")
    assert "a1B2" not in str(entries(shop, "adjustments")) + str(refusal.value)


def test_the_index_that_guidance_asks_for_can_be_read():
    [finding] = read_report(FINDINGS_INDEX_REQUEST.split("\n\n")[1]).findings
    assert (finding.severity, finding.file, finding.line) == (1, "path/to/file.py", 42)


def test_adjustments_that_are_no_list_are_left_alone(shop):
    write_routing(shop, adjustments={"fd-style": "haiku"})
    with pytest.raises(CommandError, match="not a list"):
        shop.run("override", "model", "fd-style", "--to", "haiku")
    assert not Modification.objects.exists()


def test_a_pending_adjustment_is_kept_from_where_an_older_laptop_looks_for_exclusions(shop):
    target = Target(Project.objects.get().key, "Ana", None)
    target.decide(Request(action="model", agent="fd-style", change={"model": "haiku"}))
    assert target.notices()["pending"] == []
    shop.run("override", "sync")
    assert overrides() == [("model", "applied")] and dispatched(shop, "fd-style")["model"] == "haiku"


@pytest.mark.slow
def test_a_teams_laptop_adjusts_through_the_server_and_reverts_while_it_is_away(sandbox, tmp_path):
    north = Sandbox(tmp_path / "north", ORIGIN)
    with Server(sandbox) as server:
        enrol(north, server, server.token("north"))
        Session(north).play({"kit:stylist": report(3), "fd-safety": report(1)})
        [finding] = north.json("findings", "stylist")["findings"]
        north.run("correct", "kit:stylist", "--finding", str(finding["id"]), "--reason", "agent_wrong")
        north.run("override", "guide", "stylist", "--from-findings", "--yes")
        north.run("override", "apply", "fd-safety", "--dry-run")
        north.run("override", "model", "fd-safety", "--to", "opus")
        assert finding["title"] in dispatched(north, "kit:stylist")["prompt"]
        assert sorted(canary["kind"] for canary in north.json("status")["canaries"]) == ["guidance", "model"]

        server.kill()
        north.run("override", "revert", "stylist")
        assert dispatched(north, "kit:stylist")["prompt"] == PROMPT
        server.start()
        listed = {row["kind"]: row["status"] for row in north.json("override", "list")["overrides"]}
        assert listed == {"guidance": "reverted", "model": "applied"}
        north.wait_for_worker()


class TestDrafts:
    @pytest.fixture
    def title(self, shop):
        Finding.objects.filter(agent="fd-style").update(
            fate="dismissed", fate_basis="person", title="Rename x\x1b[2J to total"
        )
        return "Rename x to total"

    def test_without_a_person_to_ask_nothing_changes(self, shop, title):
        with pytest.raises(CommandError, match=r"Nothing was changed.*--yes"):
            shop.run("override", "guide", "fd-style", "--from-findings")
        assert not Modification.objects.exists()

    @pytest.mark.parametrize("reply", ["y\n", "\n"])
    def test_at_a_terminal_it_is_shown_and_then_asked_about(self, shop, title, monkeypatch, reply):
        terminal = io.StringIO(reply)
        terminal.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", terminal)
        if reply == "\n":
            with pytest.raises(CommandError, match="Nothing was changed"):
                shop.run("override", "guide", "fd-style", "--from-findings")
        else:
            said = shop.run("override", "guide", "fd-style", "--from-findings")
            assert said.index(title) < said.index("[y/N]")
        assert (title in dispatched(shop, "fd-style")["prompt"]) is (reply == "y\n")

    def test_what_came_back_most_often_leads_and_the_draft_fits(self):
        once = [(f"{number} " + "long " * 60, "a/" * 80) for number in range(50)]
        found = [*once, ("Add a docstring", "a.py"), ("add a docstring", "b.py")]
        draft = draft_guidance({"title": title, "file": file, "fate_basis": "model"} for title, file in found)
        assert draft.splitlines()[1] == '- "Add a docstring" (a.py)' and len(draft) <= MAX_TEXT_LENGTH
        assert GUIDANCE.check({"text": draft})["text"] == draft and draft_guidance([]) == ""


class TestProposals:
    def propose(self, kind, change):
        made = {"agent": "fd-style", "name": "fd-style", "road": "person", "reason": "Advised."}
        Proposal.objects.create(project=Project.objects.get(), kind=kind, change=change, **made)

    def test_approving_one_makes_an_override_of_its_kind(self, shop):
        self.propose("model", {"model": "haiku"})
        shop.run("override", "approve", "fd-style")
        assert overrides() == [("model", "applied")] and Proposal.objects.get().status == "approved"

    def test_guidance_is_shown_before_it_is_approved(self, shop):
        self.propose("guidance", {"text": "Skip naming."})
        with pytest.raises(CommandError, match="Nothing was changed"):
            shop.run("override", "approve", "fd-style")
        assert "Skip naming." in shop.run("override", "approve", "fd-style", "--yes")
        assert "Skip naming." in dispatched(shop, "fd-style")["prompt"]

    def test_an_older_laptops_approval_never_makes_an_exclusion_of_one(self, shop):
        self.propose("model", {"model": "haiku"})
        with pytest.raises(Refusal, match="no exclusion: Move fd-style to haiku"):
            Target(Project.objects.get().key, "Ana", None).decide(Request(action="approve", agent="fd-style"))
        assert not Modification.objects.exists()
