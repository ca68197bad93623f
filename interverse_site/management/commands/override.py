import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from canaries import overrides
from canaries.deciding.drafts import DRAFTED_FROM, draft_guidance
from canaries.deciding.requests import KIND_OF_ACTION, Request
from canaries.kinds import GUIDANCE, KINDS, MODEL, MODELS
from canaries.overrides import Result
from canaries.records import clean_record
from canaries.routing.routing_entries import Entry
from canaries.routing.routing_file import RoutingFile
from canaries.routing.survey import fresh_survey
from evidence.agents import is_same_agent, resolve_short_name
from evidence.wire.fields import Record, checked
from hooks.api.backend import Backend, Unavailable
from hooks.api.target import CommandTarget
from hooks.fast.alerts import unseen_guidance
from hooks.fast.dispatching import rival_warning
from interverse_site.cli.command import JSON, flag, one_of, option
from interverse_site.cli.pages import Block
from interverse_site.cli.project_command import ALL, PROJECT, Place, ProjectCommand, current_user
from interverse_site.cli.status_text import proposal_lines
from signals.base.checkout import find_checkout
from signals.base.notices import read_notices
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
EXPLAINED = "; ".join(f"{action}: {meaning}" for action, meaning in ACTIONS.items())
# The options that only one action takes.
OWN_OPTIONS = {"revert": {"blacklist"}, "model": {"to"}, "guide": {"text", "from_findings", "findings_index"}}


class Command(ProjectCommand):
    help = "Exclude a reviewer, move it to another model or add guidance to its prompt, and revert that."
    arguments = [
        option("action", choices=ACTIONS, metavar="ACTION", help=EXPLAINED),
        option("agent", nargs="?", metavar="AGENT"),
        option("--reason", metavar="TEXT", default=""),
        option("--to", metavar="MODEL", help=f"with model: one of {', '.join(MODELS)}"),
        one_of(
            option("--text", metavar="TEXT", help="with guide: what to add to the prompt"),
            flag("--from-findings", "with guide: draft it from dismissed findings"),
        ),
        flag("--findings-index", "with guide: ask for a list of findings"),
        flag("--dry-run", "show what would follow, and change nothing"),
        option("--yes", "-y", action="store_true", help="go on despite a caution, or accept a draft"),
        flag("--no-commit", "change the routing file without a git commit"),
        flag("--blacklist", "with revert: never override AGENT again"),
        PROJECT,
        ALL,
        JSON,
    ]

    def run(self) -> None:
        options, action, agent = self.options, self.options.action, self.options.agent
        if action == "list" or (action == "propose" and agent is None):
            report = self.backend.call("overrides")
            self.show(report, self._page(report))
            return
        _check_options(action, agent, vars(options))
        # Only with `sync` does --yes force a held commit: elsewhere it was said before the warning could be read.
        target = CommandTarget(*self._place(), not options.no_commit, options.yes and action == "sync")
        if action == "sync":
            result = _foresee_sync(target) if options.dry_run else overrides.sync_overrides(target)
        else:
            request = self._request(target, action, _agent_meant(target, agent, action))
            result = _rehearse(target, request) if options.dry_run else self._act(target, request)
        if target.backend.outage or options.dry_run:
            self._has_used_database = False  # so that no notification is looked for in it
        if result.is_commit_held:
            result.warnings.append("`override sync --yes` commits it all the same.")
        self._show(result)

    def _show(self, result: Result) -> None:
        for warning in result.warnings:
            self.warn(warning)
        told = {"messages": result.messages, "warnings": result.warnings, "dry_run": self.options.dry_run}
        self.show({"commit": result.commit, **result.details, **told}, result.messages)
        self.stdout.flush()

    def _page(self, report: Record) -> Iterator[Block]:
        if self.options.action == "list":
            listed = report["overrides"]
            yield list(map(_cells, listed)) or "No overrides."
            yield from (override[key] for key in ("note", "limits") for override in listed if override[key])
            for entry in report["blacklist"]:
                yield f"Blacklisted: {entry['agent']}" + (f" ({entry['reason']})" if entry["reason"] else "")
        elif not report["proposals"]:
            yield "No proposals."
        for proposal in report["proposals"]:
            yield from proposal_lines(proposal, name_project=self.is_elsewhere)

    def _place(self) -> Place:
        project = self.options.project
        try:
            return self.place(project, is_for_report=self.options.dry_run, may_be_new=self.options.yes)
        except Unavailable as outage:
            if self.options.action != "revert" or not os.path.isdir(project or "."):
                raise
            checkout = find_checkout(project or ".")
            return Place(Backend(checkout.project_key, current_user(checkout.root), outage), RoutingFile(checkout.root))

    def _request(self, target: CommandTarget, action: str, agent: str) -> Request:
        options = self.options
        asked = {"action": action, "agent": agent, "reason": options.reason, "approve": action == "approve"}
        change = {"model": options.to, "text": options.text, "findings_index": options.findings_index}
        if options.from_findings:
            dismissed = target.backend.call("findings", agent=agent, fate="dismissed", limit=DRAFTED_FROM)
            change["text"] = draft_guidance(dismissed["findings"])
            if not change["text"]:
                advice = "`read` finds out which were, and --text takes your own wording."
                raise Refusal(f"{agent} has no dismissed findings to draft guidance from. {advice}")
        for proposal in _listed(target, "proposals") if action == "approve" else []:
            if is_same_agent(proposal["agent"], agent):
                asked["action"], change = KINDS[proposal["kind"]].command, proposal["change"]
        if change.get("text") and change["text"] != options.text:
            self._have_it_read(agent, change["text"])
        ticked = {"confirmed": options.yes, "blacklist": options.blacklist}
        return checked(Request, asked | ticked | {"change": change})

    def _have_it_read(self, agent: str, draft: str) -> None:
        """Text from stored findings reaches no prompt until a person has been shown it."""
        stream = self.stderr if self.options.json else self.stdout
        stream.write(f"This would be added to the prompt of {printable(agent)}:\n\n")
        for line in [*draft.splitlines(), ""]:
            stream.write(f"  {printable(line, len(draft))}".rstrip())
        if self.options.yes or self.options.dry_run:
            return
        if not sys.stdin.isatty():
            raise Refusal("Nothing was changed. Add --yes to take this draft, or give your own with `guide --text`.")
        stream.write("Add it? [y/N] ", ending="")
        stream.flush()
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refusal("Nothing was changed. `override guide --text` takes your own wording.")

    def _act(self, target: CommandTarget, request: Request) -> Result:
        agent, reason = request.agent, request.reason
        match request.action:
            case "propose":
                return overrides.propose_override(target, agent, reason=reason, confirmed=request.confirmed)
            case "keep":
                return overrides.keep_agent(target, agent, reason=reason)
            case "revert":
                return overrides.revert_override(target, agent, reason=reason, blacklist=request.blacklist)
            case "acknowledge":
                return overrides.acknowledge_alert(target, agent, reason=reason)
            case "unblock":
                return overrides.lift_blacklisting(target, agent, reason=reason)
        rivals = _rivals(target, request)
        if self.options.json:
            result = overrides.carry_out_override(target, request)
            result.warnings += rivals
        else:
            self._show(Result(warnings=rivals))
            result = overrides.carry_out_override(target, request, foretell=self._show)
        unseen_guidance(target.project_key, [Entry(result.details["entry"])], is_shown=True)
        return result


