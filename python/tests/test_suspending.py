"""Decorated generators and coroutines. Each program prints the same with and without recording."""

from pathlib import Path

from conftest import Record, own

import weftline


def lives(trace: weftline.Trace) -> list[tuple[str, int]]:
    """Each task's name and number of runs. All must have ended, within the rules."""
    assert not any(trace.summary()["tasks"]["misuse"].values())
    return sorted((task["name"], task["runs"]) for task in trace.tasks().to_pylist())


def test_a_generator_counts_once_and_is_not_charged_for_its_consumer(record: Record) -> None:
    trace = record("""
        @weftline.span("numbers", size=3)
        def numbers():
            with weftline.span("inside"):
                yield from range(3)
        for number in numbers():
            with weftline.span("consumer"):
                print(number)
        numbers()
    """)
    assert lives(trace) == [("numbers", 4)]
    calls = {row["name"]: row["calls"] for row in own(trace.profile()).to_pylist()}
    assert calls == {"numbers": 1, "inside": 1, "consumer": 3}
    spans = own(trace.spans()).to_pylist()
    order = [(span["name"], span["lane"]) for span in spans]
    assert order == ([("inside", 1), ("numbers", 0), ("consumer", 0)] * 4)[:-1]
    assert spans[1]["arguments"] == '{"size":3}'


def test_a_generator_is_sent_thrown_and_closed(record: Record) -> None:
    trace = record("""
        import inspect, threading
        @weftline.span
        def echo():
            try:
                print((yield 1))
                yield 2
            except KeyError as error:
                print(repr(error))
                return (yield 3)
            finally:
                print("finally")
        first = echo()
        print(inspect.isgeneratorfunction(echo), next(first), first.send("sent"))
        print(first.throw(KeyError(5)))
        try:
            first.send("result")
        except StopIteration as stop:
            print(stop.value)
        second = echo()
        thread = threading.Thread(target=next, args=[second])
        thread.start()
        thread.join()
        del second
    """)
    assert lives(trace) == [("echo", 2), ("echo", 4)]


def test_coroutines_take_turns_and_know_their_parents(record: Record) -> None:
    trace = record("""
        import asyncio, inspect, types
        @weftline.span
        async def child(turns):
            with weftline.span("inside"):
                for _ in range(turns):
                    await asyncio.sleep(0)
            return turns
        @weftline.span
        async def cancelled():
            try:
                await asyncio.sleep(60)
            finally:
                print("cancelled")
        @weftline.span
        @types.coroutine
        def old():
            yield
        @weftline.span
        async def main():
            doomed = asyncio.create_task(cancelled())
            print(await asyncio.gather(child(2), child(5)), await old())
            doomed.cancel()
            print(await asyncio.gather(doomed, return_exceptions=True))
        print(inspect.iscoroutinefunction(main), asyncio.run(main()))
    """)
    others = [life for life in lives(trace) if life[0] != "main"]
    assert others == [("cancelled", 2), ("child", 3), ("child", 6), ("old", 2)]
    tasks = trace.tasks().to_pylist()
    [main] = [task for task in tasks if task["name"] == "main"]
    assert [task["parent"] for task in tasks if task is not main] == [main["id"]] * 4
    assert {
        span["lane"] for span in own(trace.spans()).to_pylist() if span["name"] == "inside"
    } == {1}


def test_async_generators_are_sent_thrown_closed_and_abandoned(record: Record) -> None:
    trace = record("""
        import asyncio, inspect
        @weftline.span
        async def stream():
            try:
                print((yield 1))
                await asyncio.sleep(0)
                yield 2
            except KeyError:
                yield 3
            finally:
                await asyncio.sleep(0)
                print("finally")
        async def main():
            asyncio.get_running_loop().set_exception_handler(lambda _, context: print(context))
            print([value async for value in stream()])
            other = stream()
            print(await anext(other), await other.asend("sent"), await other.athrow(KeyError()))
            await other.aclose()
            await anext(abandoned)
        abandoned = stream()
        print(inspect.isasyncgenfunction(stream), asyncio.run(main()))
    """)
    assert lives(trace) == [("stream", 3), ("stream", 5), ("stream", 6)]


