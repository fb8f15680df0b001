"""The part of a trace that a question is about."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable
from datetime import timedelta
from fractions import Fraction
from typing import TYPE_CHECKING, SupportsIndex, TypeAlias

if TYPE_CHECKING:
    from ._native import _Part

Time: TypeAlias = SupportsIndex | float | str | timedelta
Processes: TypeAlias = SupportsIndex | Iterable[SupportsIndex] | str

_UNITS = {"": 1, "ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9}
_UNITS |= {"min": 60 * 10**9, "h": 3600 * 10**9}
_TIME = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*([a-zµ]*)\s*")
_RUN = re.compile(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?")


def part(start: Time | None, end: Time | None, processes: Processes | None) -> _Part:
    first = None if start is None else _nanoseconds("start", start)
    last = None if end is None else _nanoseconds("end", end)
    if first is not None and last is not None and first > last:
        raise ValueError(f"start ({start!r}) is later than end ({end!r})")
    return first, last, None if processes is None else _runs(processes)


def _nanoseconds(name: str, time: Time) -> int:
    result = None
    if isinstance(time, timedelta):
        # A Timedelta of pandas has nanoseconds too.
        result = time // timedelta(microseconds=1) * 1000 + getattr(time, "nanoseconds", 0)
    elif not isinstance(time, str | float):
        result = operator.index(time)
    elif (found := _TIME.fullmatch(str(time))) and found[2] in _UNITS:
        exact = Fraction(found[1]) * _UNITS[found[2]]
        # A fraction of a nanosecond, and little more, is a unit that was forgotten.
        result = round(exact) if found[2] or exact.denominator == 1 or exact >= 1000 else None
    if result is None or not 0 <= result < 2**64:
        raise ValueError(
            f"{name}={time!r} is no time; give nanoseconds from the start of the trace, "
            'a timedelta, or text such as "1.5s" or "200ms"'
        )
    return result


def _runs(processes: Processes) -> list[tuple[int, int]]:
    """Runs of numbers, with both their ends."""
    runs: list[tuple[int, int]] = []
    if isinstance(processes, str):
        matches = map(_RUN.fullmatch, processes.split(","))
        runs = [(int(run[1]), int(run[2] or run[1])) if run else (-1, -1) for run in matches]
    elif isinstance(processes, range) and processes.step == 1 and processes:
        runs = [(processes[0], processes[-1])]
    else:
        numbers = processes if isinstance(processes, Iterable) else [processes]
        for number in sorted(set(map(operator.index, numbers))):
            first = runs.pop()[0] if runs and runs[-1][1] == number - 1 else number
            runs.append((first, number))
    if not all(0 <= first <= last < 2**32 for first, last in runs):
        raise ValueError(
            f'processes={processes!r} names no processes; give such as 3, [0, 4] or "0,4-7"'
        )
    return runs
