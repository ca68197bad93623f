"""A revert while the database or the server is away: it holds on this machine, and waits in the outbox."""

from __future__ import annotations

import time
from collections.abc import Sequence

from canaries.answers import Answer
from canaries.records import clean_record
from canaries.routing.renamed_roles import is_for
from canaries.routing.routing_entries import entry_id
from evidence.wire.fields import Record
from hooks.queue import outbox
from signals.base.fastjson import as_dict, as_list
from signals.base.notices import hold_revert, read_notices


def revert_here(project: str, server: str, actor: str, decision: Record, seen: Sequence[Record]) -> Answer | None:
    """`seen` has the entries of the checkout. None if neither they nor the last notices know of the override."""
    notices = read_notices(project)

    def of_the_agent(listed: object) -> list[Record]:
        return [item for item in map(as_dict, as_list(listed)) if is_for(item, decision["agent"], notices)]

    in_file, live = of_the_agent(list(seen)), of_the_agent(notices.get("live"))
    alerts = [alert for alert in of_the_agent(notices.get("alerts")) if alert.get("kind") != "observed"]
    entries = {entry["id"] for entry in in_file}
    entries.update(entry_id(entry) for entry in of_the_agent(notices.get("pending")))
    for override in live:
        entries.update(as_list(override.get("entries")))
    if not entries and not alerts:
        return None
    record = decision | {"kind": "revert", "at": time.time(), "by": actor, "entries": sorted(entries)}
    outbox.post_from_command(outbox.Parcel(project, server, [clean_record(record)]))
    hold_revert(project, sorted(entries), [alert["canary_id"] for alert in alerts if "canary_id" in alert])
    was_reverted = bool(entries) and entries <= set(as_list(notices.get("reverted")))
    answer: Answer = {"changed": not was_reverted}
    if in_file:
        answer["kind"], answer["change"] = in_file[0]["action"], in_file[0]["change"]
    elif live:
        answer["kind"], answer["change"] = live[0]["kind"], live[0]["change"]
    return answer
