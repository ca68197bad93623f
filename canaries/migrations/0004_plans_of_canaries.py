from django.db import migrations, models

ROADS = [("corrections", "corrections"), ("verdicts", "findings"), ("person", "a person")]


class Migration(migrations.Migration):
    dependencies = [("canaries", "0003_kinds_of_canary")]

    operations = [
        migrations.AddField("canary", "runs_until", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("canary", "planned_uses", models.PositiveIntegerField(blank=True, null=True)),
        migrations.AddField("canary", "planned_for", models.DateField(blank=True, null=True)),
        migrations.AddField("canary", "last_sample_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("canary", "sampled_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("canary", "changed_since", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("canary", "unsettled_since", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("canarysample", "setup", models.JSONField(blank=True, default=dict)),
        migrations.AddIndex("canary", models.Index(fields=["applied_at", "id"], name="canary_by_applied_at")),
        migrations.AddIndex("canary", models.Index(fields=["closed_at", "id"], name="canary_by_closed_at")),
        migrations.AddIndex("canarysample", models.Index(fields=["canary", "left_out", "ts"], name="sample_by_reason")),
        migrations.AlterField("canary", "window_uses", models.PositiveIntegerField("sessions in its window")),
        migrations.AlterField(
            "canary", "uses_needed", models.PositiveIntegerField("sessions still needed", blank=True, null=True)
        ),
        migrations.AlterField("proposal", "road", models.CharField("proposed on", choices=ROADS, max_length=20)),
    ]
