import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.CharField(
                        help_text="Its origin URL, else its main checkout's path.", max_length=1000, unique=True
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "settings",
                    models.JSONField(blank=True, default=dict, help_text="As last read from its confidence.json."),
                ),
                ("settings_warnings", models.JSONField(blank=True, default=list)),
                ("settings_at", models.DateTimeField(blank=True, null=True, verbose_name="settings read")),
                ("last_event_at", models.DateTimeField(blank=True, null=True, verbose_name="last hook event")),
            ],
            options={
                "db_table": "projects",
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Evidence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "ts",
                    models.DateTimeField(
                        help_text="A verdict has the time at which its run began.", verbose_name="time"
                    ),
                ),
                ("session_id", models.CharField(max_length=128, verbose_name="session")),
                ("seq", models.PositiveIntegerField()),
                ("source", models.CharField(max_length=200, verbose_name="agent")),
                ("agent", models.CharField(max_length=200, verbose_name="agent, lower case")),
                ("event", models.CharField(max_length=100)),
                ("override_reason", models.CharField(blank=True, max_length=100, verbose_name="reason")),
                ("context", models.JSONField(default=dict)),
                ("key", models.CharField(help_text="The same however often the event is sent.", max_length=400)),
                ("run_id", models.CharField(blank=True, help_text="Joins a verdict to its dispatch.", max_length=200)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="evidence.project"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "evidence",
                "db_table": "evidence",
            },
        ),
        migrations.CreateModel(
            name="AgentDay",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("agent", models.CharField(max_length=200)),
                ("name", models.CharField(max_length=200)),
                ("day", models.DateField(db_index=True)),
                ("uses", models.IntegerField(default=0)),
                ("runs", models.IntegerField(default=0)),
                ("verdicts", models.IntegerField(default=0)),
                ("readable", models.IntegerField(default=0, help_text="Verdicts with known counts.")),
                (
                    "contested",
                    models.IntegerField(
                        default=0, help_text="Readable verdicts in reviews where a peer found something."
                    ),
                ),
                ("findings", models.IntegerField(default=0)),
                ("p0", models.IntegerField(default=0)),
                ("p1", models.IntegerField(default=0)),
                ("p2", models.IntegerField(default=0)),
                ("p3", models.IntegerField(default=0)),
                ("unranked", models.IntegerField(default=0)),
                ("serious", models.IntegerField(default=0)),
                ("sole", models.IntegerField(default=0, help_text="Findings that only this agent made.")),
                ("sole_serious", models.IntegerField(default=0)),
                ("wrong_findings", models.IntegerField(default=0)),
                ("overrides", models.IntegerField(default=0, verbose_name="corrections")),
                ("agent_wrong", models.IntegerField(default=0)),
                ("tokens", models.BigIntegerField(default=0)),
                ("costed_runs", models.IntegerField(default=0, help_text="Runs whose tokens are known.")),
                (
                    "judged_tokens",
                    models.BigIntegerField(default=0, help_text="Tokens of runs with a readable verdict."),
                ),
                (
                    "judged_serious",
                    models.IntegerField(default=0, help_text="Serious findings of runs whose tokens are known."),
                ),
                ("worth", models.BigIntegerField(default=0, help_text="The runs' worth, in thousandths.")),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="evidence.project"
                    ),
                ),
            ],
            options={
                "db_table": "agent_days",
            },
        ),
        migrations.CreateModel(
            name="ProjectAlias",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=1000, unique=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="aliases", to="evidence.project"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "project aliases",
                "db_table": "project_aliases",
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.CharField(max_length=128)),
                ("start_ts", models.DateTimeField(db_index=True, verbose_name="started")),
                ("end_ts", models.DateTimeField(blank=True, null=True, verbose_name="last ended")),
                (
                    "start_seen",
                    models.BooleanField(default=False, help_text="Off where the start is only the first event seen."),
                ),
                ("checkout", models.CharField(blank=True, max_length=1200)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="evidence.project"
                    ),
                ),
            ],
            options={
                "db_table": "sessions",
            },
        ),
        migrations.CreateModel(
            name="Use",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.CharField(max_length=128, verbose_name="session")),
                ("number", models.PositiveIntegerField()),
                ("started_at", models.DateTimeField(db_index=True)),
                ("last_run_at", models.DateTimeField()),
                (
                    "settles_at",
                    models.DateTimeField(help_text="When it ended, or will have been silent for four hours."),
                ),
                ("tallies", models.JSONField(help_text="Counts by agent; a missing count is zero.")),
                ("agent_models", models.JSONField(help_text="The model that each agent last ran on.")),
                (
                    "excluded",
                    models.JSONField(
                        help_text="Agents that its checkout excluded throughout; null if unknown.", null=True
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="evidence.project"
                    ),
                ),
            ],
            options={
                "db_table": "uses",
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("agent", models.CharField(max_length=200)),
                ("ts", models.DateTimeField(verbose_name="time")),
                ("label", models.CharField(blank=True, help_text="The report's own id for it.", max_length=40)),
                (
                    "severity",
                    models.PositiveSmallIntegerField(blank=True, help_text="0 to 3; empty if unranked.", null=True),
                ),
                ("title", models.CharField(max_length=300)),
                ("file", models.CharField(blank=True, max_length=300)),
                ("line", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "convergence",
                    models.PositiveSmallIntegerField(default=1, help_text="Agents of the review that made it."),
                ),
                (
                    "stated_convergence",
                    models.PositiveSmallIntegerField(blank=True, help_text="From findings.json.", null=True),
                ),
                (
                    "mark",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("agent_wrong", "wrong"),
                            ("deprioritized", "deprioritized"),
                            ("already_fixed", "already fixed"),
                        ],
                        help_text="Its correction's reason.",
                        max_length=20,
                    ),
                ),
                (
                    "verdict",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="findings", to="evidence.evidence"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="evidence.project"
                    ),
                ),
            ],
            options={
                "db_table": "findings",
                "indexes": [
                    models.Index(fields=["project", "agent", "ts"], name="finding_by_agent"),
                    models.Index(fields=["project", "agent", "convergence", "ts"], name="finding_by_convergence"),
                    models.Index(fields=["ts", "id", "project", "severity", "mark", "agent"], name="finding_by_time"),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="evidence",
            index=models.Index(fields=["project", "agent", "event", "ts"], name="evidence_by_agent"),
        ),
        migrations.AddIndex(
            model_name="evidence",
            index=models.Index(fields=["ts", "id", "project", "event", "agent"], name="evidence_by_time"),
        ),
        migrations.AddConstraint(
            model_name="evidence",
            constraint=models.UniqueConstraint(fields=("session_id", "seq"), name="seq_once_a_session"),
        ),
        migrations.AddConstraint(
            model_name="evidence",
            constraint=models.UniqueConstraint(fields=("key", "session_id", "project"), name="evidence_once"),
        ),
        migrations.AddConstraint(
            model_name="agentday",
            constraint=models.UniqueConstraint(fields=("project", "day", "agent"), name="agent_day_once"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["project", "start_ts"], name="session_by_project"),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.UniqueConstraint(fields=("session_id", "project"), name="session_once"),
        ),
        migrations.AddIndex(
            model_name="use",
            index=models.Index(fields=["project", "started_at"], name="use_by_project"),
        ),
        migrations.AddConstraint(
            model_name="use",
            constraint=models.UniqueConstraint(fields=("session_id", "project", "number"), name="use_once"),
        ),
    ]
