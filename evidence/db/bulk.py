"""Migration 0003 imports this, and a released migration is never edited."""

from typing import Any


def save_all(model: Any, instances: list[Any]) -> None:
    model.objects.bulk_create(instances, 500)
