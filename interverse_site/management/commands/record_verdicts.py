import os
import time
from pathlib import Path

from canaries.records import clean_record
from evidence.confidence import read_confidence
from evidence.wire.records import without_details
from hooks.pipeline.collecting import bead_settings
from hooks.pipeline.delivery import make_beads
from hooks.pipeline.session_records import review_by_hand
from interverse_site.cli.command import JSON, option
from interverse_site.cli.project_command import PROJECT, ProjectCommand
from signals.base.text import counted


class Command(ProjectCommand):
    help = "Record the reports and findings in a folder of review output. A report's agent is its file's name."
    arguments = [
        option("folder", type=Path, metavar="DIR"),
        option("--session", metavar="ID", help="default: the session whose runs the files follow"),
        PROJECT,
        JSON,
    ]

    def run(self) -> None:
        place = self.place(self.options.project)
        root = place.file.root if place.file else os.getcwd()
        record, skipped = review_by_hand(self.options.folder, Path(root), self.options.session, time.time())
        for why in skipped:
            self.warn(why)
        bead_env = bead_settings(os.environ) if place.file else None
        cleaned = clean_record(record)
        if not read_confidence(root)[0].store_finding_details:
            cleaned = without_details(cleaned)
        answer = self.send_or_keep(place.backend, [cleaned], root, bead_env)
        if answer is None:
            return
        beads = make_beads(root, answer["attention"], bead_env, self.warn) if bead_env else []
        agents = sorted({result["agent"] for result in record["results"]})
        unread = sorted({*agents} - {result["agent"] for result in record["results"] if result["findings"] is not None})
        added = answer["added"].get("verdict_recorded", 0)
        page = [f"Read the results of {counted(len(agents), 'agent')}: {counted(added, 'new result')}."]
        if unread:
            page.append(f"Counts are unknown for: {', '.join(unread)}.")
        if beads:
            page.append(f"Created {counted(len(beads), 'bead')}: {', '.join(beads)}.")
        self.show({"agents": agents, "added": added, "unknown_counts": unread, "beads": beads}, page)
