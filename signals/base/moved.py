"""Keeps released import paths working. It is loaded only after a normal import has failed.

An old path gives the very module that is now at the new one. Where a released module holds names that the product
no longer uses, they are kept at `PACKAGE/released/`, under the rest of the old path, and that comes first.
"""

import os
import sys
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

from signals.base.home import CODE_ROOT

EMPTIED_PACKAGES = ("canaries.pages",)
MOVED = {
    "canaries.adoption": "canaries.ingest.adoption",
    "canaries.baselines": "canaries.watch.baselines",
    "canaries.decisions": "canaries.deciding.decisions",
    "canaries.destinations": "canaries.notify.destinations",
    "canaries.forecast": "canaries.watch.forecast",
    "canaries.git": "canaries.routing.git",
    "canaries.imported": "canaries.ingest.imported",
    "canaries.merging": "canaries.upkeep.merging",
    "canaries.notes": "canaries.watch.notes",
    "canaries.notices": "canaries.notify.notices",
    "canaries.notifications": "canaries.notify.notifications",
    "canaries.pages.actions": "interverse_site.console.actions",
    "canaries.pages.agent": "interverse_site.console.agent",
    "canaries.pages.agents": "interverse_site.console.agents",
    "canaries.pages.bars": "interverse_site.console.bars",
    "canaries.pages.canary": "interverse_site.console.canary",
    "canaries.pages.charts": "interverse_site.released.charts",
    "canaries.pages.comparison": "interverse_site.released.comparison",
    "canaries.pages.feedback": "canaries.admin.feedback",
    "canaries.pages.outcome": "canaries.watch.outcome",
    "canaries.pages.paging": "interverse_site.console.paging",
    "canaries.pages.review": "interverse_site.console.review",
    "canaries.pages.runs": "interverse_site.released.runs",
    "canaries.pages.scope": "interverse_site.console.scope",
    "canaries.proposal_rules": "canaries.deciding.proposal_rules",
    "canaries.proposals": "canaries.deciding.proposals",
    "canaries.pruning": "canaries.upkeep.pruning",
    "canaries.routing_entries": "canaries.routing.routing_entries",
    "canaries.routing_file": "canaries.routing.routing_file",
    "canaries.safeguards": "canaries.deciding.safeguards",
    "canaries.samples": "canaries.watch.samples",
    "canaries.status_text": "hooks.cli.status_text",
    "canaries.storing": "canaries.ingest.storing",
    "canaries.survey": "canaries.routing.survey",
    "canaries.watching": "canaries.watch.watching",
    "evidence.agent_days": "evidence.totals.agent_days",
    "evidence.bulk": "evidence.db.bulk",
    "evidence.corrections": "evidence.ingest.corrections",
    "evidence.database": "evidence.db.database",
    "evidence.fields": "evidence.wire.fields",
    "evidence.imported": "evidence.ingest.imported",
    "evidence.journal": "evidence.ingest.journal",
    "evidence.merging": "evidence.ingest.merging",
    "evidence.projects": "evidence.ingest.projects",
    "evidence.quality_text": "hooks.cli.quality_text",
    "evidence.records": "evidence.wire.records",
    "evidence.redaction": "evidence.wire.redaction",
    "evidence.review_records": "evidence.wire.review_records",
    "evidence.reviews": "evidence.ingest.reviews",
    "evidence.runs": "evidence.ingest.runs",
    "evidence.score": "evidence.totals.score",
    "evidence.session_log": "evidence.totals.session_log",
    "evidence.sqlite_files": "evidence.db.sqlite_files",
    "evidence.tallies": "evidence.totals.tallies",
    "evidence.uses": "evidence.totals.uses",
    "evidence.verdicts": "evidence.ingest.verdicts",
    "hooks.alerts": "hooks.fast.alerts",
    "hooks.collecting": "hooks.pipeline.collecting",
    "hooks.context": "hooks.fast.context",
    "hooks.database_choice": "hooks.queue.database_choice",
    "hooks.delivery": "hooks.pipeline.delivery",
    "hooks.denial": "hooks.fast.denial",
    "hooks.event_records": "hooks.pipeline.event_records",
    "hooks.events": "hooks.client.events",
    "hooks.handler": "hooks.fast.handler",
    "hooks.launches": "hooks.pipeline.launches",
    "hooks.live": "hooks.fast.live",
    "hooks.local": "hooks.api.local",
    "hooks.lookups": "hooks.cli.lookups",
    "hooks.operations": "hooks.api.operations",
    "hooks.outbox": "hooks.queue.outbox",
    "hooks.place": "hooks.client.place",
    "hooks.project_command": "hooks.cli.project_command",
    "hooks.run_records": "hooks.pipeline.run_records",
    "hooks.sampling": "hooks.pipeline.sampling",
    "hooks.spend": "hooks.fast.spend",
    "hooks.spool": "hooks.queue.spool",
    "hooks.spooling": "hooks.fast.spooling",
    "hooks.statusline": "hooks.line.statusline",
    "hooks.tail": "hooks.client.tail",
    "hooks.team.joining": "hooks.cli.joining",
    "hooks.user_line": "hooks.line.user_line",
    "hooks.window": "hooks.client.window",
    "hooks.worker": "hooks.pipeline.worker",
    "interverse_site.dashboard": "interverse_site.console.dashboard",
    "signals.budget": "signals.live.budget",
    "signals.channels": "signals.live.channels",
    "signals.checkout": "signals.base.checkout",
    "signals.command": "signals.base.command",
    "signals.env_file": "signals.base.env_file",
    "signals.fastjson": "signals.base.fastjson",
    "signals.files": "signals.base.files",
    "signals.home": "signals.base.home",
    "signals.interband": "signals.live.interband",
    "signals.line_layout": "signals.line.line_layout",
    "signals.line_sources": "signals.line.line_sources",
    "signals.line_style": "signals.line.line_style",
    "signals.live_sessions": "signals.live.live_sessions",
    "signals.log": "signals.base.log",
    "signals.notices": "signals.base.notices",
    "signals.page": "interverse_site.console.signals",
    "signals.pressure": "signals.live.pressure",
    "signals.programs": "signals.base.programs",
    "signals.refusal": "signals.base.refusal",
    "signals.session_state": "signals.base.session_state",
    "signals.shell": "signals.live.shell",
    "signals.text": "signals.base.text",
    "signals.timestamps": "signals.base.timestamps",
}


def old_path_spec(name: str) -> ModuleSpec | None:
    if name in EMPTIED_PACKAGES:
        return ModuleSpec(name, None, is_package=True)
    package, *rest = name.split(".")
    if os.path.isfile(os.path.join(CODE_ROOT, package, "released", *rest) + ".py"):
        return ModuleSpec(name, _Alias(".".join([package, "released", *rest])))
    return ModuleSpec(name, _Alias(MOVED[name])) if name in MOVED else None


class _Alias(Loader):
    def __init__(self, new_path: str) -> None:
        self.new_path = new_path

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self.new_path)
