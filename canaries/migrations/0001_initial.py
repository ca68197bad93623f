import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("evidence", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Modification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("group_id", models.CharField(max_length=200, verbose_name="agent")),
                ("agent", models.CharField(max_length=200, verbose_name="agent, lower case")),
                ("ts", models.DateTimeField(verbose_name="time")),
                ("tier", models.CharField(default="persistent", max_length=100)),
                ("mod_type", models.CharField(default="routing", max_length=100, verbose_name="type")),
                ("target_file", models.CharField(max_length=500)),
                ("commit_sha", models.CharField(blank=True, max_length=64, verbose_name="commit")),
                ("confidence", models.FloatField(default=1.0)),
                ("evidence_summary", models.CharField(blank=True, max_length=2000, verbose_name="reason")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "waiting for override sync"),
                            ("applied", "applied"),
                            ("reverted", "reverted"),
                            ("superseded", "superseded"),
                            ("proposed", "proposed"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("decided", "applied with Interverse"),
                            ("adopted", "found in the routing file"),
                            ("imported", "imported"),
                        ],
                        max_length=20,
                    ),
                ),
                ("created_by", models.CharField(blank=True, max_length=200)),
                ("entry", models.JSONField(blank=True, default=dict, help_text="What is written to the routing file.")),
                (
                    "entry_ids",
                    models.JSONField(blank=True, default=list, help_text="The entries that have stood for it."),
                ),
                ("reverted_at", models.DateTimeField(blank=True, null=True)),
                ("reverted_by", models.CharField(blank=True, max_length=200)),
                ("revert_reason", models.CharField(blank=True, max_length=500)),
                ("imported_as", models.CharField(blank=True, max_length=150)),
                ("project", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="evidence.project")),
            ],
            options={
                "verbose_name": "override",
                "db_table": "modifications",
                "permissions": [("apply_override", "Can exclude agents and decide on proposals")],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("agent", models.CharField(max_length=200)),
                ("action", models.CharField(max_length=30)),
                ("actor", models.CharField(blank=True, max_length=200)),
                ("note", models.TextField(blank=True)),
                ("ts", models.DateTimeField(default=django.utils.timezone.now, verbose_name="time")),
                ("project", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="evidence.project")),
                (
                    "modification",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="canaries.modification",
                        verbose_name="override",
                    ),
                ),
            ],
            options={
                "db_table": "decisions",
            },
        ),
        migrations.CreateModel(
            name="Canary",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("group_id", models.CharField(max_length=200, verbose_name="agent")),
                ("file", models.CharField(max_length=500)),
                ("commit_sha", models.CharField(blank=True, max_length=64, verbose_name="commit")),
                ("applied_at", models.DateTimeField()),
                ("samples_from", models.DateTimeField(help_text="Uses that begin after this are sampled.")),
                ("settings", models.JSONField(default=dict, help_text="The project's settings when it started.")),
                ("window_uses", models.PositiveIntegerField()),
                ("window_expires_at", models.DateTimeField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "active"),
                            ("passed", "passed"),
                            ("alert", "alert"),
                            ("inconclusive", "inconclusive"),
                            ("expired_unused", "expired unused"),
                            ("reverted", "reverted"),
                        ],
                        default="active",
                        max_length=20,
                    ),
                ),
                ("verdict_reason", models.TextField(blank=True, verbose_name="outcome")),
                ("uses_so_far", models.PositiveIntegerField(default=0, help_text="Samples that count.")),
                ("sample_count", models.PositiveIntegerField(default=0, help_text="Samples, with those left out.")),
                (
                    "uses_needed",
                    models.PositiveIntegerField(
                        blank=True, help_text="About how many more a decision needs.", null=True
                    ),
                ),
                (
                    "baseline",
                    models.JSONField(
                        blank=True, help_text="The earlier uses; null if only means were kept.", null=True
                    ),
                ),
                (
                    "baseline_is_current",
                    models.BooleanField(default=False, help_text="Off once an earlier use has changed."),
                ),
                ("baseline_window", models.CharField(blank=True, max_length=100)),
                ("baseline_override_rate", models.FloatField(blank=True, null=True)),
                ("baseline_fp_rate", models.FloatField(blank=True, null=True)),
                ("baseline_finding_density", models.FloatField(blank=True, null=True)),
                ("avg_override_rate", models.FloatField(blank=True, null=True)),
                ("avg_fp_rate", models.FloatField(blank=True, null=True)),
                ("avg_finding_density", models.FloatField(blank=True, null=True)),
                (
                    "metrics",
                    models.JSONField(
                        blank=True, default=list, help_text="The judge's figures, frozen with the outcome."
                    ),
                ),
                (
                    "series",
                    models.JSONField(blank=True, default=dict, help_text="Each metric's value in each session."),
                ),
                ("notes", models.JSONField(blank=True, default=list)),
                ("next_check_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "reported_status",
                    models.CharField(blank=True, help_text="What evaluate_canaries last printed.", max_length=20),
                ),
                ("acknowledged_at", models.DateTimeField(blank=True, null=True)),
                ("acknowledged_by", models.CharField(blank=True, max_length=200)),
                ("imported_as", models.CharField(blank=True, max_length=150)),
                ("project", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="evidence.project")),
                (
                    "modification",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="canaries.modification",
                        verbose_name="override",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "canaries",
                "db_table": "canary",
                "permissions": [
                    ("revert_canary", "Can revert an override"),
                    ("acknowledge_canary", "Can acknowledge an alert"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("topic", models.CharField(help_text="What it is about, such as canary:7:alert.", max_length=100)),
                (
                    "destination",
                    models.CharField(help_text="Never a whole URL, which may hold a secret.", max_length=300),
                ),
                ("subject", models.CharField(max_length=300)),
                ("body", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("next_attempt_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                ("last_error", models.CharField(blank=True, max_length=500)),
                ("project", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="evidence.project")),
            ],
            options={
                "db_table": "notifications",
            },
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("agent", models.CharField(max_length=200, verbose_name="agent, lower case")),
                ("name", models.CharField(max_length=200, verbose_name="agent")),
                (
                    "road",
                    models.CharField(
                        choices=[("corrections", "corrections"), ("verdicts", "verdicts"), ("person", "a person")],
                        max_length=20,
                        verbose_name="proposed on",
                    ),
                ),
                ("reason", models.CharField(max_length=500)),
                ("preview", models.JSONField(default=dict, help_text="What the exclusion would save and lose.")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "open"),
                            ("approved", "approved"),
                            ("kept", "agent kept"),
                            ("withdrawn", "withdrawn"),
                        ],
                        default="open",
                        max_length=20,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("decided_by", models.CharField(blank=True, max_length=200)),
                ("project", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="evidence.project")),
            ],
            options={
                "db_table": "proposals",
            },
        ),
        migrations.CreateModel(
            name="BlacklistEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("pattern_key", models.CharField(max_length=200, verbose_name="agent")),
                ("blacklisted_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reason", models.CharField(blank=True, max_length=500)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="evidence.project"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "blacklist",
                "db_table": "blacklist",
                "constraints": [models.UniqueConstraint(fields=("project", "pattern_key"), name="blacklisted_once")],
            },
        ),
        migrations.CreateModel(
            name="CanarySample",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "session_id",
                    models.CharField(
                        help_text="ID#2 is the second use of session ID.", max_length=150, verbose_name="session"
                    ),
                ),
                ("ts", models.DateTimeField(verbose_name="began")),
                ("override_rate", models.FloatField(blank=True, null=True)),
                ("fp_rate", models.FloatField(blank=True, null=True)),
                ("finding_density", models.FloatField(blank=True, null=True)),
                ("counts", models.JSONField(blank=True, help_text="By agent; null for an imported sample.", null=True)),
                (
                    "left_out",
                    models.CharField(blank=True, help_text="Why it does not count, if it does not.", max_length=100),
                ),
                (
                    "canary",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="samples",
                        to="canaries.canary",
                    ),
                ),
            ],
            options={
                "verbose_name": "sample",
                "db_table": "canary_samples",
                "constraints": [models.UniqueConstraint(fields=("canary", "session_id"), name="sample_once")],
            },
        ),
        migrations.CreateModel(
            name="Checkout",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "machine",
                    models.CharField(
                        blank=True, help_text="Empty for this one. Others' paths are only shown.", max_length=200
                    ),
                ),
                ("path", models.CharField(max_length=1000)),
                ("routing_path", models.CharField(max_length=500)),
                ("branch", models.CharField(blank=True, max_length=300)),
                ("entries", models.JSONField(default=list, help_text="The ids of its exclusions.")),
                (
                    "problem",
                    models.CharField(blank=True, help_text="Why its routing file could not be read.", max_length=500),
                ),
                ("seen_at", models.DateTimeField()),
                ("project", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="evidence.project")),
            ],
            options={
                "db_table": "checkouts",
                "constraints": [models.UniqueConstraint(fields=("project", "machine", "path"), name="checkout_once")],
            },
        ),
        migrations.AddConstraint(
            model_name="modification",
            constraint=models.UniqueConstraint(
                condition=models.Q(("mod_type", "routing"), ("status__in", ("pending", "applied"))),
                fields=("project", "agent"),
                name="one_live_override",
            ),
        ),
        migrations.AddConstraint(
            model_name="notification",
            constraint=models.UniqueConstraint(fields=("topic", "destination"), name="notified_once"),
        ),
        migrations.AddConstraint(
            model_name="proposal",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "open")), fields=("project", "agent"), name="one_proposal"
            ),
        ),
    ]
