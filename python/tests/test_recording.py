"""Spans, instants and counters."""

import json
import sys
from collections import Counter

import pytest
from conftest import Record, own, run

import weftline


def test_spans_nest_and_know_their_lines(record: Record) -> None:
    trace = record("""
        with weftline.span("outer"):
            for name in "aab":
                with weftline.span(name):
                    pass
            try:
                with weftline.span("a"):
                    raise KeyError
            except KeyError:
                print("raised")
    """)
    spans = own(trace.spans()).to_pylist()
    found = [(span["name"], span["line"], span["lane"]) for span in spans]
    assert found == [("a", 4, 1), ("a", 4, 1), ("b", 4, 1), ("a", 7, 1), ("outer", 2, 0)]
    assert all(span["finished"] and span["file"].endswith("/program.py") for span in spans)


def test_arguments_keep_their_types_and_never_raise(record: Record) -> None:
    trace = record("""
        import numpy as np
        class Broken:
            def __str__(self):
                raise RuntimeError
        with weftline.span("s", name="é\\0x", low=-2**63, high=2**64 - 1, huge=2**70, yes=True):
            weftline.attach(real=0.5, none=None, broken=Broken(), long="é" * 3000)
            weftline.attach(index=np.int32(7), single=np.float32(1.5), array=np.arange(2))
        weftline.instant("mark \\ud800", step=3)
    """)
    assert json.loads(own(trace.spans())["arguments"][0].as_py()) == {
        **{"name": "é x", "low": -(2**63), "high": 2**64 - 1, "huge": str(2**70), "yes": 1},
        **{"real": 0.5, "none": "None", "broken": "<unprintable>", "long": "é" * 2048 + "…"},
        **{"index": 7, "single": 1.5, "array": "[0 1]"},
    }
    [mark] = trace.instants().to_pylist()
    assert (mark["name"][:6], mark["line"], mark["arguments"]) == ("mark �", 9, '{"step":3}')


def test_decorated_functions_stay_what_they_were(record: Record) -> None:
    trace = record("""
        import inspect, pickle
        @weftline.span
        def fib(n: int) -> int:
            "Doc."
            return n if n < 2 else fib(n - 1) + fib(n - 2)
        class Grid:
            @weftline.span("sweep", order=2)
            def method(self, *, span): return span
            @weftline.span
            @staticmethod
            def still(x): return x
            @weftline.span
            @classmethod
            def make(cls): return cls.__name__
        print(fib(5), fib.__doc__, inspect.signature(fib), pickle.loads(pickle.dumps(fib)) is fib)
        print(Grid().method(span=1), Grid().still(2), Grid().make())
    """)
    spans = own(trace.spans()).to_pylist()
    assert Counter((span["name"], span["arguments"]) for span in spans) == {
        ("fib", None): 15,
        ("sweep", '{"order":2}'): 1,
        ("Grid.still", None): 1,
        ("Grid.make", None): 1,
    }
    assert spans[0]["line"] == (3 if sys.version_info >= (3, 11) else 4)


def test_counters_pauses_and_waiting(record: Record) -> None:
    trace = record("""
        import time
        for value in (1, 2.5):
            weftline.counter("heat", value, unit="K")
        weftline.counter("heat", 9)
        with weftline.span("nap").waits().colour(0x123456):
            weftline.pause()
            with weftline.span("hidden"):
                weftline.counter("heat", 0)
                assert not weftline.is_recording()
                time.sleep(0.01)
        weftline.resume()
        weftline.instant(str(weftline.is_recording()))
    """)
    values = trace.counters(columns=["unit", "value"]).to_pylist()
    assert sorted(tuple(row.values()) for row in values) == [("", 9), ("K", 1), ("K", 2.5)]
    [nap] = own(trace.spans()).to_pylist()
    assert trace.summary()["idle_ns"] == nap["duration_ns"] >= 10_000_000
    assert trace.instants()["name"].to_pylist() == ["True"]


def test_threads_and_forked_children_have_their_own_timelines(record: Record) -> None:
    source = """
        import multiprocessing, threading
        STATE = weftline.span("work")
        def work(name):
            weftline.name_thread(name)
            for _ in range(len(name) * 100):
                with STATE, weftline.span(name):
                    pass
        work("a")
        forked = multiprocessing.get_context("fork").Process
        for kind, name in ((forked, "bb"), (threading.Thread, "ccc")):
            other = kind(target=work, args=[name])
            other.start()
            other.join()
    """
    trace = record(source)
    assert trace.complete
    threads = {row["thread"]: row["name"] for row in trace.threads().to_pylist()}
    calls = {
        (threads[row["thread"]], row["name"]): row["calls"]
        for row in own(trace.profile()).to_pylist()
    }
    # From Python 3.13, a join is the system's, which is recorded.
    calls.pop(("a", "pthread_join"), None)
    names = ["a", "bb", "ccc"]
    assert calls == {(name, span): len(name) * 100 for name in names for span in (name, "work")}
    assert trace.processes == [0, 1]


def test_code_that_takes_a_dead_one_s_address_keeps_its_own_file(record: Record) -> None:
    trace = record("""
        for number in range(50):
            exec(compile("weftline.instant('x')", f"file{number}", "exec"))
    """)
    assert trace.instants()["file"].to_pylist() == [f"file{number}" for number in range(50)]


def test_recording_imports_nothing_heavy() -> None:
    program = "import sys, weftline\nwith weftline.span('x'): print(*sys.modules)"
    assert not {"pyarrow", "numpy", "json"} & set(run(sys.executable, "-c", program).split())


def test_outside_a_run_a_decorator_changes_nothing_and_mistakes_still_show() -> None:
    assert not weftline.is_recording()
    assert weftline.span(run) is run is weftline.span("name", size=1)(run)
    with pytest.raises(TypeError, match="a name or a function"):
        weftline.span(7)
    with pytest.raises(TypeError, match="a function or a method"):
        weftline.span("name")(Counter)
    with pytest.raises(ValueError, match="colour"):
        weftline.span("name").colour(1 << 24)


def test_a_pool_that_terminates_its_workers_loses_nothing(record: Record) -> None:
    trace = record("""
        import multiprocessing
        @weftline.span
        def square(number):
            return number * number
        with multiprocessing.get_context("fork").Pool(3) as pool:
            print(pool.map(square, range(100)))
    """)
    calls = sum(row["calls"] for row in own(trace.profile()).to_pylist() if row["name"] == "square")
    assert (trace.complete, calls) == (True, 100)


@pytest.mark.parametrize(
    "ending",
    [
        "os.kill(os.getpid(), signal.SIGKILL)",
        "os.kill(os.getpid(), signal.SIGTERM)",
        "signal.signal(signal.SIGTERM, lambda *_: os.kill(os.getpid(), signal.SIGKILL)); "
        "os.write(writer, b'x'); time.sleep(60)",
    ],
)
def test_a_child_that_dies_otherwise_is_still_missed(record: Record, ending: str) -> None:
    source = f"""
        import os, signal, time
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            weftline.instant("child")
            {ending}
        os.close(writer)
        if not os.read(reader, 1):
            os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        os.kill(child, signal.SIGTERM)
        os.wait()
    """
    with pytest.warns(weftline.TraceWarning, match="ended without closing"):
        assert not record(source).complete
