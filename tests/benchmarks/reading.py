"""How well findings and fates are read from labelled sessions. docs/reading.md describes the folder.

INTERVERSE_BENCH_SESSIONS names it. With INTERVERSE_BENCH_READER, a reader's command, only what that has read is scored.
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from evidence.transcripts.reading import read_session
from tests.support.paths import ROOT

# The least share, without a model and with one.
TARGETS = {
    "findings read": (0.70, 0.94),
    "findings real": (0.87, 0.94),
    "clean is clean": (0.95, 0.95),
    "fixed precision": (0.88, 0.92),
    "fixed recall": (0.42, 0.92),
    "dismissed precision": (0, 0.85),
    "dismissed recall": (0, 0.80),
    "left is unfixed": (0, 0.90),
}
FIX_RATE_POINTS = 5
SETTLED_FOR_A_RATE = 15
PASSAGE_LINES = 8
TITLE_SHARE = 0.55


def main() -> bool:
    if not (named := os.environ.get("INTERVERSE_BENCH_SESSIONS")):
        print("Not measured: set INTERVERSE_BENCH_SESSIONS to a folder of labelled sessions.")
        return True
    folder, reader = Path(named).resolve(), os.environ.get("INTERVERSE_BENCH_READER", "")
    _interverse("import_transcripts", folder)
    if reader:
        print(_interverse("read", folder, "--yes", INTERVERSE_READER_COMMAND=reader))
    runs, findings = (_interverse(name, "--all", "--limit", "0")[name] for name in ("runs", "findings"))
    tallies, rate_errors = score(folder, runs, findings, only_read=bool(reader))

    is_met = bool(tallies["findings read"])
    for name, held in sorted(tallies.items()):
        target = TARGETS.get(name, (0, 0))[bool(reader)]
        if held:
            is_met &= fmean(held) >= target
            print(
                f"{name:22}{fmean(held):7.1%}  {sum(held)} of {len(held)}" + f"  (target: {target:.0%})" * bool(target)
            )
    if reader and rate_errors:
        print(f"a reviewer's fix rate is off by {100 * fmean(rate_errors):.1f} points (target: {FIX_RATE_POINTS})")
        is_met &= 100 * fmean(rate_errors) <= FIX_RATE_POINTS
    return is_met


def score(folder, runs, findings, *, only_read):
    """Whether each check held, by its measure, and the error in the fix rate of each reviewer that has one."""
    stored, theirs = {run["tool_use_id"]: run for run in runs}, defaultdict(list)
    for finding in findings:
        theirs[finding["tool_use_id"]].append(finding)
    tallies, rates = defaultdict(list), defaultdict(lambda: ([], []))
    for session in json.loads((folder / "labels.json").read_text())["sessions"]:
        reports = {run.tool_use_id: run.report_text for run in read_session(str(folder / session["file"])).runs}
        for label in session["runs"]:
            call = label["tool_use_id"]
            run, wanted, found = stored.get(call, {}), label["findings"], theirs[call]
            if only_read and label["job"] == "review":
                tallies["read by the model"].append(run.get("read_by") == "model")
            if only_read and run.get("read_by") != "model":
                continue
            if label["job"] != "review":
                tallies["others unscored"].append(not found)
            elif wanted is not None:
                if run.get("finding_count") == 0:
                    tallies["clean is clean"].append(not wanted)
                _tally(tallies, wanted, found, _pairs(reports.get(call, ""), wanted, found))
            if all(finding["fate"] for finding in wanted or ()):
                for fixed, listed in zip(rates[session.get("repo"), run.get("agent")], (wanted, found), strict=True):
                    fixed.extend(finding["fate"] == "fixed" for finding in listed or () if finding["fate"] != "open")
    rated = [(true, ours) for true, ours in rates.values() if len(true) >= SETTLED_FOR_A_RATE]
    return tallies, [abs(fmean(true) - fmean(ours or [0])) for true, ours in rated]


def _tally(tallies, wanted, found, pairs):
    tallies["findings read"] += [number < len(pairs) for number in range(len(wanted))]
    tallies["findings real"] += [number < len(pairs) for number in range(len(found))]
    for label, finding in pairs:
        tallies["severity right"].append(label["severity"] == finding["severity"])
        true, ours = label["fate"], finding["fate"]
        if true and ours in ("fixed", "dismissed"):
            tallies[f"{ours} precision"].append(true == ours)
        if true in ("fixed", "dismissed"):
            tallies[f"{true} recall"].append(true == ours)
        if true and ours == "left":
            tallies["left is unfixed"].append(true != "fixed")


def _pairs(report, wanted, found):
    """A finding is a labelled one if most of its title stands in that one's first lines. The closest go first."""
    lines, candidates = report.split("\n"), []
    for i, label in enumerate(wanted):
        end = min((other["line"] for other in wanted if other["line"] > label["line"]), default=len(lines) + 1)
        passage = [_words(line) for line in lines[label["line"] - 1 : end - 1] if line.strip()][:PASSAGE_LINES]
        for j, finding in enumerate(found):
            title = _words(finding["title"]) or _words(finding["detail"] or "")
            shared = title & set().union(*passage)
            if shared and len(shared) >= TITLE_SHARE * len(title):
                candidates.append((-(len(shared) + len(title & passage[0])) / len(title), i, j))
    paired = {}
    for _, i, j in sorted(candidates):
        if j not in paired.values():
            paired.setdefault(i, j)
    return [(wanted[i], found[j]) for i, j in paired.items()]


def _words(text):
    """Chinese and Japanese have no spaces, so there each two characters count as a word."""
    unspaced = re.findall("[\u3040-\u9fff]+", text)
    return {*re.findall("[a-z0-9]+", text.lower()), *(run[n : n + 2] for run in unspaced for n in range(len(run) - 1))}


def _interverse(*arguments, **env):
    command = [sys.executable, ROOT / "manage.py", *arguments, "--json"]
    done = subprocess.run(command, cwd=os.environ["HOME"], env=os.environ | env, stdout=subprocess.PIPE, check=False)
    return json.loads(done.stdout)
