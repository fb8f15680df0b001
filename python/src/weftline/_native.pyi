from collections.abc import Callable
from typing import Any, SupportsFloat, TypeAlias, TypeVar, final, overload

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Part: TypeAlias = tuple[int | None, int | None, list[tuple[int, int]] | None]

VERSION: str

@final
class Span:
    """A named state: a context manager, and a decorator. It can be kept and entered again."""

    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, error: object, traceback: object, /) -> None: ...
    def __call__(self, function: _Function, /) -> _Function: ...
    def waits(self) -> Span:
        """Says that a thread in this state waits for others, which counts as idle time."""

    def colour(self, rgb: int, /) -> Span:
        """Gives this state the colour 0xRRGGBB in the viewer."""

@overload
def span(name: str, /, **arguments: object) -> Span:
    """Names a state at the caller's line, for `with` or as a decorator."""

@overload
def span(function: _Function, /, **arguments: object) -> _Function:
    """Records each call of a function, under its name."""

def instant(name: str, /, **arguments: object) -> None:
    """Marks this moment, at the caller's line."""

def attach(**arguments: object) -> None:
    """Adds arguments to the instant just before, or else to this thread's latest open span."""

def counter(name: str, value: SupportsFloat, unit: str = "") -> None:
    """Records the current value of one of this process's counters."""

def name_thread(name: str) -> None:
    """Names this thread's timeline."""

def pause() -> None:
    """Turns recording off for the whole process."""

def resume() -> None:
    """Turns recording on again."""

def is_recording() -> bool:
    """Whether the program runs under `weftline run` with recording on."""

def is_preloaded() -> bool: ...
@final
class Task:
    def __new__(cls, span: Span, parent: int) -> Task: ...
    @property
    def id(self) -> int: ...
    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, error: object, traceback: object, /) -> None: ...
    def finish(self) -> None: ...

class TraceError(ValueError):
    """A file is no trace, or is damaged."""

@final
class Batch:
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...

@final
class Stream:
    def read(self) -> Batch | None: ...

@final
class Source:
    def __new__(cls, paths: list[str], report: Callable[[str, int, int], object]) -> Source: ...
    def run(self) -> str: ...
    def processes(self) -> list[int]: ...
    def summary(self, part: _Part) -> str: ...
    def stream(self, table: str, part: _Part, columns: list[int], rows: int) -> Stream: ...

def empty(table: str) -> Batch: ...
