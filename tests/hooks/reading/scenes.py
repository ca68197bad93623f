"""A session with one review in prose, and the answer that reads it."""

import subprocess
import time
import uuid

from tests.support.reader import finding, reading
from tests.support.sessions import Session

TOTAL, REFUNDS = "the total in cart.py ignores discounts", "refunds in pay.py can be issued twice"
REPORT = f"I have two worries.\n\nWorst, {TOTAL}. Orders are overcharged.\n\nAlso, {REFUNDS}."
SAID = "I have subtracted the discount."
ANSWER = reading([finding(3, TOTAL, "P1", "fixed", SAID), finding(5, REFUNDS, "P0", "left")])


def say(session, text):
    reply = {"id": uuid.uuid4().hex, "content": [{"type": "text", "text": text}]}
    session._write(session.transcript, "assistant", reply)


def reviewed(machine, reports=None, *, said=SAID, ends=True, **options):
    session = Session(machine, **options)
    session.start()
    session.review(reports or {"code-reviewer": REPORT})
    say(session, said)
    if ends:
        session.end()
    return session


def commit(machine, file, text, subject="Change it"):
    """A minute later by the frozen clock."""
    machine.clock.shift(60)
    machine.write(file, text)
    env = {"PATH": "/usr/bin:/bin", "GIT_COMMITTER_DATE": f"{time.time():.0f} +0000"}
    for command in (["add", file], ["commit", "-qm", subject]):
        subprocess.run(["git", *command], cwd=machine.project, env=env, check=True)


def fates(machine):
    found = machine.json("findings")["findings"]
    return {one["title"]: (one["fate"], one["fate_basis"]) for one in found}
