from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from interverse_site.cli.command import JSON, SiteCommand
from interverse_site.cli.pages import Block
from signals.base.refusal import Refusal
from signals.base.text import counted
from signals.companions.authoring import check, init_manifest
from signals.companions.greeting import dismiss, dismissed_companions
from signals.companions.survey import has_companion, reasons_to_install, survey


class Command(SiteCommand):
    help = "The plugins that work with Interverse and with each other."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        listing = actions.add_parser("list", help="what is installed, what is missing and why it would help")
        listing.add_argument("--all", action="store_true", help="also those that no installed plugin would gain from")
        JSON(listing)
        check = actions.add_parser("check", help="check a graph against the plugins' manifests")
        check.add_argument("--graph", type=Path, metavar="FILE", help="default: the graph that comes with Interverse")
        check.add_argument("--plugins", type=Path, metavar="DIR", help="a folder of plugins, or one plugin")
        JSON(check)
        init = actions.add_parser("init", help="write a plugin's .claude-plugin/integration.json")
        init.add_argument("folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="default: this folder")
        for rank, meaning in (("recommended", "suggested in tips"), ("optional", "listed, never suggested")):
            init.add_argument(f"--{rank}", action="append", default=[], metavar="NAME", help=f"{meaning}; repeatable")
        init.add_argument("--feature", action="append", default=[], metavar="TEXT", help="what it does alone")
        tips = actions.add_parser("dismiss", help="stop the tips for a companion")
        tips.add_argument("names", nargs="*", metavar="NAME")
        tips.add_argument("--all", action="store_true", help="every companion")
        tips.add_argument("--undo", action="store_true", help="show the tips again")

    def run(self) -> None:
        options = self.options
        if options.action == "list":
            self.show(found := survey(), _page(found["nodes"], found["edges"], shows_all=options.all))
        elif options.action == "init":
            self.say(f"Wrote {init_manifest(options.folder, options.recommended, options.optional, options.feature)}.")
        elif options.action == "dismiss":
            self._dismiss(options.names, undo=options.undo)
        else:
            report = check(options.graph, options.plugins)
            total = f"{counted(report['edges'], 'edge')}, {counted(len(report['errors']), 'error')}."
            self.show(report, [*report["errors"], total])
            if report["errors"]:
                raise SystemExit(1)

    def _dismiss(self, given: list[str], *, undo: bool) -> None:
        nodes, dismissed = survey()["nodes"], sorted(dismissed_companions())
        if bool(given) == self.options.all:
            raise Refusal("Name one or more companions, or give --all.")
        known = {name.lower(): name for name in [*dismissed, *(node["name"] for node in nodes)]}
        if unknown := [name for name in given if name.lower() not in known]:
            raise Refusal(f"No companion is named {', '.join(unknown)}. These are known: {', '.join(sorted(known))}.")
        names = [known[name.lower()] for name in given]
        if self.options.all:
            names = dismissed if undo else [node["name"] for node in nodes if node["status"] == "missing"]
        try:
            dismiss(names, undo=undo)
        except OSError as error:
            raise Refusal(f"Cannot save the state of the tips: {error}") from error
        state = "on again" if undo else "off"
        self.say(f"Tips are {state} for {', '.join(names)}." if names else "There was nothing to change.")


def _page(nodes: list[dict[str, Any]], edges: list[dict[str, Any]], *, shows_all: bool) -> list[Block]:
    if not shows_all and not has_companion(nodes):
        return ["No companion is installed, and Interverse needs none. `companions list --all` shows them."]
    rows = []
    for node in sorted(nodes, key=lambda node: ["installed", "provided", "missing"].index(node["status"])):
        status, purpose = node["status"].replace("provided", "provided by Interverse"), node["description"]
        if node["status"] == "missing":
            status += ", no tips" if node["dismissed"] else ""
            purpose = "; ".join(reasons_to_install(node, edges)) or purpose
        if shows_all or node["status"] != "missing" or node["wanted_by"]:
            rows.append({"Plugin": node["name"], "Status": status, "What for": purpose})
    return [rows, "", "Interverse needs none of these. To add one, run /plugin install NAME in Claude Code."]
