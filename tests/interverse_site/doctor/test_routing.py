import json

import pytest

from interverse_site.doctor.results import NOTE, WARNING
from interverse_site.doctor.routing import check_routing
from signals.base.checkout import find_checkout

GOOD = {"agent": "fd-style", "action": "model", "model": "haiku"}


def results(folder, level, stored=None, **document):
    (folder / ".claude").mkdir()
    (folder / ".claude/routing-overrides.json").write_text(json.dumps(document))
    reports = {"status": {"warnings": [], "pending": []}, "overrides": stored or {"overrides": []}}
    found = check_routing(find_checkout(str(folder)), reports.get)
    return [result.message for result in found if result.level == level]


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ("junk", "must be an object"),
        ({"action": "model", "model": "haiku"}, "must be an object"),
        ({"agent": "fd-x", "action": "model", "model": "gpt"}, "fail every call"),
        ({"agent": "fd-x", "action": "exclude"}, "one of model, guidance"),
        ({"agent": "fd-x", "action": "guidance", "text": ["a"]}, "must be text"),
        (GOOD | {"agent": "fd-x", "scope": {"domains": ["web"]}}, "Only an exclusion"),
        (GOOD | {"agent": "FD Style", "model": "opus"}, "one override at a time"),
    ],
)
def test_an_adjustment_that_is_ignored_is_named(tmp_path, entry, why):
    [warning] = results(tmp_path, WARNING, adjustments=[GOOD, entry])
    assert "Entry 2" in warning and why in warning


@pytest.mark.parametrize("entry", ["fd-x", {"action": "exclude"}, {"agent": "fd-x", "action": "exlude"}, GOOD])
def test_an_entry_of_overrides_that_does_nothing_is_named(tmp_path, entry):
    [warning] = results(tmp_path, WARNING, overrides=[{"agent": "fd-a", "action": " Exclude"}, entry])
    assert warning.startswith('Entry 2 of "overrides"') and "exclude or propose" in warning


def test_adjustments_that_are_no_list_are_named(tmp_path):
    assert "not a list" in results(tmp_path, WARNING, adjustments=GOOD)[0]


def test_it_says_where_an_override_cannot_reach(tmp_path):
    listed = {"overrides": [{"agent": "fd-style", "limits": "It also runs in a Workflow."}]}
    notes = results(tmp_path, NOTE, listed, adjustments=[GOOD, GOOD | {"agent": "skill:code-review"}])
    assert "in a Workflow" in notes[0] and "forked skill" in notes[1]
