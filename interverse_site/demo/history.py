"""Plays seven weeks of a team's reviews into a repository and the database, as the worker would.

The judge decides every outcome. All times count back from the start of the demo, so that the same seed gives the same
outcomes at any date and hour.
"""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from canaries.evaluation import evaluate_canary, evaluate_project
from canaries.ingest.storing import store_records
from canaries.kinds import EXCLUDE, MODEL, Kind
from canaries.models import Canary
from canaries.routing.routing_entries import new_entry
from canaries.routing.routing_file import RoutingFile
from canaries.routing.survey import observe, survey
from evidence.ingest.projects import project_for
from evidence.models import Finding, Project, Source
from evidence.project_files import CONFIDENCE_FILE
from evidence.wire.fields import Record, as_datetime
from interverse_site.demo.reviews import BOTS, CATALOGUE, MAIN_THREAD, REVIEWERS, Reviewer
from interverse_site.demo.sessions import LONGEST_SESSION, Session, correction_records
from signals.base.refusal import Refusal

NAME = "simulated-shop"
AUTHOR = "Demo maintainer"
SETTINGS = {"reviewer_prices": {BOTS[0].name: {"per_month": 12}, BOTS[1].name: {"per_review": 0.4}}}
README = "# A simulated shop\n\nMade by `interverse demo`, and removed when it stops. Its reviews never took place.\n"
SEED = 1
DAYS = 49
HOUR, DAY = 3600, 86400
# By days before the demo. The first does no harm, the second takes away the best reviewer, and the third is recent.
EXCLUSIONS = {
    39: ("fd-game-design", "This is a shop, not a game: most of its findings are marked wrong."),
    10: ("fd-correctness", "It is the slowest reviewer, and uses the most tokens."),
    3: ("fd-user-product", "It seldom finds anything serious."),
}
# The cheaper model reviews just as well. The edited prompt misses most of what the old one found.
MODEL_DAY, CHEAPER_AGENT, CHEAPER_MODEL = 30, "fd-architecture", "sonnet"
PROMPT_DAY, EDITED_AGENT, SHARPNESS_AFTER_EDIT = 17, "fd-performance", 0.15
DAYS_BETWEEN_CI_REVIEWS, DAYS_BETWEEN_MAIN_REVIEWS, DAYS_BETWEEN_PULLS = 6, 3, 2
# Of a simulated day. The last local review may be followed by a pull request for its branch.
MAIN_HOUR, CI_HOUR, LOCAL_HOURS, PULL_HOUR = 13, 14, range(15, 23), 23
SHARE_OF_PULLS_REVIEWED_BEFORE = 0.3


def simulate_history(parent: Path, now: float) -> Path:
    """Returns the repository, which it creates in `parent`."""
    rng, file = Random(SEED), _create_repository(parent, now - DAYS * DAY)
    project = project_for(file.root)
    for days_ago in range(DAYS, 0, -1):
        day_start = now - days_ago * DAY
        if days_ago in EXCLUSIONS:
            agent, reason = EXCLUSIONS[days_ago]
            _store(project, [_commit_override(file, agent, EXCLUDE, {}, reason, day_start)])
        if days_ago == MODEL_DAY:
            reason = "Its findings are mostly minor, and it is the second dearest."
            _store(project, [_commit_override(file, CHEAPER_AGENT, MODEL, {"model": CHEAPER_MODEL}, reason, day_start)])
        _work_a_day(rng, project, days_ago, day_start)
        for canary in Canary.objects.filter(project=project).active():
            evaluate_canary(canary, now=as_datetime(day_start + DAY))
    _store(project, survey(file))
    evaluate_project(project)
    return Path(file.root)


