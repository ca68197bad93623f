from typing import Any

from django.core.management.base import CommandParser

from canaries.evaluation import evaluate_all
from canaries.models import Canary
from canaries.notify.notifications import send_notifications
from canaries.reporting.status import claim_unreported, evaluation_rows
from interverse_site.cli.project_command import use_own_database
from signals.base.command import InterverseCommand, add_json_option


class Command(InterverseCommand):
    help = "For cron: evaluate every project's canaries, and print the outcomes that have not been printed before."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--fail-on-alert", action="store_true", help="exit 1 while an alert is unacknowledged")
        add_json_option(parser)

    def handle(self, *args: Any, fail_on_alert: bool, json: bool, **options: Any) -> None:
        use_own_database("evaluate_canaries")
        evaluate_all()
        send_notifications()
        outcomes = claim_unreported()
        if json:
            self.print_json(evaluation_rows([*outcomes, *Canary.objects.active().for_lists()]))
        else:
            for row in evaluation_rows(outcomes):
                self.say(
                    f"{row['project']}: canary {row['canary_id']} for {row['agent']}: {row['status']}. {row['reason']}"
                )
        if fail_on_alert and Canary.objects.open_alerts().exists():
            raise SystemExit(1)
