import os
import sys
from typing import Any

from django.core.management.base import CommandParser

from canaries import overrides
from canaries.deciding.guidance_draft import DRAFTED_FROM, draft_guidance
from canaries.kinds import EXCLUDE, GUIDANCE, KINDS, MODEL
from canaries.kinds.model_change import MODELS
from canaries.ledger import Target
from canaries.overrides import Result
from canaries.routing.routing_file import RoutingFile
from evidence.agents import is_same_agent
from evidence.wire import fields
from evidence.wire.fields import BadRecord, Record
from hooks.api.backend import AbsentBackend, Unavailable
from interverse_site.cli.lookups import current_user
from interverse_site.cli.override_names import agent_meant
from interverse_site.cli.override_text import OVERRIDE_HEADERS, lines_below, override_row
from interverse_site.cli.project_command import Place, ProjectCommand
from interverse_site.cli.status_text import proposal_lines
from signals.base.checkout import find_checkout
from signals.base.command import add_json_option
from signals.base.refusal import Refusal
from signals.base.text import printable

ACTIONS = {
    "apply": "exclude AGENT and start a canary",
    "model": "run AGENT on another model and start a canary",
    "guide": "add guidance to the prompt of AGENT and start a canary",
    "propose": "propose excluding AGENT; with no AGENT, show the open proposals",
    "approve": "carry out the proposal for AGENT",
    "keep": "turn down the proposal for AGENT",
    "revert": "end the override of AGENT",
    "acknowledge": "silence the alert of AGENT and keep its override",
    "unblock": "take AGENT off the blacklist",
    "list": "show overrides, proposals and the blacklist",
    "sync": "write pending decisions to this checkout's routing file, and commit it",
}
# Each option that only one action takes, and that action.
OWN_OPTIONS = {
    "blacklist": "revert",
    "to": "model",
    "text": "guide",
    "from_findings": "guide",
    "findings_index": "guide",
}


