"""Prints the CPU nanoseconds that a `with` takes, and those that a decorator adds to a call."""

import contextlib
import sys
import time
from collections.abc import Callable
from typing import Any

TURNS = 300_000


def bare() -> None:
    pass


def cost(span: Callable[[str], Any] | None, function: Callable[[], None]) -> float:
    began = time.thread_time_ns()
    if span is None:
        for _ in range(TURNS):
            function()
    else:
        for _ in range(TURNS):
            with span("x"):
                pass
    return (time.thread_time_ns() - began) / TURNS


span: Callable[[str], Any] = contextlib.nullcontext
decorated: Callable[[], None] = bare
if sys.argv[1] == "weftline":
    import weftline

    span, decorated = weftline.span, weftline.span(bare)
elif sys.argv[1] == "viztracer":
    import viztracer

    # Its sparse mode, which records only what is marked.
    tracer = viztracer.VizTracer(tracer_entries=2 * TURNS + 100, verbose=0)
    tracer.log_sparse = True
    span, decorated = tracer.log_event, viztracer.log_sparse(bare)
print(cost(span, bare), cost(None, decorated) - cost(None, bare))
