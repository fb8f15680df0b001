"""Streams the native module's batches through pyarrow. Only this imports pyarrow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from ._native import Source, empty

if TYPE_CHECKING:
    from ._native import _Part


def reader(
    source: Source, table: str, part: _Part, columns: Sequence[str] | None, rows: int
) -> pa.RecordBatchReader:
    whole = pa.record_batch(empty(table)).schema
    names = whole.names
    wanted = names if columns is None else [columns] if isinstance(columns, str) else list(columns)
    if not wanted or not set(wanted) <= set(names):
        raise ValueError(f"columns={columns!r} must be some of {', '.join(names)}")
    places = [names.index(name) for name in wanted]
    schema = pa.schema([whole.field(place) for place in places])
    stream = source.stream(table, part, places, rows)
    batches = (pa.record_batch(batch) for batch in iter(stream.read, None))
    return pa.RecordBatchReader.from_batches(schema, batches)
