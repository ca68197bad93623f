import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("evidence", "0003_fill_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="agentday",
            name="peered",
            field=models.IntegerField(
                default=0, help_text="Readable runs in reviews where a peer's findings are known."
            ),
        ),
        migrations.AddField(
            model_name="agentday",
            name="peered_sole",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="peered_sole_serious",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="rated",
            field=models.IntegerField(default=0, help_text="Runs whose fates were read, stated or marked."),
        ),
        migrations.AddField(
            model_name="agentday",
            name="rated_dismissed",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="rated_findings",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="rated_fixed",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="rated_settled",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="rated_useful",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="reading_microdollars",
            field=models.BigIntegerField(default=0, help_text="What reading cost, for runs of any job."),
        ),
        migrations.AddField(
            model_name="agentday",
            name="reviews",
            field=models.IntegerField(default=0, help_text="Counted with the first run of each."),
        ),
        migrations.AddField(
            model_name="agentday",
            name="unread",
            field=models.IntegerField(default=0, help_text="Finished runs that are not rated."),
        ),
        migrations.AddField(
            model_name="agentday",
            name="unread_reviews",
            field=models.IntegerField(default=0, help_text="Those with a finished run that no model has read."),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="peered",
            field=models.IntegerField(
                default=0, help_text="Readable runs in reviews where a peer's findings are known."
            ),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="peered_sole",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="peered_sole_serious",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="rated",
            field=models.IntegerField(default=0, help_text="Runs whose fates were read, stated or marked."),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="rated_dismissed",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="rated_findings",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="rated_fixed",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="rated_settled",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="rated_useful",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="reading_microdollars",
            field=models.BigIntegerField(default=0, help_text="What reading cost, for runs of any job."),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="reviews",
            field=models.IntegerField(default=0, help_text="Counted with the first run of each."),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="unread",
            field=models.IntegerField(default=0, help_text="Finished runs that are not rated."),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="unread_reviews",
            field=models.IntegerField(default=0, help_text="Those with a finished run that no model has read."),
        ),
        migrations.AddField(
            model_name="finding",
            name="fate_evidence",
            field=models.JSONField(blank=True, help_text="A quote, who said it and when, or a file.", null=True),
        ),
        migrations.AddField(
            model_name="finding",
            name="missed_by",
            field=models.ForeignKey(
                blank=True,
                help_text="The local review before it.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="missed",
                to="evidence.review",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="url",
            field=models.CharField(blank=True, help_text="Its comment on a pull request.", max_length=500),
        ),
        migrations.AddField(
            model_name="run",
            name="is_rated",
            field=models.BooleanField(
                default=False, help_text="A model read it, or all its fates are stated or marked."
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="read_by",
            field=models.CharField(blank=True, choices=[("model", "a model"), ("layout", "its layout")], max_length=10),
        ),
        migrations.AddField(
            model_name="run",
            name="reading_cost",
            field=models.FloatField(blank=True, help_text="Its share of what reading it cost, in dollars.", null=True),
        ),
        migrations.AddField(
            model_name="spendday",
            name="fixed",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="spendmonth",
            name="fixed",
            field=models.IntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="agentday",
            name="source",
            field=models.CharField(
                choices=[("local", "local"), ("ci", "CI"), ("pr", "pull requests")], default="local", max_length=10
            ),
        ),
        migrations.AlterField(
            model_name="agentmonth",
            name="source",
            field=models.CharField(
                choices=[("local", "local"), ("ci", "CI"), ("pr", "pull requests")], default="local", max_length=10
            ),
        ),
        migrations.AlterField(
            model_name="finding",
            name="fate_basis",
            field=models.CharField(blank=True, help_text="What kind of evidence its fate has.", max_length=12),
        ),
        migrations.AlterField(
            model_name="finding",
            name="source",
            field=models.CharField(
                choices=[("local", "local"), ("ci", "CI"), ("pr", "pull requests")], default="local", max_length=10
            ),
        ),
        migrations.AlterField(
            model_name="review",
            name="source",
            field=models.CharField(
                choices=[("local", "local"), ("ci", "CI"), ("pr", "pull requests")], default="local", max_length=10
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="source",
            field=models.CharField(
                choices=[("local", "local"), ("ci", "CI"), ("pr", "pull requests")], default="local", max_length=10
            ),
        ),
        migrations.AlterField(
            model_name="session",
            name="source",
            field=models.CharField(
                choices=[("local", "local"), ("ci", "CI"), ("pr", "pull requests")], default="local", max_length=10
            ),
        ),
        migrations.AlterField(
            model_name="spendday",
            name="source",
            field=models.CharField(
                choices=[("local", "local"), ("ci", "CI"), ("pr", "pull requests")], default="local", max_length=10
            ),
        ),
        migrations.AlterField(
            model_name="spendmonth",
            name="source",
            field=models.CharField(
                choices=[("local", "local"), ("ci", "CI"), ("pr", "pull requests")], default="local", max_length=10
            ),
        ),
        migrations.AlterField(
            model_name="use",
            name="source",
            field=models.CharField(
                choices=[("local", "local"), ("ci", "CI"), ("pr", "pull requests")], default="local", max_length=10
            ),
        ),
    ]
