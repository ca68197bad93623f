import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("evidence", "0001_initial"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="use",
            options={"verbose_name": "session tally", "verbose_name_plural": "session tallies"},
        ),
        migrations.CreateModel(
            name="AgentMonth",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("agent", models.CharField(max_length=200)),
                ("day", models.DateField(db_index=True)),
                (
                    "source",
                    models.CharField(choices=[("local", "local"), ("ci", "CI")], default="local", max_length=10),
                ),
                ("model", models.CharField(blank=True, max_length=100)),
                ("prompt_version", models.CharField(blank=True, max_length=64)),
                ("name", models.CharField(max_length=200)),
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
                ("unfinished", models.IntegerField(default=0)),
                ("fixed", models.IntegerField(default=0)),
                ("dismissed", models.IntegerField(default=0)),
                ("left", models.IntegerField(default=0)),
                ("useful", models.IntegerField(default=0, help_text="Findings that were fixed or marked useful.")),
                ("sole_useful", models.IntegerField(default=0)),
                (
                    "lost",
                    models.IntegerField(default=0, help_text="Sole faults that were useful, or are serious and open."),
                ),
                ("lost_serious", models.IntegerField(default=0)),
                ("gain", models.BigIntegerField(default=0)),
                ("noise", models.BigIntegerField(default=0)),
                ("open_gain", models.BigIntegerField(default=0)),
                ("open_noise", models.BigIntegerField(default=0)),
                ("open_runs", models.IntegerField(default=0)),
                ("other_runs", models.IntegerField(default=0, help_text="Checks, and runs that were no review.")),
                ("other_tokens", models.BigIntegerField(default=0)),
            ],
            options={
                "db_table": "agent_months",
            },
        ),
        migrations.CreateModel(
            name="ModelRate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", models.CharField(max_length=100)),
                ("at", models.DateTimeField(verbose_name="time")),
                ("usage", models.JSONField(help_text="Tokens by kind.")),
                ("cost_usd", models.FloatField()),
            ],
            options={
                "db_table": "model_rates",
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.CharField(max_length=128, verbose_name="session")),
                ("started_at", models.DateTimeField(verbose_name="started")),
                (
                    "ended_at",
                    models.DateTimeField(help_text="The last that is known of its runs.", verbose_name="ended"),
                ),
                ("branch", models.CharField(blank=True, max_length=300)),
                ("description", models.CharField(blank=True, max_length=500)),
                ("folder", models.CharField(blank=True, max_length=1000)),
                (
                    "source",
                    models.CharField(choices=[("local", "local"), ("ci", "CI")], default="local", max_length=10),
                ),
            ],
            options={
                "db_table": "reviews",
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.CharField(max_length=128, verbose_name="session")),
                (
                    "run_id",
                    models.CharField(
                        blank=True, help_text="The subagent's id. Its later turns share it.", max_length=200
                    ),
                ),
                (
                    "tool_use_id",
                    models.CharField(blank=True, help_text="The call that started or resumed it.", max_length=200),
                ),
                (
                    "seen_fates",
                    models.JSONField(
                        default=list, editable=False, help_text="What its session showed of its findings."
                    ),
                ),
                ("agent", models.CharField(max_length=200, verbose_name="reviewer, lower case")),
                ("name", models.CharField(max_length=200, verbose_name="reviewer")),
                ("subagent_type", models.CharField(blank=True, max_length=200)),
                ("description", models.CharField(blank=True, max_length=500)),
                (
                    "job",
                    models.CharField(
                        choices=[("review", "review"), ("check", "check"), ("other", "other")],
                        default="other",
                        max_length=10,
                    ),
                ),
                ("workflow", models.CharField(blank=True, max_length=200)),
                (
                    "source",
                    models.CharField(choices=[("local", "local"), ("ci", "CI")], default="local", max_length=10),
                ),
                ("model", models.CharField(blank=True, max_length=100)),
                ("prompt_version", models.CharField(blank=True, max_length=64)),
                ("started_at", models.DateTimeField(verbose_name="started")),
                ("ended_at", models.DateTimeField(blank=True, null=True, verbose_name="ended")),
                ("unfinished", models.BooleanField(default=False, help_text="It was cut short, or never reported.")),
                (
                    "usage",
                    models.JSONField(blank=True, default=dict, help_text="Tokens by model and kind; empty if unknown."),
                ),
                ("tokens", models.BigIntegerField(blank=True, null=True)),
                ("status", models.CharField(blank=True, max_length=20)),
                ("summary", models.CharField(blank=True, max_length=300)),
                ("detail_path", models.CharField(blank=True, max_length=500, verbose_name="report")),
                (
                    "is_readable",
                    models.BooleanField(default=False, help_text="Its findings are known, and not only their number."),
                ),
                ("finding_count", models.PositiveIntegerField(blank=True, null=True)),
                ("p0_count", models.PositiveIntegerField(blank=True, null=True)),
                ("p1_count", models.PositiveIntegerField(blank=True, null=True)),
                ("p2_count", models.PositiveIntegerField(blank=True, null=True)),
                ("p3_count", models.PositiveIntegerField(blank=True, null=True)),
            ],
            options={
                "db_table": "runs",
            },
        ),
        migrations.CreateModel(
            name="SpendDay",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("agent", models.CharField(max_length=200)),
                ("day", models.DateField(db_index=True)),
                (
                    "source",
                    models.CharField(choices=[("local", "local"), ("ci", "CI")], default="local", max_length=10),
                ),
                ("model", models.CharField(blank=True, max_length=100)),
                ("prompt_version", models.CharField(blank=True, max_length=64)),
                ("is_review", models.BooleanField()),
                (
                    "model_set",
                    models.CharField(blank=True, help_text="A digest; empty for runs of one model.", max_length=20),
                ),
                ("billed_model", models.CharField(blank=True, max_length=100)),
                ("runs", models.IntegerField(default=0, help_text="Counted in one row of each set, as `useful` is.")),
                ("useful", models.IntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("cache_creation_input_tokens", models.BigIntegerField(default=0)),
                ("cache_read_input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cache_creation_1h_input_tokens", models.BigIntegerField(default=0)),
            ],
            options={
                "db_table": "spend_days",
            },
        ),
        migrations.CreateModel(
            name="SpendMonth",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("agent", models.CharField(max_length=200)),
                ("day", models.DateField(db_index=True)),
                (
                    "source",
                    models.CharField(choices=[("local", "local"), ("ci", "CI")], default="local", max_length=10),
                ),
                ("model", models.CharField(blank=True, max_length=100)),
                ("prompt_version", models.CharField(blank=True, max_length=64)),
                ("is_review", models.BooleanField()),
                (
                    "model_set",
                    models.CharField(blank=True, help_text="A digest; empty for runs of one model.", max_length=20),
                ),
                ("billed_model", models.CharField(blank=True, max_length=100)),
                ("runs", models.IntegerField(default=0, help_text="Counted in one row of each set, as `useful` is.")),
                ("useful", models.IntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("cache_creation_input_tokens", models.BigIntegerField(default=0)),
                ("cache_read_input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cache_creation_1h_input_tokens", models.BigIntegerField(default=0)),
            ],
            options={
                "db_table": "spend_months",
            },
        ),
        migrations.RemoveConstraint(
            model_name="agentday",
            name="agent_day_once",
        ),
        migrations.RemoveIndex(
            model_name="finding",
            name="finding_by_agent",
        ),
        migrations.RemoveIndex(
            model_name="finding",
            name="finding_by_time",
        ),
        migrations.RemoveField(
            model_name="agentday",
            name="worth",
        ),
        migrations.AddField(
            model_name="agentday",
            name="dismissed",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="fixed",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="gain",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="left",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="lost",
            field=models.IntegerField(default=0, help_text="Sole faults that were useful, or are serious and open."),
        ),
        migrations.AddField(
            model_name="agentday",
            name="lost_serious",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="model",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="agentday",
            name="noise",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="open_gain",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="open_noise",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="open_runs",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="other_runs",
            field=models.IntegerField(default=0, help_text="Checks, and runs that were no review."),
        ),
        migrations.AddField(
            model_name="agentday",
            name="other_tokens",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="prompt_version",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="agentday",
            name="sole_useful",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="source",
            field=models.CharField(choices=[("local", "local"), ("ci", "CI")], default="local", max_length=10),
        ),
        migrations.AddField(
            model_name="agentday",
            name="unfinished",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="agentday",
            name="useful",
            field=models.IntegerField(default=0, help_text="Findings that were fixed or marked useful."),
        ),
        migrations.AddField(
            model_name="finding",
            name="detail",
            field=models.CharField(blank=True, help_text="The reviewer's own explanation.", max_length=1000),
        ),
        migrations.AddField(
            model_name="finding",
            name="fate",
            field=models.CharField(
                choices=[("fixed", "fixed"), ("dismissed", "dismissed"), ("left", "left"), ("open", "open")],
                default="open",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="fate_basis",
            field=models.CharField(blank=True, help_text="The evidence for its fate.", max_length=12),
        ),
        migrations.AddField(
            model_name="finding",
            name="fault",
            field=models.PositiveIntegerField(
                default=0, help_text="The same for its review's findings of one problem."
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="is_repeat",
            field=models.BooleanField(default=False, help_text="Another finding of its reviewer stands for its fault."),
        ),
        migrations.AddField(
            model_name="finding",
            name="is_useful",
            field=models.BooleanField(default=False, verbose_name="marked useful"),
        ),
        migrations.AddField(
            model_name="finding",
            name="position",
            field=models.PositiveSmallIntegerField(default=0, help_text="Its place in the report, from 0."),
        ),
        migrations.AddField(
            model_name="finding",
            name="source",
            field=models.CharField(choices=[("local", "local"), ("ci", "CI")], default="local", max_length=10),
        ),
        migrations.AddField(
            model_name="project",
            name="label",
            field=models.CharField(blank=True, help_text="Tells it from other projects of its name.", max_length=1200),
        ),
        migrations.AddField(
            model_name="project",
            name="role_names",
            field=models.JSONField(blank=True, default=dict, help_text="The new name of each role that was renamed."),
        ),
        migrations.AddField(
            model_name="session",
            name="early_fates",
            field=models.JSONField(default=list, editable=False, help_text="Fates that arrived before their run."),
        ),
        migrations.AddField(
            model_name="session",
            name="is_stale",
            field=models.BooleanField(
                default=False, editable=False, help_text="Its figures wait to be worked out again."
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="receipt",
            field=models.CharField(
                blank=True, editable=False, help_text="What was last imported of it.", max_length=100
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="source",
            field=models.CharField(choices=[("local", "local"), ("ci", "CI")], default="local", max_length=10),
        ),
        migrations.AddField(
            model_name="use",
            name="adjusted",
            field=models.JSONField(
                help_text="Agents that its checkout adjusted throughout; null if unknown.", null=True
            ),
        ),
        migrations.AddField(
            model_name="use",
            name="parts",
            field=models.JSONField(default=dict, editable=False, help_text="What it added to the daily totals."),
        ),
        migrations.AddField(
            model_name="use",
            name="source",
            field=models.CharField(choices=[("local", "local"), ("ci", "CI")], default="local", max_length=10),
        ),
        migrations.AddField(
            model_name="use",
            name="versions",
            field=models.JSONField(
                default=dict, help_text="Each reviewer's pairs of model and prompt version, in order."
            ),
        ),
        migrations.AlterField(
            model_name="use",
            name="tallies",
            field=models.JSONField(help_text="Counts by reviewer; a missing count is zero."),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(condition=models.Q(("is_stale", True)), fields=["project"], name="session_stale"),
        ),
        migrations.AddIndex(
            model_name="use",
            index=models.Index(fields=["project", "source", "started_at"], name="use_by_source"),
        ),
        migrations.AddConstraint(
            model_name="agentday",
            constraint=models.UniqueConstraint(
                fields=("project", "day", "agent", "source", "model", "prompt_version"), name="agent_day_once"
            ),
        ),
        migrations.AddField(
            model_name="agentmonth",
            name="project",
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="evidence.project"),
        ),
        migrations.AddField(
            model_name="modelrate",
            name="project",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="evidence.project"),
        ),
        migrations.AddField(
            model_name="review",
            name="project",
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="evidence.project"),
        ),
        migrations.AddField(
            model_name="run",
            name="dispatch",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="dispatched_run",
                to="evidence.evidence",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="project",
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="evidence.project"),
        ),
        migrations.AddField(
            model_name="run",
            name="review",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="runs",
                to="evidence.review",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="verdict",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="judged_run",
                to="evidence.evidence",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="run",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="findings", to="evidence.run"
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                fields=["project", "agent", "ts", "id", "severity", "fate", "source"], name="finding_by_agent"
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                fields=["ts", "id", "project", "severity", "mark", "agent", "fate", "source"], name="finding_by_time"
            ),
        ),
        migrations.AddField(
            model_name="spendday",
            name="project",
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="evidence.project"),
        ),
        migrations.AddField(
            model_name="spendmonth",
            name="project",
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="evidence.project"),
        ),
        migrations.AddConstraint(
            model_name="agentmonth",
            constraint=models.UniqueConstraint(
                fields=("project", "day", "agent", "source", "model", "prompt_version"), name="agent_month_once"
            ),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["session_id"], name="review_by_session"),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["project", "started_at"], name="review_by_project"),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["started_at", "id", "project", "source"], name="review_by_time"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["session_id"], name="run_by_session"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["project", "agent", "started_at", "id", "source"], name="run_by_agent"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["started_at", "id", "project", "job", "source"], name="run_by_time"),
        ),
        migrations.AddConstraint(
            model_name="spendday",
            constraint=models.UniqueConstraint(
                fields=(
                    "project",
                    "day",
                    "agent",
                    "source",
                    "model",
                    "prompt_version",
                    "is_review",
                    "model_set",
                    "billed_model",
                ),
                name="spend_day_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="spendmonth",
            constraint=models.UniqueConstraint(
                fields=(
                    "project",
                    "day",
                    "agent",
                    "source",
                    "model",
                    "prompt_version",
                    "is_review",
                    "model_set",
                    "billed_model",
                ),
                name="spend_month_once",
            ),
        ),
    ]
