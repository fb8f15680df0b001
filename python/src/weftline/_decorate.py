"""A span as a decorator.

A call of a plain function is a span. A call of a generator or a coroutine is a task, with a run for
each step, so that it counts once, and neither it nor the spans in it are charged while it is
suspended. A wrapper is of its function's kind, since frameworks ask `inspect` which that is.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from contextvars import ContextVar
from typing import Any

from ._native import Span, Task, is_preloaded

Function = Callable[..., Any]

# The event loop starts a spawned coroutine outside its parent's run, but in a copy of its context.
_parent = ContextVar("weftline_parent", default=0)


def decorate(span: Span, function: Any) -> Any:
    """Outside `weftline run`, this is the function itself."""
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(span, function.__func__))
    if inspect.isclass(function) or not callable(function):
        raise TypeError(f"a span decorates a function or a method, not {function!r}")
    if not is_preloaded():
        return function
    if inspect.isasyncgenfunction(function):
        wrap = _async_generator
    elif inspect.iscoroutinefunction(function):
        wrap = _coroutine
    elif inspect.isgeneratorfunction(function):
        wrap = _generator
    else:
        wrap = _plain
    return functools.wraps(function)(wrap(span, function))


class _Steps(Generator[Any, Any, Any]):
    """Passes each step on to a generator or a coroutine, as a run of a task."""

    __slots__ = ("_inner", "_task")

    def __init__(self, task: Task, inner: Generator[Any, Any, Any] | Coroutine[Any, Any, Any]):
        self._task = task
        self._inner = inner

    def send(self, value: Any = None, /) -> Any:
        with self._task:
            return self._inner.send(value)

    __next__ = send

    def throw(self, kind: Any, value: Any = None, traceback: Any = None, /) -> Any:
        with self._task:
            return self._inner.throw(kind if value is None else value)

    def close(self) -> None:
        with self._task:
            self._inner.close()

    def __await__(self) -> _Steps:
        return self


def _plain(span: Span, function: Function) -> Function:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with span:
            return function(*args, **kwargs)

    return wrapper


def _generator(span: Span, function: Function) -> Function:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner, task = function(*args, **kwargs), Task(span, 0)
        try:
            return (yield from _Steps(task, inner))
        finally:
            task.finish()

    flags = function.__code__.co_flags if hasattr(function, "__code__") else 0
    return types.coroutine(wrapper) if flags & inspect.CO_ITERABLE_COROUTINE else wrapper


def _coroutine(span: Span, function: Function) -> Function:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        inner, task = function(*args, **kwargs), Task(span, _parent.get())
        token = _parent.set(task.id)
        try:
            return await _Steps(task, inner.__await__())
        finally:
            task.finish()
            # The collector closes an abandoned coroutine in whatever context it likes.
            with contextlib.suppress(ValueError):
                _parent.reset(token)

    return wrapper


def _async_generator(span: Span, function: Function) -> Function:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner, task = function(*args, **kwargs), Task(span, _parent.get())
        try:
            step = _first_step(inner)
            while True:
                try:
                    value = await _Steps(task, step.__await__())
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield value))
                except GeneratorExit:
                    await _Steps(task, inner.aclose().__await__())
                    raise
                except BaseException as error:
                    step = inner.athrow(error)
        finally:
            task.finish()

    return wrapper


def _first_step(inner: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Hides the generator from the event loop, which would close it while its wrapper does."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return inner.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
