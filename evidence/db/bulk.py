"""Writes many rows at once. `bulk_create` spends more time on compiling each value than the database does on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import DateField, DateTimeField, Field, ForeignKey, JSONField, Model
from django.db.models.base import ModelState

T = TypeVar("T")
Row = TypeVar("Row", bound=Model)
ROWS_A_QUERY = 500


def chunks(items: Sequence[T], size: int = ROWS_A_QUERY) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def new_row(model: type[Row], **columns: Any) -> Row:
    """As `model(**columns)`, at a tenth of the cost, for columns under their own names such as `project_id`."""
    shared, own = _defaults(model)
    instance = model.__new__(model)
    instance.__dict__.update(shared, **{name: make() for name, make in own.items()}, _state=ModelState())
    instance.__dict__.update(columns)
    return instance


def save_all(model: type[Model], instances: Sequence[Model]) -> None:
    """New instances get their ids. As in `bulk_create`, no signal is sent and `save` is not called."""
    connection, quote = connections[DEFAULT_DB_ALIAS], connections[DEFAULT_DB_ALIAS].ops.quote_name
    fields = [field for field in model._meta.fields if not field.primary_key]
    table, columns = quote(model._meta.db_table), [quote(field.column) for field in fields]
    values = _reader(fields)
    _take_related_ids(fields, instances)
    with connection.cursor() as cursor:
        if stored := [[*values(instance), instance.pk] for instance in instances if instance.pk]:
            cursor.executemany(f"UPDATE {table} SET {', '.join(f'{c} = %s' for c in columns)} WHERE id = %s", stored)
        for new in chunks([instance for instance in instances if not instance.pk]):
            rows = ", ".join([f"({', '.join(['%s'] * len(columns))})"] * len(new))
            sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES {rows} RETURNING id"
            cursor.execute(sql, list(chain.from_iterable(map(values, new))))
            # Ids are handed out in the order of the rows, whatever order they are returned in.
            for instance, (pk,) in zip(new, sorted(cursor.fetchall()), strict=True):
                instance.pk = pk


def delete_all(model: type[Model], ids: Sequence[int]) -> None:
    """Only these rows. Whatever refers to them must be deleted or changed before the transaction ends."""
    connection = connections[DEFAULT_DB_ALIAS]
    table = connection.ops.quote_name(model._meta.db_table)
    with connection.cursor() as cursor:
        for some in chunks(ids):
            cursor.execute(f"DELETE FROM {table} WHERE id IN ({', '.join(['%s'] * len(some))})", list(some))


def _take_related_ids(fields: Sequence[Field[Any, Any]], instances: Sequence[Model]) -> None:
    """A row that an instance refers to may have had no id when the two were joined."""
    for field in fields:
        if isinstance(field, ForeignKey):
            for instance in instances:
                if related := field.get_cached_value(instance, None):
                    instance.__dict__[field.attname] = related.pk


def _reader(fields: Sequence[Field[Any, Any]]) -> Callable[[Model], list[Any]]:
    """Text, numbers and flags go to the database as they are."""
    operations = connections[DEFAULT_DB_ALIAS].ops
    read = itemgetter(*(field.attname for field in fields))
    adapt_time = cache(operations.adapt_datetimefield_value)  # a run's rows share their time
    adapters: list[tuple[int, Callable[[Any], Any]]] = []
    for index, field in enumerate(fields):
        if isinstance(field, DateField):
            adapters.append(
                (index, adapt_time if isinstance(field, DateTimeField) else operations.adapt_datefield_value)
            )
        elif isinstance(field, JSONField):
            adapters.append((index, partial(operations.adapt_json_value, encoder=None)))

    def values(instance: Model) -> list[Any]:
        row = list(read(instance.__dict__))
        for index, adapt in adapters:
            if row[index] is not None:
                row[index] = adapt(row[index])
        return row

    return values


@cache
def _defaults(model: type[Model]) -> tuple[dict[str, Any], dict[str, Callable[[], Any]]]:
    """Those that all instances can share, and the empty lists and objects that each needs its own of."""
    shared = {field.attname: field.get_default() for field in model._meta.fields}
    return shared, {name: type(value) for name, value in shared.items() if isinstance(value, dict | list)}
