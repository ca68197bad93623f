import pytest

from canaries.records import clean_record
from evidence.wire.fields import BadRecord

RUN = {"kind": "run", "session": "s", "at": 1, "agent": "a", "run_id": "r"}


@pytest.mark.parametrize(
    ("record", "field"),
    [
        (RUN | {"job": "audit"}, "job"),
        (RUN | {"usage": {"m": {"input_tokens": -1}}}, "usage m input_tokens"),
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
