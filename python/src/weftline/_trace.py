"""An open trace, and its tables. What only reading needs is imported when it is first used."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._native import Source
from ._progress import Bar

if TYPE_CHECKING:
    import pyarrow as pa
    from typing_extensions import Unpack

    from ._native import _Part
    from ._part import Processes, Time

    _Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

TableName = Literal[
    "spans",
    "tasks",
    "links",
    "messages",
    "counters",
    "instants",
    "collectives",
    "profile",
    "threads",
    "samples",
    "stacks",
]


class Choice(TypedDict, total=False):
    """The keywords of `Trace.table`."""

    start: Time | None
    end: Time | None
    processes: Processes | None
    columns: Sequence[str] | None


class Origin(TypedDict):
    """A file's format, and how many records of each kind were read, skipped and repaired."""

    format: str
    records: dict[str, int]
    skipped: dict[str, int]
    repaired: dict[str, int]


class TraceWarning(UserWarning):
    """Something in a trace is missing, was repaired, or is in doubt."""


def open(path: _Path | Iterable[_Path], *, progress: bool | None = None) -> Trace:
    """Opens a trace in any format that Weftline reads, or a list of files that are each a rank.

    It raises OSError if the system refuses, and TraceError if the file is no trace. A file that is
    cut short opens with what is whole, and a TraceWarning.

    Another tool's trace is converted first, in the temporary folder. If that takes long, it shows
    `progress`, which by default it does in a terminal or a notebook.
    """
    paths = [path] if isinstance(path, (str, bytes, os.PathLike)) else list(path)
    if not paths:
        raise ValueError("the list of files is empty")
    first, *more = map(os.fsdecode, paths)
    trace = Trace(first, progress, more)
    for warning in trace.warnings:
        # A terminal would obey an escape in a name.
        plain = "".join(it if it.isprintable() else repr(it)[1:-1] for it in warning)
        warnings.warn(plain, TraceWarning, stacklevel=2)
    return trace


