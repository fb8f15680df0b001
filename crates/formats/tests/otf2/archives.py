"""`archives.py NAME FOLDER` writes the archive of that name, as FOLDER/run.otf2."""

import sys

import _otf2
from libotf2 import COMM_GROUP, COMM_SELF, CUDA, MPI, NONE, OPENMP, Archive, Location

BARRIER, BCAST, ALLREDUCE = 0, 1, 11


def ranks(archive: Archive, count: int) -> list[Location]:
    """The ranks run against the order of their locations."""
    return [archive.location(archive.process()) for _ in range(count)][::-1]


def messages(archive: Archive) -> None:
    """Each message has a size of its own."""
    a, b, c = everyone = ranks(archive, 3)
    world, odd = archive.world(everyone), archive.comm("odd", [2, 0])
    flagged = archive.comm("flagged", [2, 1], flags=1)
    sides = [archive.Group("", COMM_GROUP, MPI, 0, side) for side in ([0], [2, 1])]
    inter = archive.InterComm("inter", *sides, world, 0)
    alone = archive.Comm("self", archive.Group("", COMM_SELF, MPI, 0, []), NONE, 0)
    # Posted at one tick, and completed the other way round. The second is cancelled.
    for request, size in ((1, 1), (2, 99), (3, 2)):
        a.MpiIsend(10, 1, world, 7, size, request)
        b.MpiIrecvRequest(5, request)
    for rank in (a, b):
        rank.MpiRequestTest(15, 1)
        rank.MpiRequestCancelled(20, 2)
    a.MpiIsendComplete(30, 3)
    a.MpiIsendComplete(31, 1)
    b.MpiIrecv(40, 0, world, 7, 2, 3)
    b.MpiIrecv(41, 0, world, 7, 1, 1)
    a.MpiSend(50, 0, odd, 7, 3)
    a.MpiSend(51, 1, inter, 7, 4)
    a.MpiSend(52, 0, alone, 7, 5)
    a.MpiRecv(53, 0, alone, 7, 5)
    a.MpiSend(54, 2, world, 8, 6)
    b.MpiRecv(60, 0, inter, 7, 4)
    b.MpiSend(61, 2, flagged, 7, 7)
    c.enter(45, "MPI_Recv")
    c.MpiRecv(70, 1, odd, 7, 3)
    c.leave(71, "MPI_Recv")
    c.MpiRecv(72, 1, flagged, 7, 7)


def probes(archive: Archive) -> None:
    """A matching probe takes the first message, which is received last."""
    a, b = everyone = ranks(archive, 2)
    world = archive.world(everyone)
    for size in (1, 2, 3):
        a.MpiSend(size, 1, world, 0, size)
    b.MpiProbe(10, 0, world, 0, 2**64 - 1)
    b.MpiProbe(11, 0, world, 0, 100)
    b.MpiProbe(12, 0, world, 0, 101)
    b.MpiImrecvRequest(13, 100, 101)
    b.MpiRecv(14, 0, world, 0, 3)
    b.MpiMrecv(15, 101, 2)
    b.MpiImrecv(16, 101, 1)


def collectives(archive: Archive) -> None:
    """Each collective has a size of its own. Rank 1 has two threads, which take turns."""
    a = archive.location(archive.process())
    b = archive.location(process := archive.process())
    helper = archive.location(process, "helper")
    world = archive.world([a, b])
    alone = archive.Comm("self", archive.Group("", COMM_SELF, MPI, 0, []), NONE, 0)
    window = archive.RmaWin("window", world, 0)
    for time, size, members in ((10, 1, (a, helper)), (20, 2, (a, b))):
        for member in members:
            member.MpiCollectiveBegin(time)
            member.MpiCollectiveEnd(time + 5, BCAST, world, 1, size, 0)
    for member, order in ((a, (3, 4)), (b, (4, 3))):
        member.enter(30, "MPI_Iallreduce")
        member.NonBlockingCollectiveRequest(30, 3)
        member.NonBlockingCollectiveRequest(31, 4)
        member.leave(32, "MPI_Iallreduce")
        member.MpiCollectiveBegin(33)
        member.MpiCollectiveEnd(34, BARRIER, world, NONE, 5, 0)
        for time, size in zip((40, 41), order, strict=True):
            member.NonBlockingCollectiveComplete(
                time, ALLREDUCE, world, NONE, size, 0, size
            )
        member.MpiCollectiveBegin(50)
        member.MpiCollectiveEnd(51, BARRIER, alone, NONE, 6, 0)
        member.enter(60, "MPI_Win_fence")
        member.RmaCollectiveBegin(60)
        member.RmaCollectiveEnd(61, BARRIER, 3, window, NONE, 7, 0)
        member.leave(61, "MPI_Win_fence")


