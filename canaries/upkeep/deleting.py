"""Deletes a project, keeps it out, and lets it in again. Its reverts hold throughout."""

import time
from collections.abc import Sequence

from django.db import transaction

from canaries.ingest.storing import store_records
from canaries.models import BlacklistEntry, Modification
from canaries.notify.notices import lifted_entries, publish_notices
from canaries.records import ImportedBlacklistRecord, RevertRecord, clean_record, parse_record
from evidence.confidence import no_to_details
from evidence.ingest.batch import SESSIONS_PER_TRANSACTION, delete_sessions
from evidence.ingest.projects import project_for
from evidence.models import DeletedProject, Project, Session
from evidence.wire.fields import BadRecord, Checked, Record
from evidence.wire.records import SettingsRecord
from signals.base.notices import write_notices

PAUSE_SECONDS = 0.1  # SQLite's other writers poll for its lock


def delete_project(project: Project) -> None:
    """With all that it holds. Sessions go a few at a time, so that other writers get their turn."""
    sessions = Session.objects.filter(project=project)
    # An import knows a checkout that is gone by its path alone.
    paths = list(sessions.filter(checkout__startswith="/").values_list("checkout", flat=True).distinct())
    oldest_first = sessions.order_by("start_ts").values_list("session_id", flat=True)
    try:
        while True:
            with project.locked() as locked:
                if not (some := list(oldest_first[:SESSIONS_PER_TRANSACTION])):
                    keys = locked.all_keys() + [path for path in paths if Project.objects.known_as(path) is None]
                    deleted = DeletedProject.objects.create(name=locked.name, keys=keys, reverts=reverts_of(locked))
                    locked.delete()
                    break
                delete_sessions(project, some)
            time.sleep(PAUSE_SECONDS)
    except Project.DoesNotExist:
        return  # a second click
    Project.objects.refresh_labels()
    _publish(deleted)


def let_in(deleted: DeletedProject) -> None:
    """It starts anew, with only what `reverts_of` kept."""
    with transaction.atomic():
        if (current := _locked(deleted)) is None:
            return  # a second click
        current.delete()
        project = project_for(current.key)
        store_records(project, current.reverts)
    for key in current.keys:
        write_notices(key, _notices(current))
    publish_notices(project)


def turn_away(deleted: DeletedProject, records: Sequence[object]) -> Record:
    """In place of storing them. A revert is kept, and a person who marks or records by hand is told."""
    rejected, reverts = [], []
    for index, raw in enumerate(records):
        try:
            record = parse_record(raw)
            if record.kind == "correction" or getattr(record, "found_by", "") == "hand":
                raise BadRecord(deleted.refusal)
        except BadRecord as error:
            rejected.append({"index": index, "reason": str(error)})
        else:
            reverts += [record.model_dump()] if record.kind == "revert" else []
    with transaction.atomic():
        if reverts and (current := _locked(deleted)):
            deleted.reverts = current.reverts + [revert for revert in reverts if revert not in current.reverts]
            deleted.save(update_fields=["reverts"])
    return {"added": {}, "rejected": rejected, "attention": [], "corrected": [], "notices": _publish(deleted)}


def notices_without_project(key: str) -> Record:
    deleted = DeletedProject.objects.known_as(key)
    return _notices(deleted) | ({"kept_out": deleted.refusal} if deleted else {})


def _notices(deleted: DeletedProject | None) -> Record:
    kept = deleted.reverts if deleted else []
    reverted = sorted({entry for record in kept for entry in record.get("entries") or ()})
    blacklisted = [
        record["agent"] for record in kept if record["kind"] == "imported_blacklist" or record.get("blacklist")
    ]
    return {"alerts": [], "reverted": reverted, "blacklisted": blacklisted, "closed_proposals": [], "pending": []}


def _publish(deleted: DeletedProject) -> Record:
    notices = notices_without_project(deleted.key)
    for key in deleted.keys:
        write_notices(key, notices)
    return notices


def _locked(deleted: DeletedProject) -> DeletedProject | None:
    return DeletedProject.objects.select_for_update().filter(pk=deleted.pk).first()


def reverts_of(project: Project) -> list[Record]:
    """With its blacklist and its no to details, as the records that would make them again."""
    overrides = list(Modification.objects.filter(project=project).routing().order_by("id"))
    lifted, records = lifted_entries(overrides), list[Checked]()
    for override in overrides:
        if entries := sorted(lifted.intersection(override.entry_ids)):
            agent, by, reason = override.group_id, override.reverted_by, override.revert_reason
            records.append(RevertRecord(at=override.ts.timestamp(), agent=agent, by=by, reason=reason, entries=entries))
    for entry in BlacklistEntry.objects.filter(project=project):
        at = entry.blacklisted_at.timestamp()
        records.append(ImportedBlacklistRecord(at=at, agent=entry.pattern_key, reason=entry.reason))
    if said := no_to_details(project.settings):
        records.append(SettingsRecord(at=time.time(), values=said))
    return list(map(clean_record, records))
