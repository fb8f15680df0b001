"""Reads traces of parallel programs as Arrow tables, and records Python under `weftline run`.

>>> with weftline.span("solve", step=7):  # in the program
...     solve()
>>> weftline.open("run.weft").spans(start="1.5s", processes=[0]).to_pandas()  # afterwards
"""

from ._native import (
    VERSION,
    Span,
    TraceError,
    attach,
    counter,
    instant,
    is_recording,
    name_thread,
    pause,
    resume,
    span,
)
from ._trace import Trace, TraceWarning, open

__version__: str = VERSION

__all__ = [
    "Span",
    "Trace",
    "TraceError",
    "TraceWarning",
    "attach",
    "counter",
    "instant",
    "is_recording",
    "name_thread",
    "open",
    "pause",
    "resume",
    "span",
]
