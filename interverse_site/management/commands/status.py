from interverse_site.cli.command import JSON, option
from interverse_site.cli.project_command import ALL, PROJECT, ProjectCommand
from interverse_site.cli.status_text import status_lines

SOURCE = option("--source", type=str.lower, choices=("local", "ci"), help="only canaries of such sessions")


class Command(ProjectCommand):
    help = "Show the canaries with their progress and figures, and what to do next."
    arguments = [PROJECT, ALL, SOURCE, JSON]

    def run(self) -> None:
        report = self.backend.call("status")
        if source := self.options.source:
            report["canaries"] = [each for each in report["canaries"] if each["source"] == source]
        for warning in report["warnings"]:
            self.warn(warning)
        self.show(report, status_lines(report, name_projects=self.is_elsewhere, source=source))
