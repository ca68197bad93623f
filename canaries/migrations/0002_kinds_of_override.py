from django.db import migrations, models

import canaries.models.override


class Migration(migrations.Migration):
    dependencies = [
        ("canaries", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="checkout",
            name="refused_commit",
            field=models.CharField(blank=True, help_text="Why our last change is not committed.", max_length=500),
        ),
        migrations.AddField(
            model_name="modification",
            name="change",
            field=models.JSONField(blank=True, default=dict, help_text="What its kind needs, such as the model."),
        ),
        migrations.AddField(
            model_name="modification",
            name="is_scoped",
            field=models.BooleanField(default=False, help_text="Its entry has a scope, outside which the agent runs."),
        ),
        migrations.AddField(
            model_name="modification",
            name="kind",
            field=models.CharField(choices=canaries.models.override.kind_choices, default="exclude", max_length=20),
        ),
        migrations.AddField(
            model_name="modification",
            name="superseded_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="proposal",
            name="change",
            field=models.JSONField(blank=True, default=dict, help_text="What its kind needs, such as the model."),
        ),
        migrations.AddField(
            model_name="proposal",
            name="kind",
            field=models.CharField(choices=canaries.models.override.kind_choices, default="exclude", max_length=20),
        ),
        migrations.AlterField(
            model_name="checkout",
            name="entries",
            field=models.JSONField(default=list, help_text="The ids of its exclusions and adjustments."),
        ),
        migrations.AlterField(
            model_name="proposal",
            name="preview",
            field=models.JSONField(default=dict, help_text="What the override would save and lose."),
        ),
    ]
