from typing import Any

from django.core.management.base import CommandParser

from canaries import overrides
from canaries.ledger import Target
from canaries.overrides import Result
from evidence.wire import fields
from evidence.wire.fields import BadRecord, Record
from hooks.cli.project_command import ProjectCommand
from hooks.cli.status_text import proposal_lines
from signals.base.command import add_json_option
from signals.base.refusal import Refusal

ACTIONS = {
    "apply": "exclude AGENT and start a canary",
    "propose": "propose excluding AGENT; with no AGENT, show the open proposals",
    "approve": "exclude an AGENT that is proposed",
    "keep": "turn down the proposal to exclude AGENT",
    "revert": "let AGENT run again",
    "acknowledge": "silence the alert of AGENT and keep it excluded",
    "unblock": "take AGENT off the blacklist",
    "list": "show overrides, proposals and the blacklist",
    "sync": "write pending decisions to this checkout's routing file",
}


class Command(ProjectCommand):
    help = "Exclude agents from a project's reviews, and bring them back."

    def add_arguments(self, parser: CommandParser) -> None:
        explained = "; ".join(f"{action}: {meaning}" for action, meaning in ACTIONS.items())
        parser.add_argument("action", choices=ACTIONS, metavar="ACTION", help=explained)
        parser.add_argument("agent", nargs="?", metavar="AGENT")
        parser.add_argument("--reason", metavar="TEXT", default="")
        parser.add_argument("--yes", "-y", action="store_true", help="go on despite a caution")
        parser.add_argument("--no-commit", action="store_true", help="change the routing file without a git commit")
        parser.add_argument(
            "--blacklist", action="store_true", help="with revert: never propose or exclude AGENT again"
        )
        self.add_project_option(parser, with_all=True)
        add_json_option(parser)

    def handle(self, *args: Any, action: str, agent: str | None, project: str | None, **options: Any) -> None:
        if action == "list" or (action == "propose" and agent is None):
            backend = self.place_to_report_on(project, everything=options["all"]).backend
            report = backend.call("overrides")
            if options["json"]:
                self.print_json(report)
                return
            if action == "list":
                self._list(report)
            name_project = bool(project) or not backend.project
            proposals = [line for p in report["proposals"] for line in proposal_lines(p, name_project=name_project)]
            self.say_all(proposals or (["No proposals."] if action == "propose" else []))
            return
        if options["all"] or (options["blacklist"] and action != "revert") or (action == "sync" and agent):
            raise Refusal(f"`override {action}` does not take that. `override --help` shows what goes with what.")
        name = "" if action == "sync" else _name(agent, action)
        place = self.place(project, may_be_new=options["yes"])
        result = _act(Target(place.backend, place.file, not options["no_commit"]), action, name, options)
        for warning in result.warnings:
            self.warn(warning)
        if options["json"]:
            self.print_json(
                {"messages": result.messages, "commit": result.commit, **result.details, "warnings": result.warnings}
            )
            return
        self.say_all(result.messages)

    def _list(self, report: Record) -> None:
        if rows := report["overrides"]:
            self.print_table(
                ["Project", "Agent", "Status", "Canary", "Since", "By", "Reason"],
                [
                    (
                        o["project"],
                        o["agent"],
                        o["status"],
                        o["canary"] or "",
                        o["created"][:10],
                        o["created_by"],
                        o["reason"],
                    )
                    for o in rows
                ],
            )
        else:
            self.say("No overrides.")
        for note in filter(None, (row["note"] for row in rows)):
            self.say(note)
        for entry in report["blacklist"]:
            self.say(f"Blacklisted: {entry['agent']}" + (f" ({entry['reason']})" if entry["reason"] else ""))


def _name(agent: str | None, action: str) -> str:
    try:
        return fields.agent(agent)
    except BadRecord:
        raise Refusal(f"Name the agent: `override {action} AGENT`.") from None


def _act(target: Target, action: str, agent: str, options: Record) -> Result:
    reason = options["reason"]
    match action:
        case "apply" | "approve":
            return overrides.apply_override(
                target, agent, reason=reason, confirmed=options["yes"], approve=action == "approve"
            )
        case "propose":
            return overrides.propose_override(target, agent, reason=reason, confirmed=options["yes"])
        case "keep":
            return overrides.keep_agent(target, agent, reason=reason)
        case "revert":
            return overrides.revert_override(target, agent, reason=reason, blacklist=options["blacklist"])
        case "acknowledge":
            return overrides.acknowledge_alert(target, agent, reason=reason)
        case "unblock":
            changed = target.ledger.decide(action=action, agent=agent, reason=reason)["changed"]
            return Result([f"{agent} is no longer blacklisted." if changed else f"{agent} was not blacklisted."])
    return overrides.sync_overrides(target)
