import os
import time
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session as WebSession
from django.core.management import CommandError
from django.utils import timezone

from canaries.models import Notification
from evidence.ingest.projects import project_for
from tests.support.sessions import Session


def test_what_has_expired_around_the_evidence_goes(laptop):
    now, project, backups = timezone.now(), project_for("shop"), laptop.home / "backups"
    long_ago = now - timedelta(days=400)
    for key, days in (("expired", -1), ("valid", 1)):
        WebSession.objects.create(session_key=key, expire_date=now + timedelta(days=days))
    Notification.objects.create(project=project, topic="sent", created_at=long_ago, sent_at=long_ago)
    Notification.objects.create(project=project, topic="waiting", created_at=long_ago, next_attempt_at=now)
    Notification.objects.create(project=project, topic="recent", sent_at=now)
    backups.mkdir(parents=True)
    names = ["before-upgrade-20240101-000000.db", "before-upgrade-20240201-000000.db", "interverse-20240101-000000.db"]
    for name in names:
        (backups / name).touch()
        os.utime(backups / name, (time.time() - 400 * 86400,) * 2)
    report = "expired web sessions 1, notifications 1, upgrade backups 1.\n"
    assert laptop.run("prune", "--dry-run") == f"Would delete: {report}"
    assert laptop.run("prune") == f"Deleted: {report}"
    assert laptop.run("prune") == "Deleted: nothing.\n"
    assert WebSession.objects.get().pk == "valid"
    assert set(Notification.objects.values_list("topic", flat=True)) == {"waiting", "recent"}
    assert sorted(os.listdir(backups)) == names[1:]


def test_it_says_why_old_sessions_stay(laptop):
    Session(laptop).play({"fd-safety": "No findings."})
    Session(laptop).play({})
    laptop.clock.shift(200 * 86400)
    assert laptop.json("prune")["deleted"]["sessions"] == 0
    assert laptop.run("prune", "--days", 100).splitlines() == [
        "Deleted: sessions 1.",
        "Kept 1 session older than 100 days: needed for the baseline of a new canary.",
    ]


@pytest.mark.parametrize("days", [-1, 10**12])
def test_days_out_of_bounds_are_refused(laptop, days):
    with pytest.raises(CommandError, match="days to keep must be from 0 to 36,500"):
        laptop.run("prune", f"--days={days}")
