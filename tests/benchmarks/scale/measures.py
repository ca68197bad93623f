"""The worker's time, the pages' times, the rate of ingest and the server's memory."""

import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from django.contrib import admin
from django.urls import reverse

from canaries.models import Canary, CanarySample, Proposal
from evidence.models import Evidence, Project, Review, Use
from hooks.queue.outbox import BATCH_RECORDS
from signals.base.files import Lock
from tests.benchmarks.scale.filling import AGENTS, MODEL, session_records
from tests.support.measuring import compare, timed
from tests.support.server import Server
from tests.support.sessions import Session, report

MAX_WORKER_RATIO, MAX_PAGE_MS, MIN_RECORDS_A_SECOND, MAX_MEGABYTES = 1.3, 200, 500, 200
WORKER_RUNS, PAGE_RUNS = 11, 20
NEXT_MODEL = "claude-sonnet-5-6"
CLIENTS, BATCHES_A_CLIENT = 8, 10
SESSION_AGE = 100  # seconds, of those that the clients send


def measure(full, empty):
    met = [worker(full, empty)]
    for _ in range(WORKER_RUNS):  # so that the pages and ingest have canaries of a change too
        _store_a_session(full, NEXT_MODEL)
    changed_at = time.monotonic()
    with Server(full) as server:
        server.sign_in()
        met.append(pages(server))
        # Sessions from before the change would renew its baselines after every batch, so the rate would depend on
        # how long the pages took.
        time.sleep(max(changed_at + SESSION_AGE - time.monotonic(), 0))
        # In the first case no checkout has the exclusions, so their canaries leave every session out and stay active.
        met.append(ingest(server, "left-out", excluded=[]))
        assert CanarySample.objects.exclude(left_out="").count() > 1000
        met += [ingest(server, "counted"), memory(server)]
    return all(met)


def verdict(line, met):
    print(f"  {line}{'' if met else '  missed'}")
    return met


def worker(full, empty):
    rounds = [[_store_a_session(sandbox) for sandbox in (empty, full)] for _ in range(WORKER_RUNS + 1)]
    milliseconds, ratio = compare(rounds[1:])
    line = f"record_sample: {milliseconds:.0f} ms, {ratio:.2f} times an empty database's (at most {MAX_WORKER_RATIO})"
    return verdict(line, ratio <= MAX_WORKER_RATIO)


def _store_a_session(sandbox, model=MODEL):
    with Lock(str(sandbox.home / "locks" / "worker"), 60):  # so that its hooks start no worker
        session = Session(sandbox)
        session.start()
        for run in [session.launch(agent, model=model) for agent in AGENTS]:
            session.finish(run, report(1))
        session.end()
    return timed(sandbox.command("record_sample", session.id), env=sandbox.env, cwd=sandbox.project)[0]


def pages(server):
    times = sorted((_p95(server, path), path) for path in _paths())
    for milliseconds, path in times[:-6:-1]:
        print(f"    {milliseconds:5.0f} ms  {path}")
    figures = f"the slowest p95 is {times[-1][0]:.0f} ms, the median p95 {median(t for t, _ in times):.0f} ms"
    return verdict(f"{len(times)} pages: {figures} (at most {MAX_PAGE_MS})", times[-1][0] <= MAX_PAGE_MS)


def _paths():
    busiest = Project.objects.earliest("id")
    own = {"project": busiest}
    session = Use.objects.filter(**own).latest("started_at").session_id
    yield from map(reverse, ("dashboard", "canaries", "agents", "agents_csv", "reviews", "signals", "admin:index"))
    yield from (f"{reverse(name)}?project={busiest.pk}" for name in ("dashboard", "agents", "reviews", "findings"))
    for query in ("", "q=nothing", "fate=later&severity=", "source=pr", f"agent={AGENTS[0]}&page=100"):
        yield f"{reverse('findings')}?{query}"
    yield from (f"{path}?days=all" for path in (reverse("agents"), reverse("agent", args=[busiest.pk, AGENTS[0]])))
    yield reverse("agent", args=[busiest.pk, AGENTS[0]])
    yield reverse("review", args=[busiest.pk, session])
    yield reverse("review", args=[Review.objects.filter(**own).latest("started_at").pk])
    yield f"{reverse('reviews')}?source=ci"
    yield from (f"{reverse('agents')}?days=all&{query}" for query in ("source=local", "by=model"))
    for query in ("severity=1&fate=fixed", "lost=1", "source=ci"):
        yield f"{reverse('agent', args=[busiest.pk, AGENTS[0]])}?days=all&{query}"
    for canary in (Canary.objects.filter(**own).earliest("id"), Canary.objects.filter(**own).latest("id")):
        yield from (reverse(name, args=[canary.pk]) for name in ("canary", "admin:canaries_canary_change"))
    yield from (reverse("proposal", args=[proposal.pk]) for proposal in Proposal.objects.all()[:1])
    for model, options in admin.site._registry.items():
        path = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        yield from [path, *(f"{path}?q={word}" for word in (session, AGENTS[0], "nothing") if options.search_fields)]
        if hasattr(model, "project"):
            yield f"{path}?project__id__exact={Project.objects.latest('id').pk}"


def _p95(server, path):
    times = []
    for _ in range(PAGE_RUNS + 1):
        began = time.perf_counter()
        status = server.get(path).status
        times.append((time.perf_counter() - began) * 1000)
        assert status == 200, (status, path)
    return sorted(times[1:])[round(PAGE_RUNS * 0.95) - 1]


def ingest(server, case, **in_force):
    """Full batches, as a backlog or an import sends them. Half of the clients report on the busiest project."""
    keys = list(Project.objects.order_by("id").values_list("key", flat=True))
    clients = []
    for number in range(CLIENTS):
        name = f"{case}-{number}"
        clients.append((server.token(name), list(_batches(name, keys[number % 2 and number], in_force))))

    def send(client):
        token, batches = client
        for _, body in batches:
            assert server.api("records", token, body).json["rejected"] == []

    rows, began = Evidence.objects.count(), time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(send, clients))
    seconds, sent = (
        time.perf_counter() - began,
        [record for _, own in clients for records, _ in own for record in records],
    )
    assert Evidence.objects.count() - rows == sum(record["kind"] in ("run", "verdict") for record in sent)
    rate = len(sent) / seconds
    line = f"ingest, samples {case}: {rate:,.0f} records per second (at least {MIN_RECORDS_A_SECOND})"
    return verdict(line, rate >= MIN_RECORDS_A_SECOND)


def _batches(client, project, in_force):
    chance, size = random.Random(client), 3 * len(AGENTS) + 2
    for batch in range(BATCHES_A_CLIENT):
        names = [f"new-{client}-{batch}-{number}" for number in range(BATCH_RECORDS // size)]
        at = time.time() - SESSION_AGE
        records = [record for name in names for record in session_records(chance, name, at, **in_force)]
        yield records, json.dumps({"project": project, "source": "hooks", "records": records}).encode()


def memory(server):
    status = Path(f"/proc/{server.process.pid}/status")
    if not status.exists():
        print("  The server's memory is measured on Linux only.")
        return True
    peak = int(re.search(r"VmHWM:\s+(\d+)", status.read_text())[1]) * 1024 / 10**6
    return verdict(f"server: peak memory {peak:.0f} MB (under {MAX_MEGABYTES})", peak < MAX_MEGABYTES)
