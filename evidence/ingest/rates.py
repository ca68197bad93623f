"""Keeps a few recent samples of what the client says that each model costs."""

from __future__ import annotations

from evidence.ingest.journal import Journal
from evidence.models import ModelRate
from evidence.wire.fields import BadRecord, as_datetime
from evidence.wire.kinds import RatesRecord

SAMPLES_PER_MODEL = 12


def store_rates(journal: Journal, record: RatesRecord) -> None:
    if not record["model"]:
        raise BadRecord("rates need a model")
    if not record["cost_usd"] or not any(record["usage"].values()):
        return
    at, own = as_datetime(record["at"]), ModelRate.objects.filter(project=journal.project, model=record["model"])
    samples = list(own.order_by("-at", "-cost_usd"))
    twin = next((s for s in samples if (s.usage, s.cost_usd) == (record["usage"], record["cost_usd"])), None)
    if twin:
        if at > twin.at:
            own.filter(pk=twin.pk).update(at=at)
        return
    if len(samples) >= SAMPLES_PER_MODEL:
        if (at, record["cost_usd"]) <= (samples[-1].at, samples[-1].cost_usd):
            return
        own.filter(pk__in=[sample.pk for sample in samples[SAMPLES_PER_MODEL - 1 :]]).delete()
    own.create(
        project=journal.project, model=record["model"], at=at, usage=record["usage"], cost_usd=record["cost_usd"]
    )