def _panel(days_ago: int) -> list[Reviewer]:
    panel = {reviewer.name: reviewer for reviewer in REVIEWERS}
    if days_ago <= MODEL_DAY:
        panel[CHEAPER_AGENT] = replace(panel[CHEAPER_AGENT], model=f"claude-{CHEAPER_MODEL}-4-5")
    if days_ago <= PROMPT_DAY:
        panel[EDITED_AGENT] = replace(panel[EDITED_AGENT], definition="Be brief.", sharpness=SHARPNESS_AFTER_EDIT)
    return list(panel.values())


def _work_a_day(rng: Random, project: Project, days_ago: int, day_start: float) -> None:
    overrides = {
        "excluded": [agent for since, (agent, _) in EXCLUSIONS.items() if days_ago <= since],
        "adjusted": [CHEAPER_AGENT] if days_ago <= MODEL_DAY else [],
    }

    def session(hour: int, source: Source = Source.LOCAL) -> Session:
        branch, change = rng.choice(list(CATALOGUE["changes"].values()))
        start = day_start + hour * HOUR + rng.uniform(0, HOUR - LONGEST_SESSION)
        return Session(rng, start, source, f"{branch}-{rng.randint(100, 999)}", change, overrides)

    records: list[Record] = []
    if days_ago % DAYS_BETWEEN_MAIN_REVIEWS == 1:
        # The latest is left unread, to show how the pages tell of that.
        records += session(MAIN_HOUR).records([MAIN_THREAD], is_read=days_ago > 1)
    if days_ago % DAYS_BETWEEN_CI_REVIEWS == 0:
        records += session(CI_HOUR, Source.CI).records(_panel(days_ago))
    for hour in sorted(rng.sample(LOCAL_HOURS, rng.randint(2, 4))):
        records += (local := session(hour)).records(_panel(days_ago))
    if days_ago % DAYS_BETWEEN_PULLS == 1:
        pull = session(PULL_HOUR, Source.PR)
        if rng.random() < SHARE_OF_PULLS_REVIEWED_BEFORE:
            pull.branch, pull.change = local.branch, local.change
        records += pull.records(BOTS)
    _store(project, records)
    # A generator of its own, so that later sessions do not depend on how these were read.
    marking = Random(rng.random())
    since = as_datetime(day_start + LOCAL_HOURS[0] * HOUR)
    findings = Finding.objects.filter(project=project, ts__gte=since).order_by("id")
    _store(project, list(correction_records(marking, list(findings))))


def _store(project: Project, records: Sequence[object]) -> None:
    if rejected := store_records(project, records, from_hooks=True)["rejected"]:
        raise Refusal(f"A simulated record was refused: {rejected[0]['reason']}")


def _create_repository(parent: Path, at: float) -> RoutingFile:
    root = parent / NAME
    (root / CONFIDENCE_FILE).parent.mkdir(parents=True)
    (root / CONFIDENCE_FILE).write_text(json.dumps(SETTINGS))
    (root / "README.md").write_text(README)
    file = RoutingFile(str(root))
    _git(file, at, "init", "--quiet", "--template=")
    _git(file, at, "symbolic-ref", "HEAD", "refs/heads/main")
    _git(file, at, "config", "user.name", AUTHOR)
    _git(file, at, "config", "user.email", "demo@example.invalid")
    _commit(file, at, "Start the simulated shop")
    return file


def _commit_override(file: RoutingFile, agent: str, kind: Kind, change: Record, reason: str, at: float) -> Record:
    """Returns the `routing` record that the worker would have sent at that time."""
    file.edit(lambda _: False, [new_entry(agent, kind.name, reason, at) | change | {"created_by": AUTHOR}])
    _commit(file, at, kind.words(agent, change).order)
    return observe(file) | {"at": at}


def _commit(file: RoutingFile, at: float, message: str) -> None:
    _git(file, at, "add", "--all")
    _git(file, at, "commit", "--quiet", "--message", message)


def _git(file: RoutingFile, at: float, *arguments: str) -> None:
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"@{int(at)} +0000")
    try:
        subprocess.run(["git", "-C", file.root, *arguments], env=os.environ | dates, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        raise Refusal(f"The demo needs a working git: {error}") from None