class Trace:
    """An open trace. Each question reads only what it needs, without holding the GIL."""

    path: str
    """What was opened, or the first of several files."""
    complete: bool
    """False where a process ended without closing its recording, or a file was cut short."""
    duration_ns: int
    """The time of the last thing in the trace."""
    started_unix_ns: int
    """When it began, in nanoseconds since 1970, or 0 if that is not known."""
    is_profile: bool
    """Whether it has no timeline, and so only `profile`, `threads` and `summary` say much."""
    warnings: list[str]
    """Sentences about what is missing or in doubt."""
    source: Origin | None
    """What became of the records of another tool's file."""

    def __init__(self, path: str, progress: bool | None = None, more: Iterable[str] = ()):
        import json

        bar = Bar(progress)
        try:
            self._source: Source | None = Source([path, *more], bar.show)
        finally:
            bar.clear()
        run = json.loads(self._source.run())
        self.path = path
        self.complete = run["complete"]
        self.duration_ns = run["duration"]
        self.started_unix_ns = run["started_unix_ns"]
        self.is_profile = run["profile"]
        self.warnings = run["warnings"]
        self.source = run["source"]

    def __repr__(self) -> str:
        facts = [repr(self.path), f"{self.duration_ns / 1e9:.6g} s"]
        if source := self.source:
            counts = {"skipped": source["skipped"], "repaired": source["repaired"]}
            facts.append(source["format"])
            facts += [f"{sum(kinds.values())} {what}" for what, kinds in counts.items() if kinds]
        return f"<weftline.Trace {', '.join(facts)}{'' if self.complete else ', incomplete'}>"

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the file. Tables, and streams that have begun, stay valid."""
        self._source = None

    @property
    def processes(self) -> list[int]:
        """The processes' numbers, which for MPI are the world ranks."""
        return sorted(set(self._open().processes()))

    def spans(self, **choice: Unpack[Choice]) -> pa.Table:
        """A row for each span that touches the time, whole. It takes the keywords of `table`."""
        return self.table("spans", **choice)

    def tasks(self, **choice: Unpack[Choice]) -> pa.Table:
        """A row for each task that is created in the time. It takes the keywords of `table`."""
        return self.table("tasks", **choice)

    def messages(self, **choice: Unpack[Choice]) -> pa.Table:
        """A row for each message from or to the processes. It takes the keywords of `table`."""
        return self.table("messages", **choice)

    def links(self, **choice: Unpack[Choice]) -> pa.Table:
        """As `messages`, with puts, gets, spawns, dependencies, wakes and the program's arrows."""
        return self.table("links", **choice)

    def counters(self, **choice: Unpack[Choice]) -> pa.Table:
        """A row for each value of each counter. It takes the keywords of `table`."""
        return self.table("counters", **choice)

    def instants(self, **choice: Unpack[Choice]) -> pa.Table:
        """A row for each marked moment. It takes the keywords of `table`."""
        return self.table("instants", **choice)

    def collectives(self, **choice: Unpack[Choice]) -> pa.Table:
        """A row for each member of a collective or a join. It takes the keywords of `table`."""
        return self.table("collectives", **choice)

    def profile(self, **choice: Unpack[Choice]) -> pa.Table:
        """Calls and times for each name on each thread. It takes the keywords of `table`."""
        return self.table("profile", **choice)

    def threads(self, **choice: Unpack[Choice]) -> pa.Table:
        """A row for each thread, with its process and host. It takes the keywords of `table`."""
        return self.table("threads", **choice)

    def samples(self, **choice: Unpack[Choice]) -> pa.Table:
        """A row for each sample of a call stack. It takes the keywords of `table`."""
        return self.table("samples", **choice)

    def stacks(self, **choice: Unpack[Choice]) -> pa.Table:
        """A row for each stack that spans and samples refer to. It takes the keywords of `table`."""
        return self.table("stacks", **choice)

    def table(
        self,
        name: TableName,
        *,
        start: Time | None = None,
        end: Time | None = None,
        processes: Processes | None = None,
        columns: Sequence[str] | None = None,
    ) -> pa.Table:
        """One table, for `.to_pandas()` or `polars.from_arrow`.

        `start` and `end` are nanoseconds from the start of the trace, timedeltas, or text such as
        "1.5s". `processes` is such as 3, range(4) or "0,4-7". `columns` keeps only those.
        """
        batches = self.batches(name, start=start, end=end, processes=processes, columns=columns)
        return batches.read_all().unify_dictionaries()

    def batches(
        self,
        name: TableName,
        *,
        start: Time | None = None,
        end: Time | None = None,
        processes: Processes | None = None,
        columns: Sequence[str] | None = None,
        rows: int = 1 << 16,
    ) -> pa.RecordBatchReader:
        """As `table`, for one of any length: batches of at most `rows`, read as they are taken."""
        from ._arrow import reader

        if not 1 <= rows < 2**31:
            raise ValueError(f"rows={rows!r} must be from 1 to 2**31 - 1")
        return reader(self._open(), name, self._part(start, end, processes), columns, rows)

    def summary(
        self,
        *,
        start: Time | None = None,
        end: Time | None = None,
        processes: Processes | None = None,
    ) -> dict[str, Any]:
        """What `weftline summary --json` prints."""
        import json

        summary: dict[str, Any] = json.loads(
            self._open().summary(self._part(start, end, processes))
        )
        return summary

    def _open(self) -> Source:
        if self._source is None:
            raise ValueError(f"the trace {self.path} is closed")
        return self._source

    def _part(self, start: Time | None, end: Time | None, processes: Processes | None) -> _Part:
        from ._part import part

        if self.is_profile and (start is not None or end is not None):
            raise ValueError(f"{self.path} is a profile, with no times for start and end to choose")
        return part(start, end, processes)
