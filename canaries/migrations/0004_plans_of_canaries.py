from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("canaries", "0003_kinds_of_canary"),
    ]

    operations = [
        migrations.AddField(
            model_name="canary",
            name="changed_since",
            field=models.DateTimeField(blank=True, help_text="Sessions from here on changed after that.", null=True),
        ),
        migrations.AddField(
            model_name="canary",
            name="last_sample_at",
            field=models.DateTimeField(blank=True, help_text="When the last one that counts began.", null=True),
        ),
        migrations.AddField(
            model_name="canary",
            name="planned_for",
            field=models.DateField(blank=True, help_text="The day that its forecast named.", null=True),
        ),
        migrations.AddField(
            model_name="canary",
            name="planned_uses",
            field=models.PositiveIntegerField(blank=True, help_text="The sessions that its forecast named.", null=True),
        ),
        migrations.AddField(
            model_name="canary",
            name="runs_until",
            field=models.DateTimeField(
                blank=True, help_text="How long samples may prolong it, if they may.", null=True
            ),
        ),
        migrations.AddField(
            model_name="canary",
            name="sampled_at",
            field=models.DateTimeField(blank=True, help_text="Null if every session must be read anew.", null=True),
        ),
        migrations.AddField(
            model_name="canarysample",
            name="setup",
            field=models.JSONField(
                blank=True, default=dict, help_text="Its reviewers' `models`, `versions` and `adjusted`."
            ),
        ),
        migrations.AddField(
            model_name="canary",
            name="unsettled_since",
            field=models.DateTimeField(blank=True, help_text="And from here on some were under way.", null=True),
        ),
        migrations.AlterField(
            model_name="canary",
            name="window_uses",
            field=models.PositiveIntegerField(verbose_name="sessions in its window"),
        ),
        migrations.AlterField(
            model_name="canary",
            name="uses_needed",
            field=models.PositiveIntegerField(blank=True, null=True, verbose_name="sessions still needed"),
        ),
        migrations.AlterField(
            model_name="proposal",
            name="road",
            field=models.CharField(
                choices=[("corrections", "corrections"), ("verdicts", "findings"), ("person", "a person")],
                max_length=20,
                verbose_name="proposed on",
            ),
        ),
        migrations.AddIndex(
            model_name="canarysample",
            index=models.Index(fields=["canary", "left_out", "ts"], name="sample_by_reason"),
        ),
    ]
