"""The demo's git repository, whose commits bear the dates of the simulated history."""

import json
import os
import subprocess
from pathlib import Path

from canaries.kinds import Kind
from canaries.routing.routing_entries import new_entry
from canaries.routing.routing_file import RoutingFile
from canaries.routing.survey import observe
from evidence.project_files import CONFIDENCE_FILE
from evidence.wire.fields import Record
from interverse_site.demo.reviews import BOTS
from signals.base.refusal import Refusal

NAME = "simulated-shop"
AUTHOR = "Demo maintainer"
SETTINGS = {"reviewer_prices": {BOTS[0].name: {"per_month": 12}, BOTS[1].name: {"per_review": 0.4}}}
README = "# A simulated shop\n\nMade by `interverse demo`, and removed when it stops. Its reviews never took place.\n"


def create_repository(parent: Path, at: float) -> RoutingFile:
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


def commit_override(file: RoutingFile, agent: str, kind: Kind, change: Record, reason: str, at: float) -> Record:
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
