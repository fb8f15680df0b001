"""Puts the native module's buffers together as Arrow's batches. Only this imports pyarrow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ._native import Source, Stream, fields

if TYPE_CHECKING:
    from ._native import _Array, _Buffers, _Part

_TYPES: dict[str, pa.DataType] = {
    "Int": pa.int64(),
    "Uint": pa.uint64(),
    "Float": pa.float64(),
    "Flag": pa.bool_(),
    "Name": pa.dictionary(pa.int32(), pa.string()),
    "Text": pa.string(),
}


def reader(
    source: Source, table: str, part: _Part, columns: Sequence[str] | None, rows: int
) -> pa.RecordBatchReader:
    whole = [pa.field(name, _TYPES[kind], nullable) for name, kind, nullable in fields(table)]
    names = [field.name for field in whole]
    wanted = names if columns is None else [columns] if isinstance(columns, str) else list(columns)
    if not wanted or not set(wanted) <= set(names):
        raise ValueError(f"columns={columns!r} must be some of {', '.join(names)}")
    places = [names.index(name) for name in wanted]
    schema = pa.schema([whole[place] for place in places])
    stream = source.stream(table, part, places, rows)
    return pa.RecordBatchReader.from_batches(schema, _batches(stream, schema))


def _batches(stream: Stream, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    while batch := stream.read():
        rows, columns = batch
        pairs = zip(schema.types, columns, strict=True)
        arrays = [_array(kind, rows, column) for kind, column in pairs]
        yield pa.RecordBatch.from_arrays(arrays, schema=schema)


def _array(kind: pa.DataType, rows: int, column: _Array) -> pa.Array[Any]:
    buffers, dictionary = column
    if dictionary is None:
        return _plain(kind, rows, buffers)
    codes, words = _plain(pa.int32(), rows, buffers), _plain(pa.string(), *dictionary)
    return pa.DictionaryArray.from_arrays(codes, words, safe=False)


def _plain(kind: pa.DataType, rows: int, buffers: _Buffers) -> pa.Array[Any]:
    lent: list[Any] = [
        each and pa.foreign_buffer(each.address, each.size, each) for each in buffers
    ]
    return pa.Array.from_buffers(kind, rows, lent)