class Command(ProjectCommand):
    help = "Exclude a reviewer, move it to another model or add guidance to its prompt, and revert that."

    def add_arguments(self, parser: CommandParser) -> None:
        explained = "; ".join(f"{action}: {meaning}" for action, meaning in ACTIONS.items())
        parser.add_argument("action", choices=ACTIONS, metavar="ACTION", help=explained)
        parser.add_argument("agent", nargs="?", metavar="AGENT")
        parser.add_argument("--reason", metavar="TEXT", default="")
        parser.add_argument("--to", metavar="MODEL", help=f"with model: one of {', '.join(MODELS)}")
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--text", metavar="TEXT", help="with guide: what to add to the prompt")
        source.add_argument(
            "--from-findings", action="store_true", help="with guide: draft it from dismissed findings, and ask"
        )
        parser.add_argument(
            "--findings-index", action="store_true", help="with guide: ask for a list that can always be read"
        )
        parser.add_argument("--yes", "-y", action="store_true", help="go on despite a caution, or accept a draft")
        parser.add_argument("--no-commit", action="store_true", help="change the routing file without a git commit")
        parser.add_argument(
            "--blacklist", action="store_true", help="with revert: never propose or override AGENT again"
        )
        self.add_project_option(parser, with_all=True)
        add_json_option(parser)

    def handle(self, *args: Any, action: str, agent: str | None, project: str | None, **options: Any) -> None:
        if action == "list" or (action == "propose" and agent is None):
            self._report(action, project, options)
            return
        _check_options(action, agent, options)
        name = "" if action == "sync" else _name(agent, action)
        place = self._place_for(action, project, options)
        if name:
            name = agent_meant(place, name, action)
        result = self._act(place, action, name, options)
        if result.is_commit_held:
            result.warnings.append("`override sync --yes` commits it all the same.")
        for warning in result.warnings:
            self.warn(warning)
        if options["json"]:
            self.print_json(
                {"messages": result.messages, "commit": result.commit, **result.details, "warnings": result.warnings}
            )
        else:
            self.say_all(result.messages)

    def _report(self, action: str, project: str | None, options: Record) -> None:
        backend = self.place_to_report_on(project, everything=options["all"]).backend
        report = backend.call("overrides")
        if options["json"]:
            self.print_json(report)
            return
        if action == "list":
            if report["overrides"]:
                self.print_table(OVERRIDE_HEADERS, map(override_row, report["overrides"]))
            else:
                self.say("No overrides.")
            self.say_all(lines_below(report))
        elif not report["proposals"]:
            self.say("No proposals.")
        for proposal in report["proposals"]:
            self.say_all(proposal_lines(proposal, name_project=bool(project) or not backend.project))

    def _place_for(self, action: str, project: str | None, options: Record) -> Place:
        try:
            return self.place(project, may_be_new=options["yes"])
        except Unavailable as outage:
            if action != "revert" or not os.path.isdir(project or "."):
                raise
            checkout = find_checkout(project or ".")
            backend = AbsentBackend(checkout.project_key, current_user(checkout.root), outage)
            return Place(backend, RoutingFile(checkout.root))

    def _act(self, place: Place, action: str, agent: str, options: Record) -> Result:
        reason, confirmed = options["reason"], options["yes"]
        # Only with `sync` does --yes force a held commit: elsewhere it was said before the warning could be read.
        forces_commit = confirmed and action == "sync"
        target = Target(place.backend, place.file, not options["no_commit"], forces_commit)
        match action:
            case "sync":
                return overrides.sync_overrides(target)
            case "propose":
                return overrides.propose_override(target, agent, reason=reason, confirmed=confirmed)
            case "keep":
                return overrides.keep_agent(target, agent, reason=reason)
            case "revert":
                result = overrides.revert_override(target, agent, reason=reason, blacklist=options["blacklist"])
                if place.backend.is_away:
                    self._has_used_database = False  # so that no notification is looked for in it
                return result
            case "acknowledge":
                return overrides.acknowledge_alert(target, agent, reason=reason)
            case "unblock":
                return overrides.lift_blacklisting(target, agent, reason=reason)
        kind, change = self._change(place, action, agent, options)
        return overrides.apply_override(
            target, agent, reason=reason, confirmed=confirmed, approve=action == "approve", kind=kind, change=change
        )

    def _change(self, place: Place, action: str, agent: str, options: Record) -> tuple[str, Record]:
        if action == "approve":
            kind, change = _proposed(place, agent)
        else:
            kind = next(name for name in KINDS if KINDS[name].command == action)
            text = _draft(place, agent) if options["from_findings"] else options["text"]
            change = {"model": options["to"], "text": text, "findings_index": options["findings_index"]}
        if change.get("text") and change["text"] != options["text"]:
            self._have_it_read(agent, change["text"], confirmed=options["yes"], beside_json=options["json"])
        return kind, change

    def _have_it_read(self, agent: str, draft: str, *, confirmed: bool, beside_json: bool) -> None:
        """Text from stored findings reaches no prompt until a person has been shown it."""
        stream = self.stderr if beside_json else self.stdout
        stream.write(f"This would be added to the prompt of {printable(agent)}:\n\n")
        for line in draft.splitlines():
            stream.write(f"  {printable(line, len(draft))}")
        stream.write("")
        if confirmed:
            return
        if not sys.stdin.isatty():
            raise Refusal("Nothing was changed. Add --yes to take this draft, or give your own with `guide --text`.")
        stream.write("Add it? [y/N] ", ending="")
        stream.flush()
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refusal("Nothing was changed. `override guide --text` takes your own wording.")


def _check_options(action: str, agent: str | None, options: Record) -> None:
    given = [name for name in OWN_OPTIONS if options[name] not in (None, False)]
    is_misplaced = any(OWN_OPTIONS[name] != action for name in given)
    if options["all"] or is_misplaced or (action == "sync" and agent):
        raise Refusal(f"`override {action}` does not take that. `override --help` shows what goes with what.")
    if action == MODEL.command and not given:
        raise Refusal(f"Name the model with --to: one of {', '.join(MODELS)}.")
    if action == GUIDANCE.command and not given:
        raise Refusal("Say what to add, with --text, --from-findings or --findings-index.")
    if action == MODEL.command:
        MODEL.check({"model": options["to"]})


def _name(agent: str | None, action: str) -> str:
    try:
        return fields.agent(agent)
    except BadRecord:
        raise Refusal(f"Name the agent: `override {action} AGENT`.") from None


def _proposed(place: Place, agent: str) -> tuple[str, Record]:
    for proposal in place.backend.call("overrides")["proposals"]:
        if is_same_agent(proposal["agent"], agent) and proposal.get("kind") in KINDS:
            return proposal["kind"], proposal["change"]
    return EXCLUDE.name, {}


def _draft(place: Place, agent: str) -> str:
    findings = place.backend.call("findings", agent=agent, fate="dismissed", limit=DRAFTED_FROM)["findings"]
    if draft := draft_guidance((finding["title"], finding["file"] or "") for finding in findings):
        return draft
    raise Refusal(f"{agent} has no dismissed findings to draft guidance from. Write it yourself with --text.")
