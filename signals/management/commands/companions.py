from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from signals.base.command import InterverseCommand, add_json_option
from signals.base.refusal import Refusal
from signals.base.text import counted
from signals.companions.authoring import check, init_manifest
from signals.companions.greeting import dismiss, dismissed_companions
from signals.companions.survey import has_companion, reasons_to_install, survey


class Command(InterverseCommand):
    help = "The plugins that work with Interverse and with each other."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        listing = actions.add_parser("list", help="what is installed, what is missing and why it would help")
        listing.add_argument("--all", action="store_true", help="also those that no installed plugin would gain from")
        add_json_option(listing)
        check = actions.add_parser("check", help="check a graph against the plugins' manifests")
        check.add_argument("--graph", type=Path, metavar="FILE", help="default: the graph that comes with Interverse")
        check.add_argument("--plugins", type=Path, metavar="DIR", help="a folder of plugins, or one plugin")
        add_json_option(check)
        init = actions.add_parser("init", help="write a plugin's .claude-plugin/integration.json")
        init.add_argument("folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="default: this folder")
        for rank, meaning in (("recommended", "suggested in tips"), ("optional", "listed, never suggested")):
            init.add_argument(f"--{rank}", action="append", default=[], metavar="NAME", help=f"{meaning}; repeatable")
        init.add_argument("--feature", action="append", default=[], metavar="TEXT", help="what it does alone")
        tips = actions.add_parser("dismiss", help="stop the tips for a companion")
        tips.add_argument("names", nargs="*", metavar="NAME")
        tips.add_argument("--all", action="store_true", help="every companion")
        tips.add_argument("--undo", action="store_true", help="show the tips again")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        {"list": self._list, "check": self._check, "init": self._init, "dismiss": self._dismiss}[action](options)

    def _list(self, options: dict[str, Any]) -> None:
        found = survey()
        if options["json"]:
            self.print_json(found)
            return
        if not options["all"] and not has_companion(found["nodes"]):
            self.say("No companion is installed, and Interverse needs none. `companions list --all` shows them.")
            return
        nodes = [n for n in found["nodes"] if options["all"] or n["status"] != "missing" or n["wanted_by"]]
        nodes.sort(key=lambda node: ["installed", "provided", "missing"].index(node["status"]))
        self.print_table(["Plugin", "Status", "What for"], [_row(node, found["edges"]) for node in nodes])
        self.say()
        self.say("Interverse needs none of these. To add one, run /plugin install NAME in Claude Code.")

    def _check(self, options: dict[str, Any]) -> None:
        report = check(options["graph"], options["plugins"])
        if options["json"]:
            self.print_json(report)
        else:
            self.say_all(report["errors"])
            self.say(f"{counted(report['edges'], 'edge')}, {counted(len(report['errors']), 'error')}.")
        if report["errors"]:
            raise SystemExit(1)

    def _init(self, options: dict[str, Any]) -> None:
        path = init_manifest(options["folder"], options["recommended"], options["optional"], options["feature"])
        self.say(f"Wrote {path}.")

    def _dismiss(self, options: dict[str, Any]) -> None:
        given, nodes, dismissed = options["names"], survey()["nodes"], sorted(dismissed_companions())
        if bool(given) == options["all"]:
            raise Refusal("Name one or more companions, or give --all.")
        known = {name.lower(): name for name in [*dismissed, *(node["name"] for node in nodes)]}
        if unknown := [name for name in given if name.lower() not in known]:
            raise Refusal(f"No companion is named {', '.join(unknown)}. These are known: {', '.join(sorted(known))}.")
        names = [known[name.lower()] for name in given]
        if options["all"]:
            names = dismissed if options["undo"] else [node["name"] for node in nodes if node["status"] == "missing"]
        try:
            dismiss(names, undo=options["undo"])
        except OSError as error:
            raise Refusal(f"Cannot save the state of the tips: {error}") from error
        state = "on again" if options["undo"] else "off"
        self.say(f"Tips are {state} for {', '.join(names)}." if names else "There was nothing to change.")


def _row(node: dict[str, Any], edges: list[dict[str, Any]]) -> list[str]:
    if node["status"] != "missing":
        return [node["name"], node["status"].replace("provided", "provided by Interverse"), node["description"]]
    purpose = "; ".join(reasons_to_install(node, edges)) or node["description"]
    return [node["name"], "missing, no tips" if node["dismissed"] else "missing", purpose]