def one_sided(archive: Archive) -> None:
    a, _ = everyone = ranks(archive, 2)
    window = archive.RmaWin("window", archive.world(everyone), 0)
    stream = archive.location(
        archive.LocationGroup("gpu", 2, archive.node, 1), "stream", 2
    )
    device = archive.RmaWin("device", archive.world([a, stream], CUDA), 0)
    a.RmaWinCreate(1, window)
    a.RmaAcquireLock(2, window, 1, 9, 0)
    a.RmaPut(10, window, 1, 100, 5)
    a.RmaGet(11, window, 1, 200, 5)
    a.RmaAtomic(12, window, 1, 0, 8, 0, 6)
    a.RmaOpCompleteNonBlocking(20, window, 5)
    a.RmaOpCompleteRemote(21, window, 5)
    stream.RmaGet(30, device, 0, 300, 1)
    stream.RmaOpCompleteBlocking(35, device, 1)


def threads(archive: Archive) -> None:
    """Task "outer" spawns "inner" and "untied", which moves to the worker in mid-call."""
    process = archive.process()
    main, worker, child = (
        archive.location(process, name) for name in ("main", "worker", "child")
    )
    team = archive.world([main, worker], OPENMP)
    archive.region("taskwait", role=22)
    main.ThreadCreate(1, team, 1)
    child.ThreadBegin(2, team, 1)
    child.ThreadAcquireLock(3, OPENMP, 4, 1)
    child.ThreadEnd(4, team, 1)
    main.ThreadWait(5, team, 1)
    main.ThreadFork(10, OPENMP, 2)
    for thread, time in ((main, 11), (worker, 12)):
        thread.ThreadTeamBegin(time, team)
        thread.enter(time, "parallel")
    main.ThreadTaskCreate(20, team, 0, 1)
    main.ThreadTaskSwitch(25, team, 0, 1)
    main.enter(25, "outer")
    main.ThreadTaskCreate(26, team, 0, 2)
    main.ThreadTaskCreate(27, team, 0, 3)
    main.enter(28, "taskwait")
    main.ThreadTaskSwitch(30, team, 0, 3)
    main.enter(30, "untied")
    main.ThreadTaskSwitch(35, team, 0, 1)
    main.ThreadTaskSwitch(36, team, 0, 2)
    main.enter(36, "inner")
    main.leave(40, "inner")
    main.ThreadTaskComplete(40, team, 0, 2)
    main.ThreadTaskSwitch(41, team, 0, 1)
    worker.ThreadTaskSwitch(42, team, 0, 3)
    worker.leave(49, "untied")
    worker.ThreadTaskComplete(49, team, 0, 3)
    worker.ThreadTaskSwitch(49, team, 1, 0)
    main.leave(50, "taskwait")
    main.leave(51, "outer")
    main.ThreadTaskComplete(51, team, 0, 1)
    main.ThreadTaskSwitch(51, team, 0, 0)
    for thread, time in ((main, 61), (worker, 60)):
        thread.leave(time, "parallel")
        thread.ThreadTeamEnd(time, team)
    main.ThreadJoin(62, OPENMP)
    for time, name in enumerate(
        ["OmpTaskCreate", "OmpTaskSwitch", "OmpTaskComplete"], 70
    ):
        getattr(main, name)(time, 77)


def apex(archive: Archive) -> None:
    """Each process counts its GUIDs alike. "child" yields, and goes on on an earlier thread."""
    for _ in range(2):
        process = archive.process()
        first, second = (
            archive.location(process, "first"),
            archive.location(process, "second"),
        )
        root, child, leaf = 2**63 + 1, 2**62 + 1, 5
        for thread, start, end, name, guid, parent in (
            (second, 0, 10, "root", root, 0),
            (second, 20, 30, "child", child, root),
            (first, 31, 32, "leaf", leaf, child),
            (first, 40, 45, "child", child, root),
        ):
            attributes = [("GUID", "Uint64", guid), ("Parent GUID", "Uint64", parent)]
            thread.enter(start, name, attributes)
            thread.leave(end, name, attributes)


