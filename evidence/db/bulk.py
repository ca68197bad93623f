"""Writes many rows at once. `bulk_create` spends more time on compiling each value than the database does on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

import orjson
from django.db import connection, transaction
from django.db.models import DateField, DateTimeField, Field, ForeignKey, JSONField, Model
from django.db.models.base import ModelState

T = TypeVar("T")
Row = TypeVar("Row", bound=Model)
Fields = Sequence["Field[Any, Any]"]
ROWS_A_QUERY = 500


def chunks(items: Sequence[T], size: int = ROWS_A_QUERY) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def new_row(model: type[Row], /, **columns: Any) -> Row:
    """As `model(**columns)`, at a tenth of the cost, for columns under their own names such as `project_id`."""
    shared, own = _defaults(model)
    instance = model.__new__(model)
    instance.__dict__.update(shared, **{name: make() for name, make in own.items()}, _state=ModelState())
    instance.__dict__.update(columns)
    return instance


def save_all(model: type[Model], instances: Sequence[Model]) -> None:
    """New instances get their ids. As in `bulk_create`, no signal is sent and `save` is not called."""
    if not instances:
        return
    fields = [field for field in model._meta.fields if not field.primary_key]
    _take_related_ids(fields, instances)
    stored = [instance for instance in instances if instance.pk]
    new = [instance for instance in instances if not instance.pk]
    if stored:
        _update(model, fields, stored)
    insert = _insert_as_json if connection.vendor == "postgresql" else _insert_one_by_one
    for some in chunks(new):
        for instance, pk in zip(some, insert(model, fields, some), strict=True):
            instance.pk = pk


def delete_all(model: type[Model], ids: Sequence[int]) -> None:
    """Only these rows. Whatever refers to them must be deleted or changed before the transaction ends."""
    for some in chunks(ids):
        with connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {_table(model)} WHERE id IN {placeholders(len(some))}", list(some))


def add_to_rows(
    model: type[Model], key: Sequence[str], counts: Sequence[str], rows: Sequence[Mapping[str, Any]]
) -> None:
    """Adds each row's counts to the stored row with its key, or stores it. One that comes to zero is deleted."""
    if not rows:
        return
    quote, table, names = connection.ops.quote_name, _table(model), list(rows[0])
    sums = ", ".join(f"{name} = {table}.{name} + excluded.{name}" for name in map(quote, counts))
    is_zero = " AND ".join(f"{quote(name)} = 0" for name in counts)
    read = itemgetter(*names)
    for some in chunks(rows):
        values = ", ".join([placeholders(len(names))] * len(some))
        insert = f"INSERT INTO {table} ({', '.join(map(quote, names))}) VALUES {values}"
        sql = f"{insert} ON CONFLICT ({', '.join(map(quote, key))}) DO UPDATE SET {sums} RETURNING id, {is_zero}"
        with connection.cursor() as cursor:
            cursor.execute(sql, list(chain.from_iterable(map(read, some))))
            delete_all(model, [pk for pk, is_empty in cursor.fetchall() if is_empty])


def placeholders(count: int) -> str:
    return f"({', '.join(['%s'] * count)})"


def _update(model: type[Model], fields: Fields, instances: Sequence[Model]) -> None:
    values = _reader(fields)
    assignments = ", ".join(f"{column} = %s" for column in _columns(fields))
    rows = [[*values(instance), instance.pk] for instance in instances]
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {_table(model)} SET {assignments} WHERE id = %s", rows)


def _insert_one_by_one(model: type[Model], fields: Fields, instances: Sequence[Model]) -> Sequence[int]:
    """For SQLite, which would keep a compiled statement for each number of rows. Its one writer gets ids in a row."""
    sql = f"INSERT INTO {_table(model)} ({', '.join(_columns(fields))}) VALUES {placeholders(len(fields))}"
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.executemany(sql, list(map(_reader(fields), instances)))
        cursor.execute("SELECT last_insert_rowid()")
        (last,) = cursor.fetchone()
    return range(last - len(instances) + 1, last + 1)


def _insert_as_json(model: type[Model], fields: Fields, instances: Sequence[Model]) -> Sequence[int]:
    """As one parameter: psycopg takes longer to quote thousands of them than PostgreSQL takes to store them."""
    table, columns = _table(model), ", ".join(_columns(fields))
    names, read = [field.column for field in fields], itemgetter(*(field.attname for field in fields))
    rows = [dict(zip(names, read(instance.__dict__), strict=True)) for instance in instances]
    source = f"json_populate_recordset(NULL::{table}, %s)"
    with connection.cursor() as cursor:
        sql = f"INSERT INTO {table} ({columns}) SELECT {columns} FROM {source} RETURNING id"
        cursor.execute(sql, [orjson.dumps(rows, option=orjson.OPT_NON_STR_KEYS).decode()])
        # Ids are handed out in the order of the rows, whatever order they are returned in.
        return sorted(pk for (pk,) in cursor.fetchall())


def _table(model: type[Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def _columns(fields: Fields) -> list[str]:
    quote = connection.ops.quote_name
    return [quote(field.column) for field in fields]


def _take_related_ids(fields: Fields, instances: Sequence[Model]) -> None:
    """A row that an instance refers to may have had no id when the two were joined."""
    for field in fields:
        if isinstance(field, ForeignKey):
            for instance in instances:
                if related := field.get_cached_value(instance, None):
                    instance.__dict__[field.attname] = related.pk


def _reader(fields: Fields) -> Callable[[Model], list[Any]]:
    """Text, numbers and flags go to the database as they are."""
    operations = connection.ops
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
