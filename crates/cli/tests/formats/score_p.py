"""Writes the archives `locks` and `tasks` in the shapes that Score-P gives OpenMP. Times are ms."""

from contextlib import contextmanager

import otf2
from otf2.enums import GroupType, Paradigm, RegionRole

OMP = Paradigm.OPENMP


@contextmanager
def parallel(name, threads, end):
    with otf2.writer.open(name, timer_resolution=1000) as trace:
        tables = trace.definitions
        process = tables.location_group(
            "Process", system_tree_parent=tables.system_tree_node("n")
        )
        places = [
            tables.location(f"OMP thread {i}", group=process) for i in range(threads)
        ]
        writers = [trace.event_writer_from_location(place) for place in places]
        tables.group(
            "", group_type=GroupType.COMM_LOCATIONS, paradigm=OMP, members=places
        )
        group = tables.group(
            "t", group_type=GroupType.COMM_GROUP, paradigm=OMP, members=places
        )
        team = tables.comm("", group=group)

        def region(name, role):
            return tables.region(f"!$omp {name}", region_role=role, paradigm=OMP)

        outer = region("parallel @a.c:1", RegionRole.PARALLEL)
        barrier = region("implicit barrier @a.c:20", RegionRole.IMPLICIT_BARRIER)
        writers[0].thread_fork(0, OMP, threads)
        for writer in writers:
            writer.thread_team_begin(0, team)
            writer.enter(0, outer)
        yield writers, region, team, barrier
        for writer in writers:
            writer.leave(end, barrier)
            writer.leave(end, outer)
            writer.thread_team_end(end, team)
        writers[0].thread_join(end, OMP)


# Three threads come to a critical section, and each holds it for 100 ms.
with parallel("locks", 3, 301) as (writers, region, team, barrier):
    critical = region("critical @a.c:5", RegionRole.CRITICAL)
    block = region("critical sblock @a.c:6", RegionRole.CRITICAL_SBLOCK)
    for turn, writer in enumerate(writers):
        writer.enter(0, critical)
        writer.thread_acquire_lock(100 * turn, OMP, 1, turn + 1)
        writer.enter(100 * turn, block)
        writer.leave(100 * turn + 100, block)
        writer.thread_release_lock(100 * turn + 100, OMP, 1, turn + 1)
        writer.leave(100 * turn + 100, critical)
        writer.enter(100 * turn + 100, barrier)

# Thread 0 creates two tasks and runs the short one. Thread 1 runs the long one in the barrier.
with parallel("tasks", 2, 105) as (writers, region, team, barrier):
    create = region("create task @a.c:9", RegionRole.TASK_CREATE)
    body = region("task @a.c:9", RegionRole.TASK)
    wait = region("taskwait @a.c:12", RegionRole.TASK_WAIT)
    first, second = writers
    for number in (1, 2):
        first.enter(number, create)
        first.thread_task_create(number, team, 0, number)
        first.leave(number, create)
    first.enter(3, wait)
    second.enter(0, barrier)
    for thread, number, start, end in [(1, 1, 2, 102), (0, 2, 3, 13)]:
        writer = writers[thread]
        writer.thread_task_switch(start, team, 0, number)
        writer.enter(start, body)
        writer.leave(end, body)
        writer.thread_task_complete(end, team, 0, number)
        writer.thread_task_switch(end, team, thread, 0)
    first.leave(103, wait)
    first.enter(104, barrier)
