from canaries.evaluation import evaluate_all
from canaries.models import Canary
from canaries.notify.notifications import send_notifications
from canaries.reporting.status import claim_unreported, evaluation_rows
from interverse_site.cli.command import JSON, SiteCommand, flag
from interverse_site.cli.project_command import use_own_database

OUTCOME = "{project}: canary {canary_id} for {agent}: {status}. {reason}"


class Command(SiteCommand):
    help = "For cron: evaluate every project's canaries, and print the outcomes that have not been printed before."
    arguments = [flag("--fail-on-alert", "exit 1 while an alert is unacknowledged"), JSON]

    def run(self) -> None:
        use_own_database("evaluate_canaries")
        evaluate_all()
        send_notifications()
        outcomes = evaluation_rows(claim_unreported())
        self.show(outcomes + evaluation_rows(Canary.objects.active().for_lists()), map(OUTCOME.format_map, outcomes))
        if self.options.fail_on_alert and Canary.objects.open_alerts().exists():
            raise SystemExit(1)
