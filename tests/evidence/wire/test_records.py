from typing import get_args, get_type_hints

import pytest

from canaries.records import clean_record
from evidence.wire.fields import BadRecord
from evidence.wire.kinds import EvidenceRecord
from evidence.wire.records import EVIDENCE_SHAPES

RUN = {"kind": "run", "session": "s", "at": 1, "agent": "a", "run_id": "r"}


def test_each_kinds_type_has_the_fields_that_its_check_keeps():
    typed = {}
    for kind in get_args(EvidenceRecord):
        fields = get_type_hints(kind)
        [name] = get_args(fields.pop("kind"))
        typed[name] = set(fields)
    assert typed == {name: set(shape) for name, shape in EVIDENCE_SHAPES.items()}


@pytest.mark.parametrize(
    ("record", "field"),
    [
        (RUN | {"job": "audit"}, "job"),
        (RUN | {"usage": {"m": {"input_tokens": -1}}}, "usage input_tokens"),
        (RUN | {"usage": {str(number): {} for number in range(21)}}, "usage"),
        (RUN | {"reader": "1"}, "reader"),
        (RUN | {"kind": "session", "state": "seen", "source": "cloud"}, "source"),
        (RUN | {"kind": "fates", "findings": [{"position": 0, "fate": "fixed", "basis": "person"}]}, "findings basis"),
        ({"kind": "rates", "at": 1, "model": "m", "usage": {}, "cost_usd": float("nan")}, "cost_usd"),
    ],
)
def test_a_bad_field_is_named(record, field):
    with pytest.raises(BadRecord, match=f"record: {field} must be"):
        clean_record(record)