def _check_options(action: str, agent: str | None, options: Record) -> None:
    given = {name for names in OWN_OPTIONS.values() for name in names if options[name] not in (None, False)}
    if options["all"] or given - OWN_OPTIONS.get(action, set()) or (action == "sync" and agent):
        raise Refusal(f"`override {action}` does not take that. `override --help` shows what goes with what.")
    if action != "sync" and not printable(agent or ""):
        raise Refusal(f"Name the agent: `override {action} AGENT`.")
    if action == MODEL.command and not given:
        raise Refusal(f"Name the model with --to: one of {', '.join(MODELS)}.")
    if action == GUIDANCE.command and not given:
        raise Refusal("Say what to add, with --text, --from-findings or --findings-index.")


def _agent_meant(target: CommandTarget, given: str, action: str) -> str:
    """A person may type a short name. One that fits none stays as it is, and one that fits several is refused."""
    if action in ("approve", "keep", "unblock"):
        known = _listed(target, "blacklist" if action == "unblock" else "proposals")
    else:
        notices = read_notices(target.project_key)  # a revert must work while the database is away
        with suppress(Unavailable):
            notices = target.notices()
        known = target.known_overrides(notices) + notices.get("alerts", [])
    if action in ("revert", "acknowledge"):
        if not any(is_same_agent(resolve_short_name(given, [row["agent"]]), row["agent"]) for row in known):
            with suppress(Unavailable):
                known = _listed(target, "overrides")
    elif action in ("apply", "model", "guide", "propose"):
        known += target.backend.call("quality")["agents"]
    return resolve_short_name(given, [row["agent"] for row in known])


def _listed(target: CommandTarget, section: str) -> list[Record]:
    return target.backend.call("overrides")[section]


def _rehearse(target: CommandTarget, request: Request) -> Result:
    """The decision is made as ever, in a transaction that is then rolled back."""
    if request.action in (*KIND_OF_ACTION, "propose"):
        overrides.check_checkout(target, request.change)
    survey = fresh_survey(target.file) if target.file else []
    if request.action == "revert" and (claimed := overrides.branch_entries(target, request.agent)):
        survey[-1:] = claimed
    answer = target.backend.call("decide", **request.model_dump(), dry_run=True, survey=list(map(clean_record, survey)))
    result, deed = Result(details=answer), ACTIONS[request.action].partition(";")[0].replace("AGENT", request.agent)
    if kind := KIND_OF_ACTION.get(request.action):
        result, order = overrides.outlook(target, answer), kind.words(request.agent, request.change).order
        result.warnings += _rivals(target, request) + answer["cautions"]
        deed = f"{order[0].lower()}{order[1:]}, and start a canary"
    if answer["changed"] and target.file and target.commit and request.action not in ("acknowledge", "unblock", "keep"):
        result.messages.append(target.file.what_follows().replace(" will ", " would ", 1))
        result.warnings += target.file.commit_cautions()
    would = f"Without --dry-run this would {deed}." if answer["changed"] else "Things are already as you ask."
    result.messages.insert(0, f"Nothing was changed. {would}")
    return result


def _foresee_sync(target: CommandTarget) -> Result:
    overrides.check_checkout(target)
    notes = [override["note"] for override in _listed(target, "overrides") if override["note"]]
    if target.file and target.file.state():
        notes.append(f"{target.file.relative} has changes that are not committed.")
    return Result(["Nothing was changed.", *(notes or ["There is nothing to write or to commit."])])


def _rivals(target: CommandTarget, request: Request) -> list[str]:
    warning = target.file and rival_warning(target.file.root, request.agent, KIND_OF_ACTION[request.action].name)
    return [warning] if warning else []


def _cells(override: Record) -> Record:
    agent, kind = override["agent"], override["kind"]
    return {
        "Project": override["project"],
        "Reviewer": agent,
        "Override": KINDS[kind].words(agent, override["change"]).badge if kind in KINDS else kind,
        "Status": override["status"],
        "Canary": override["canary"] or "",
        "Since": override["created"][:10],
        "By": override["created_by"],
        "Reason": override["reason"],
    }
