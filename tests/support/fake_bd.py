"""A stand-in for `bd`, with the flags and JSON of beads 0.62. It keeps its beads in `beads.json` in its folder."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

STORE = "beads.json"


def install(folder):
    """Puts a `bd` in the folder, for use on a PATH."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "bd").write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", __file__])} "$@"\n')
    (folder / "bd").chmod(0o755)
    return folder


def stored(project):
    path = Path(project, STORE)
    return json.loads(path.read_text()) if path.exists() else []


def store(project, beads):
    Path(project, STORE).write_text(json.dumps(beads))


def _arguments():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True)
    listing, create = commands.add_parser("list"), commands.add_parser("create")
    listing.add_argument("--all", action="store_true")
    listing.add_argument("--limit", "-n", type=int, default=20 if "CLAUDE_CODE" in os.environ else 50)
    for flag in ("--title", "--description", "--type", "--external-ref"):
        create.add_argument(flag, default="")
    create.add_argument("--priority", type=int, default=2)
    for command in (listing, create):
        command.add_argument("--json", action="store_true", required=True)
    return parser.parse_args()


def _list(arguments):
    beads = [bead for bead in stored(".") if arguments.all or bead["status"] not in ("closed", "pinned")]
    return beads if arguments.all else beads[: arguments.limit or None]


def _create(arguments):
    beads = stored(".")
    if len(arguments.title.encode()) > 500 or len(beads) >= int(os.environ.get("FAKE_BD_CAPACITY", 10**6)):
        print(json.dumps({"error": "the bead was refused"}))
        sys.exit(1)
    bead = {"id": f"{Path.cwd().name}-{len(beads):03x}", "status": "open", "issue_type": arguments.type}
    bead |= {name: getattr(arguments, name) for name in ("title", "description", "priority", "external_ref")}
    store(".", [*beads, bead])
    return bead


def main():
    arguments = _arguments()
    if "FAKE_BD_HANG" in os.environ:
        # The child keeps the named pipe open for as long as it lives.
        with open(os.environ["FAKE_BD_HANG"], "w") as pipe:
            subprocess.run([sys.executable, "-IS", "-c", "import time; time.sleep(30)"], stdout=pipe, check=False)
    result = _list(arguments) if arguments.command == "list" else _create(arguments)
    print("Warning: a newer version exists", file=sys.stderr)
    print(json.dumps({"schema_version": 1, "data": result} if os.environ.get("BD_JSON_ENVELOPE") else result))


if __name__ == "__main__":
    main()
