"""Kills, replays and outages lose nothing and double nothing."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import time_machine

from hooks.fast.handler import run_hook
from hooks.pipeline.collecting import collect_spool
from hooks.pipeline.delivery import deliver_outbox
from tests.hooks.team.conftest import SHOP, count, files_in, settings_for
from tests.support import fuse
from tests.support.history import run_records
from tests.support.listener import Listener
from tests.support.sessions import Session, report

# How often each effect comes, about, while one session is stored.
SERVER_EFFECTS = {"_execute": 50, "_commit": 3, "socket.send": 1}
WORKER_EFFECTS = {"posix.replace": 2, "posix.fsync": 1, "posix.unlink": 7, "socket.sendall": 2}
SERVER_KILLS, WORKER_KILLS = 40, 60
TOKENS_A_RUN = 1000


class Machine:
    """A laptop whose hooks run in this process and start no worker, so that the test decides when one runs."""

    def __init__(self, sandbox, env):
        self.sandbox, self.project, self.user_home = sandbox, sandbox.project, sandbox.user_home
        self.env, self.sessions, self.history = sandbox.env | env, 0, {}

    def hook(self, payload, env):
        with mock.patch.dict(os.environ, self.env | env), mock.patch("hooks.queue.spool.wake_worker"):
            run_hook([], json.dumps(payload).encode())

    def play(self):
        Session(self).play({"fd-safety": report(0, 2), "fd-quality": report(1)})
        self.sessions += 1
        self.history |= {path: path.read_bytes() for path in files_in(self.sandbox, "spool")}

    def work(self, *, patient=False):
        """The worker's two steps. Returns why anything is still waiting."""
        with mock.patch.dict(os.environ, self.env):
            collect_spool()
            self.history |= {path: path.read_bytes() for path in files_in(self.sandbox, "outbox")}
            return deliver_outbox(patient=patient).problems

    def replay(self, chance):
        """Some spool entries and batches come back, as from a restored backup."""
        for path in chance.sample(sorted(self.history), min(len(self.history), 3)):
            path.write_bytes(self.history[path])


@pytest.fixture
def server(real_server):
    return real_server


@pytest.fixture
def machine(server, north):
    machine = Machine(north, settings_for(server, server.token("north")))
    settings = north.project / ".clavain/interspect/confidence.json"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"canary_window_uses": 1000}')
    return machine


def fused(chance, effects, *arguments):
    effect = chance.choice(sorted(effects))
    point = (effect, chance.randint(1, effects[effect]), chance.choice(["before", "after"]))
    return [sys.executable, fuse.__file__, *map(str, (*point, *arguments))]


def assert_each_stored_once(server, machine):
    sessions = machine.sessions
    assert machine.work() == []
    assert not any(files_in(machine.sandbox, folder) for folder in ("spool", "outbox", "set-aside"))
    events = Counter(event for (event,) in server.rows("SELECT event FROM evidence"))
    assert events == {"agent_dispatch": 2 * sessions, "verdict_recorded": 2 * sessions}
    assert [count(server, rows) for rows in ("sessions", "uses", "findings")] == [sessions, sessions, 3 * sessions]
    totals = server.rows("SELECT sum(runs), sum(findings), sum(tokens) FROM agent_days")
    assert totals == [(2 * sessions, 3 * sessions, 2 * sessions * TOKENS_A_RUN)]


@pytest.mark.slow
def test_100_kills_in_the_middle_of_work_and_replays_lose_and_double_nothing(server, machine, monkeypatch):
    chance, laptop = random.Random(7), machine.sandbox
    laptop.run("override", "apply", "fd-style", "--yes", env=machine.env)
    kills = 0
    for _ in range(10 * WORKER_KILLS):
        machine.play()
        worker = fused(chance, WORKER_EFFECTS, "record_sample", "--detached", "--now")
        kills += subprocess.run(worker, env=machine.env, timeout=120).returncode == -signal.SIGKILL
        if kills == WORKER_KILLS:
            break
        if chance.random() < 0.3:
            machine.work()
            machine.replay(chance)
    assert kills == WORKER_KILLS
    assert_each_stored_once(server, machine)

    with monkeypatch.context() as patch:
        patch.setattr(server.sandbox, "command", lambda *arguments: fused(chance, SERVER_EFFECTS, *arguments))
        server.kill()
        for _ in range(SERVER_KILLS):
            server.start()
            machine.replay(chance)
            for _ in range(10):
                machine.play()
                if machine.work():
                    break
            assert server.process.wait(60) == -signal.SIGKILL
    server.start()
    assert_each_stored_once(server, machine)
    assert [count(server, rows) for rows in ("modifications", "canary", "canary_samples")] == [1, 1, machine.sessions]


@pytest.mark.slow
def test_a_day_offline_is_stored_as_it_happened(server, machine):
    server.kill()
    began = time.time() - 86400
    with time_machine.travel(began, tick=False) as clock:
        for _ in range(48):
            machine.play()
            assert "cannot be reached" in machine.work(patient=True)[0]
            clock.shift(1800)
    server.start()
    assert_each_stored_once(server, machine)
    for path, content in machine.history.items():
        path.write_bytes(content)
    assert_each_stored_once(server, machine)
    assert len(set(server.rows("SELECT start_ts FROM sessions"))) == 48


@pytest.mark.slow
def test_eight_clients_that_send_the_same_batches_at_once_store_them_once(server):
    token = server.token("ci")
    batches = [[r for n in range(25) for r in run_records(f"s{b}-{n}", "fd-safety", [1])] for b in range(4)]

    def send(client):
        order = random.Random(client).sample(batches, len(batches))
        return [server.api("records", token, {"project": SHOP, "records": batch}) for batch in order]

    with ThreadPoolExecutor(8) as pool:
        replies = [reply for replies in pool.map(send, range(8)) for reply in replies]
    assert {(reply.status, str(reply.json.get("rejected"))) for reply in replies} == {(200, "[]")}
    assert (count(server, "evidence"), server.rows("SELECT sum(runs) FROM agent_days")) == (200, [(100,)])


@pytest.mark.slow
def test_evaluators_at_once_close_a_canary_once_and_notify_once(sandbox):
    def slowly(_heard):
        time.sleep(0.5)
        return 200, {}, {}

    agents = [f"fd-{number}" for number in range(5)]
    entries = [{"agent": agent, "action": "exclude"} for agent in agents]
    (sandbox.project / ".claude").mkdir()
    (sandbox.project / ".claude/routing-overrides.json").write_text(json.dumps({"version": 1, "overrides": entries}))
    sandbox.run("status")
    sandbox.rows("UPDATE canary SET applied_at = '2020-01-01 00:00:00', window_expires_at = '2020-01-15 00:00:00'")
    with Listener(slowly) as webhook, ThreadPoolExecutor(3) as pool:
        env = {"INTERVERSE_NOTIFY_URLS": webhook.url.replace("http", "json")}
        printed = "".join(pool.map(lambda _: sandbox.run("evaluate_canaries", env=env).stdout, range(3)))
    assert sorted(line.split(" for ")[1].split(":")[0] for line in printed.splitlines()) == agents
    assert sorted(heard.json["title"].split(" for ")[1].split(":")[0] for heard in webhook.heard) == agents
    assert sandbox.rows("SELECT count(*) FROM decisions WHERE action = 'expired_unused'") == [(5,)]
