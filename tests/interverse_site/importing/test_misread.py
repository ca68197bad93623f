"""Small sessions in the shapes that are easily misread. expected.json says in words what each should give."""

import json
from collections import Counter

import pytest

from tests.support.paths import FIXTURES

FOLDER = FIXTURES / "misread"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def in_words(run, findings):
    if run["finding_count"] is None:
        return "no verdict"
    ranks = Counter(f["severity"] for f in findings if f["tool_use_id"] == run["tool_use_id"])
    counts = [f"{count} {rank}" for rank, count in ranks.items()]
    return ", ".join(sorted(counts, key=lambda words: words.split()[1])) or "0 findings"


@pytest.mark.parametrize("name", EXPECTED)
def test_it_gives_its_expected_value(laptop, name):
    added = laptop.json("import_transcripts", FOLDER / name)["added"]
    runs = laptop.json("runs", "--all")["runs"][::-1]
    findings = laptop.json("findings", "--all")["findings"]
    counts, tokens = [in_words(run, findings) for run in runs], {run["tokens"] for run in runs}
    ways_to_say_it = {
        "route-paths": " and ".join(sorted(f"{f['file']}:{f['line']}" for f in findings)),
        "teammate": f"{counts[0]}, {runs[0]['tokens']} tokens",
        "interrupted": f"{len(runs)} run, {runs[0]['tokens']} tokens",
        "resumed": f"{len(runs)} runs of {' or '.join(map(str, tokens))} tokens: {', then '.join(counts)}",
        "windows-folder": f"{added['sessions']} session, {counts[0]}",
    }
    assert ways_to_say_it.get(name, "; ".join(counts)) == EXPECTED[name]
    assert len(runs) == (2 if name == "resumed" else 1)
