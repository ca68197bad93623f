import random

from canaries.ingest.storing import store_records
from evidence.ingest.projects import SAMPLES_PER_MODEL, project_for
from evidence.models import ModelRate


def test_the_latest_samples_of_each_model_are_kept_once_in_any_order(db):
    records = [
        {"kind": "rates", "at": 1000 + n, "model": model, "usage": {"output_tokens": n}, "cost_usd": n / 100}
        for model in ("big", "small")
        for n in range(30)
    ] * 2
    random.Random(1).shuffle(records)
    assert store_records(project_for("shop"), records)["rejected"] == []
    for model in ("big", "small"):
        kept = sorted(rate.usage["output_tokens"] for rate in ModelRate.objects.filter(model=model))
        assert kept == list(range(30 - SAMPLES_PER_MODEL, 30))
