import json

import pytest

from evidence.transcripts.reading import read_session
from hooks.pipeline.session_records import SessionPlace, transcript_records
from tests.support.sessions import Session

REPORT = "## Critical\n\n1. **SQL injection in `find_item`** (cart.py:12)\n   Its query is built from what users type."


@pytest.mark.parametrize("are_stored", [True, False])
def test_a_project_that_stores_no_details_has_neither_them_nor_quotes_in_its_records(laptop, clock, are_stored):
    laptop.configure(store_finding_details=are_stored)
    session = Session(laptop, hooked=False)
    session.review({"fd-safety": REPORT})
    clock.shift(1)
    finding = {"summary": "SQL injection in find_item, behind the office's login", "outcome": "skipped"}
    call = {"type": "tool_use", "id": "told", "name": "ReportFindings", "input": {"findings": [finding]}}
    session._write(session.transcript, "assistant", {"content": [call]})

    records = transcript_records(SessionPlace(session.id, laptop.project), read_session(str(session.transcript)))
    [fates] = [record for record in records if record.kind == "fates"]
    assert fates.findings[0].fate == "dismissed"
    sent = json.dumps([record.model_dump() for record in records])
    assert ("what users type" in sent, "the office's login" in sent) == (are_stored, are_stored)
