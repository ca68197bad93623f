from datetime import UTC, datetime

import pytest

from evidence.db.bulk import ROWS_A_QUERY, add_to_rows, new_row, save_all
from evidence.ingest.projects import project_for
from evidence.models import DAY_COUNTS, AgentDay, Session
from evidence.models.totals import DAY_GROUP

AT = datetime(2026, 6, 1, 12, 0, 0, 123456, tzinfo=UTC)


def sessions(project, names, **columns):
    return [new_row(Session, project_id=project.pk, session_id=name, start_ts=AT, **columns) for name in names]


def test_new_rows_get_their_own_ids_also_after_a_gap(transactional_db):
    project = project_for("example.com/shop")
    save_all(Session, sessions(project, ["gone", "also-gone"]))
    Session.objects.all().delete()
    many = sessions(project, [f"s{number}" for number in range(ROWS_A_QUERY + 3)])
    save_all(Session, many)

    assert {row.pk: row.session_id for row in many} == dict(Session.objects.values_list("pk", "session_id"))


def test_values_come_back_as_they_were_given(transactional_db):
    text, nested = "100%s 'naïve' \\ \"📦\"", [{"ü%": [None, 1.5, 10**17, "null"]}]
    save_all(Session, sessions(project_for("example.com/shop"), ["s"], checkout=text, early_fates=nested))

    stored = Session.objects.get()
    assert (stored.checkout, stored.early_fates, stored.start_ts, stored.end_ts) == (text, nested, AT, None)


@pytest.mark.parametrize("key", ["fd-safety", "role:sécurité", "审查"])
def test_a_stored_key_is_found_in_any_script(transactional_db, key):
    save_all(Session, sessions(project_for("example.com/shop"), ["s"], early_fates={key: 1}))

    assert Session.objects.filter(early_fates__has_key=key).count() == 1


def test_counts_are_added_and_a_row_that_comes_to_zero_goes(transactional_db):
    place = dict.fromkeys(DAY_GROUP, "") | {"project_id": project_for("example.com/shop").pk, "day": "2026-06-01"}

    def add(**runs):
        rows = [place | dict.fromkeys(DAY_COUNTS, 0) | {"agent": a, "name": a, "runs": n} for a, n in runs.items()]
        add_to_rows(AgentDay, ("project_id", "day", *DAY_GROUP), DAY_COUNTS, rows)
        return dict(AgentDay.objects.values_list("agent", "runs"))

    assert add(a=2, b=1) == {"a": 2, "b": 1}
    assert add(a=3, b=-1) == {"a": 5}