def test_a_profile_counts_them_too(record: Record) -> None:
    source = """
        @weftline.span
        def numbers():
            yield from range(3)
        for _ in range(7):
            with weftline.span("sum"):
                sum(numbers())
    """
    trace = record(source, "--profile")
    calls = {row["name"]: row["calls"] for row in own(trace.profile()).to_pylist()}
    assert (trace.is_profile, calls, len(trace.spans())) == (True, {"numbers": 7, "sum": 7}, 0)
    [row] = trace.summary()["tasks"]["types"]
    assert (row["completed"], row["yields"]) == (7, 21)


def test_spans_from_one_line_keep_their_own_ends(record: Record) -> None:
    """Whether they are made anew or kept, in a task or not, or begin while recording is off."""
    trace = record("""
        import asyncio
        KEPT = weftline.span("kept")
        async def wait(number, event):
            with weftline.span("fresh", number=number), KEPT:
                weftline.attach(number=number)
                await event.wait()
                weftline.instant("before", number=number)
            weftline.instant("after", number=number)
        async def main():
            events, tasks = [asyncio.Event() for _ in range(6)], []
            for number, event in enumerate(events):
                if number == 2:
                    weftline.pause()
                call = weftline.span("task")(wait) if number == 4 else wait
                tasks.append(asyncio.create_task(call(number, event)))
                await asyncio.sleep(0)
                weftline.resume()
            for number in (1, 2, 0, 4, 5, 3):
                events[number].set()
                await tasks[number]
        asyncio.run(main())
    """)
    times = {(it["name"], it["arguments"]): it["time_ns"] for it in trace.instants().to_pylist()}
    spans = {(it["name"], it["arguments"]): it for it in own(trace.spans()).to_pylist()}
    for name in ("fresh", "kept"):
        assert (name, '{"number":2}') not in spans
        for number in (0, 1, 3, 5):
            arguments = f'{{"number":{number}}}'
            end = spans[name, arguments]["start_ns"] + spans[name, arguments]["duration_ns"]
            assert times["before", arguments] <= end <= times["after", arguments]


def test_a_kept_span_in_several_exit_stacks_keeps_its_own_ends(record: Record) -> None:
    trace = record("""
        import asyncio, contextlib
        KEPT = weftline.span("kept")
        def prepare(stack, number):
            stack.enter_context(KEPT)
            weftline.attach(number=number)
        async def wait(number, event):
            async with contextlib.AsyncExitStack() as outer:
                with contextlib.ExitStack() as inner:
                    prepare(outer if number % 2 else inner, number)
                    await event.wait()
                    weftline.instant("before", number=number)
            weftline.instant("after", number=number)
        async def main():
            events = [asyncio.Event() for _ in range(4)]
            tasks = [asyncio.create_task(wait(*it)) for it in enumerate(events)]
            await asyncio.sleep(0)
            for number in (1, 0, 3, 2):
                events[number].set()
                await tasks[number]
        asyncio.run(main())
    """)
    times = {(it["name"], it["arguments"]): it["time_ns"] for it in trace.instants().to_pylist()}
    spans = own(trace.spans()).to_pylist()
    assert len(spans) == 4
    for span in spans:
        end = span["start_ns"] + span["duration_ns"]
        assert times["before", span["arguments"]] <= end <= times["after", span["arguments"]]


OVERLAPPING = """
    import time
    def step(number):
        with weftline.span("step", number=number):
            yield
    first, second, third = steps = [step(number) for number in range(3)]
    next(first), time.sleep(0.2), next(second), next(third), next(third, 0)
    third = step(3)
    next(third), next(first, 0), next(third, 0), time.sleep(0.5), next(second, 0)
"""


def test_a_scope_judges_each_of_them_by_its_own_duration(record: Record, tmp_path: Path) -> None:
    rules = tmp_path / "rules"
    rules.write_text("record region(step) and lasts(150ms)")
    trace = record(OVERLAPPING, "--scope", str(rules))
    first, second = own(trace.spans()).to_pylist()
    assert (first["arguments"], second["arguments"]) == ('{"number":0}', '{"number":1}')
    assert first["start_ns"] + first["duration_ns"] + 500_000_000 <= (
        second["start_ns"] + second["duration_ns"]
    )
