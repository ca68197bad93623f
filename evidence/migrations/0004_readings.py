from typing import Any

from django.db import migrations, models

SOURCES = [("local", "local"), ("ci", "CI"), ("pr", "pull requests")]


def _each(operation: Any, model_names: str, /, **fields: Any) -> list[Any]:
    return [operation(model, name, field.clone()) for model in model_names.split() for name, field in fields.items()]


class Migration(migrations.Migration):
    dependencies = [("evidence", "0003_fill_runs")]

    operations = [
        migrations.RenameField("session", "early_fates", "early_records"),
        migrations.CreateModel(
            name="DeletedProject",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("keys", models.JSONField(help_text="Its key, then its other keys and its checkouts on this machine.")),
                ("reverts", models.JSONField(help_text="Records of its reverts and its blacklist, which hold on.")),
                ("deleted_at", models.DateTimeField(auto_now_add=True, verbose_name="deleted")),
            ],
            options={"db_table": "deleted_projects"},
        ),
        *_each(
            migrations.AddField,
            "agentday agentmonth",
            peered=models.IntegerField(
                default=0, help_text="Readable runs in reviews where a peer's findings are known."
            ),
            peered_sole=models.IntegerField(default=0),
            peered_sole_serious=models.IntegerField(default=0),
            rated=models.IntegerField(default=0, help_text="Runs whose fates were read, stated or marked."),
            rated_dismissed=models.IntegerField(default=0),
            rated_findings=models.IntegerField(default=0),
            rated_fixed=models.IntegerField(default=0),
            rated_left=models.IntegerField(default=0),
            rated_settled=models.IntegerField(default=0),
            rated_useful=models.IntegerField(default=0),
            read=models.IntegerField(default=0, help_text="Runs that a model has read."),
            reading_microdollars=models.BigIntegerField(default=0, help_text="What reading cost, for runs of any job."),
            reviews=models.IntegerField(default=0, help_text="Counted with the first run of each."),
            unread=models.IntegerField(default=0, help_text="Finished runs that are not rated."),
            unread_reviews=models.IntegerField(
                default=0, help_text="Those with a finished run that no model has read."
            ),
        ),
        *_each(
            migrations.AddField,
            "finding",
            fate_evidence=models.JSONField(
                blank=True, help_text="A quote, who said it and when, or a file.", null=True
            ),
            is_separate=models.BooleanField(default=False, help_text="A person said that it shares no fault."),
            missed_by=models.ForeignKey(
                blank=True,
                help_text="The local review before it.",
                null=True,
                on_delete=models.SET_NULL,
                related_name="missed",
                to="evidence.review",
            ),
            url=models.CharField(blank=True, help_text="Its comment on a pull request.", max_length=500),
        ),
        *_each(
            migrations.AddField,
            "run",
            adjusted=models.JSONField(editable=False, help_text="By its checkout; null if unknown.", null=True),
            branch=models.CharField(blank=True, max_length=300),
            excluded=models.JSONField(editable=False, help_text="By its checkout; null if unknown.", null=True),
            folder=models.CharField(blank=True, max_length=1000),
            former_findings=models.JSONField(
                default=list, editable=False, help_text="They get their ids back on return."
            ),
            imported=models.JSONField(default=dict, editable=False, help_text="The bash plugin's rows, by event."),
            is_guided=models.BooleanField(
                help_text="Whether it got any guidance; null if no transcript tells.", null=True
            ),
            is_rated=models.BooleanField(
                default=False, help_text="A model read it, or all its fates are stated or marked."
            ),
            read_by=models.CharField(
                blank=True, choices=[("model", "a model"), ("layout", "its layout")], max_length=10
            ),
            reader=models.PositiveIntegerField(default=0, help_text="The version of the code that read its spend."),
            reading=models.JSONField(editable=False, help_text="A model's.", null=True),
            reading_cost=models.FloatField(
                blank=True, help_text="Its share of what reading it cost, in dollars.", null=True
            ),
            report_files=models.JSONField(default=dict, editable=False, help_text="The folder's id, by path and time."),
            request=models.JSONField(
                editable=False, help_text="The reviewer, job and workflow that were told.", null=True
            ),
            results=models.JSONField(default=dict, editable=False, help_text="Of each report's layout, by its basis."),
            was_cut_short=models.BooleanField(default=False),
        ),
        *_each(
            migrations.AddField,
            "spendday spendmonth",
            fixed=models.IntegerField(default=0),
            web_search_requests=models.IntegerField(default=0),
        ),
        *_each(
            migrations.AlterField,
            "agentday agentmonth finding review run session spendday spendmonth use",
            source=models.CharField(choices=SOURCES, default="local", max_length=10),
        ),
        *_each(
            migrations.AlterField,
            "finding",
            fate_basis=models.CharField(blank=True, help_text="What kind of evidence its fate has.", max_length=12),
            mark=models.CharField(
                blank=True,
                choices=[
                    ("agent_wrong", "wrong"),
                    ("deprioritized", "deprioritized"),
                    ("already_fixed", "already fixed"),
                    ("fixed", "fixed"),
                    ("left", "not fixed"),
                    ("not_a_finding", "not a finding"),
                ],
                max_length=20,
            ),
        ),
        *_each(
            migrations.AlterField,
            "session",
            early_records=models.JSONField(default=list, editable=False, help_text="Those that came before their run."),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["fate", "severity", "ts", "id", "project", "source"], name="finding_by_fate"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                fields=["project", "ts", "id"], condition=models.Q(missed_by__isnull=False), name="finding_missed"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["project", "branch", "source", "started_at"], name="run_by_branch"),
        ),
        migrations.AddIndex(
            model_name="use", index=models.Index(fields=["project", "last_run_at", "started_at"], name="use_by_end")
        ),
    ]
