from pathlib import Path
from tempfile import TemporaryDirectory

from interverse_site.cli.command import JSON, option
from interverse_site.cli.project_command import ProjectCommand
from interverse_site.importing.files import find_sessions
from interverse_site.importing.progress import progress
from interverse_site.importing.transcripts import TranscriptImport
from signals.base.home import client_config_path, is_ci
from signals.base.refusal import Refusal
from signals.base.text import counted


class Command(ProjectCommand):
    help = "Bring in past sessions, with their runs, tokens and findings. Running it twice changes nothing."
    arguments = [
        option(
            "folder",
            nargs="?",
            metavar="DIR",
            help="a folder of transcripts, one transcript, stream-json output or an execution file; "
            "default: Claude Code's projects folder",
        ),
        option(
            "--project",
            metavar="DIR",
            help="only this project's sessions; from a folder that you name, also those whose project is not found",
        ),
        JSON,
    ]

    def run(self) -> None:
        with TemporaryDirectory() as scratch:
            totals = self.bring_in(self.options.folder, self.options.project, scratch).totals
        self.show(totals.as_json(), totals.lines())
        if is_ci() and (totals.failures or not totals.found):  # nobody reads the log of a step that passed
            raise Refusal("Not everything was stored." if totals.failures else "No session was found to store.")

    def bring_in(self, folder: str | None, project: str | None, scratch: str) -> TranscriptImport:
        everything = Path(client_config_path("projects")).resolve()
        files = find_sessions(folder or str(everything))
        is_named = not everything.is_relative_to(Path(folder or everything).resolve())
        if folder and not files:
            raise Refusal(f"{folder} holds no transcripts. They are named SESSION_ID.jsonl.")
        only = self.place(project).backend.project if project else None
        total = sum(file.size for file in files)
        doing = f"Reading {counted(len(files), 'transcript')} ({total / 10**6:,.1f} MB)"
        with progress(self.console(stderr=True), doing, total) as advance:
            importer = TranscriptImport(files, only=only, is_named=is_named, here=project or ".")
            importer.run(advance, scratch)
        return importer