def values(archive: Archive) -> None:
    process = archive.process()
    thread, meter = archive.location(process), archive.location(process, "meter", 3)
    place = archive.SourceCodeLocation("solver.c", 42)
    thread.ProgramBegin(0, archive.string("/bin/app"), [archive.string("-n")])
    given = [("i8", "Int8", -3), ("i32", "Int32", -70000), ("f", "Float", 0.5)]
    given += [
        ("text", "StringRef", archive.string("é")),
        ("from", "SourceCodeLocationRef", place),
    ]
    thread.enter(1, "solve", given)
    thread.ParameterString(2, archive.Parameter("phase", 0), archive.string("warm"))
    thread.ParameterInt(2, step := archive.Parameter("step", 1), -1)
    thread.ParameterInt(2, step, -2)
    thread.ParameterUnsignedInt(2, archive.Parameter("size", 2), 2**64 - 1)
    thread.leave(3, "solve", [("residual", "Double", 1e-9)])
    handle = archive.IoHandle(
        "fd", archive.IoRegularFile("/data", archive.node), 0, 0, NONE, NONE
    )
    thread.IoOperationComplete(4, handle, 512, 0)
    outer = archive.CallingContext(archive.region("main"), NONE, NONE)
    inner = archive.CallingContext(archive.region("kernel"), place, outer)
    thread.CallingContextEnter(10, outer, 2)
    thread.CallingContextSample(
        11, inner, 2, archive.InterruptGenerator("timer", 0, 1, -6, 250)
    )
    thread.CallingContextLeave(12, outer)

    members = [
        archive.MetricMember("memory", "", 0, 17, 4, 0, 10, "bytes"),
        archive.MetricMember("slack", "", 0, 17, 8, 1, 0, ""),
        archive.MetricMember("load", "", 0, 17, 10, 1, 0, ""),
    ]
    instance = archive.MetricInstance(
        archive.MetricClass(members, 2, 1), meter.id, 1, process
    )
    readings = [_otf2.MetricValue() for _ in members]
    readings[0].unsigned_int, readings[1].signed_int, readings[2].floating_point = (
        3,
        -4,
        0.25,
    )
    meter.Metric(100, instance, [_otf2.Type(kind) for kind in (4, 8, 10)], readings)


def clocks(archive: Archive) -> None:
    """Three chunks a location, with mapping tables, and with none, one or three clock offsets."""
    archive.clock = (2 * 10**9, 10**15, 10**8)
    regions = [archive.region(f"region {index}") for index in range(100)]
    for index in range(100):
        archive.string(f"{index:3000}")
    for count in (0, 1, 3):
        thread = archive.location(archive.process())
        thread.map(3, dict(enumerate(regions[::-1])) if count else {5: 9, 2**31: 4})
        for time, offset in [(10**7, 900), (2 * 10**7, -7001), (3 * 10**7, 333)][
            :count
        ]:
            thread.offset(10**15 + time, offset)
        for step in range(25000):
            time, region = (
                10**15 + 10**5 + step * 1601,
                step % 100 if count or step else 2**31,
            )
            thread.Enter(time, region)
            thread.Leave(time + step % 1500, region)


def late_rank(archive: Archive) -> None:
    """Ranks 0, 1 and 2 come to each barrier after 10, 60 and 90 ms."""
    everyone = [archive.location(archive.process()) for _ in range(3)]
    world, ms = archive.world(everyone), 10**6
    for rank, work in zip(everyone, (10, 60, 90), strict=True):
        for start in range(0, 1000 * ms, 100 * ms):
            rank.enter(start, "work")
            rank.leave(start + work * ms, "work")
            rank.enter(start + work * ms, "MPI_Barrier")
            rank.MpiCollectiveBegin(start + work * ms)
            rank.MpiCollectiveEnd(start + 91 * ms, BARRIER, world, NONE, 0, 0)
            rank.leave(start + 91 * ms, "MPI_Barrier")


def flaws(archive: Archive) -> None:
    thread = archive.location(archive.process())
    thread.leave(1, "stray")
    thread.enter(2, "a")
    thread.enter(3, "b")
    thread.leave(4, "a")
    thread.leave(6, "b")
    thread.MpiSend(7, 5, archive.world([thread]), 0, 1)
    for time, guid in ((8, 1), (9, 2)):
        thread.enter(
            time,
            "loop",
            [("GUID", "Uint64", guid), ("Parent GUID", "Uint64", 3 - guid)],
        )
        thread.leave(time, "loop")
    thread.Enter(10, 999)


if __name__ == "__main__":
    written = Archive(sys.argv[2], "APEX version 2" if sys.argv[1] == "apex" else "")
    globals()[sys.argv[1]](written)
    written.close()
