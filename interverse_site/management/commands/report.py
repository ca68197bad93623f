from interverse_site.cli.command import JSON, MARKDOWN, one_of
from interverse_site.cli.project_command import ALL, DAYS, PROJECT, SOURCE, ProjectCommand
from interverse_site.cli.quality_text import report_page


class Command(ProjectCommand):
    help = "One page: what reviews cost and got fixed, what is unresolved, and the change most worth making."
    arguments = [DAYS, SOURCE, PROJECT, ALL, one_of(JSON, MARKDOWN)]

    def run(self) -> None:
        report = self.backend.call("report", days=self.options.days, source=self.options.source)
        self.show(report, report_page(report, is_of_one_project=bool(self.backend.project)))
