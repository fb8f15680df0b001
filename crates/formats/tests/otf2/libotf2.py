"""Writes an archive through libotf2's own calls, with little ceremony."""

from collections.abc import Callable, Sequence
from typing import Any

import _otf2

NONE = 0xFFFFFFFF
MPI, OPENMP, CUDA = 4, 3, 5
COMM_LOCATIONS, COMM_GROUP, COMM_SELF = 4, 5, 6
TYPES = {"Uint64": 4, "Int8": 5, "Int32": 7, "Float": 9, "Double": 10, "StringRef": 11}
TYPES |= {"SourceCodeLocationRef": 20}

Attributes = Sequence[tuple[str, str, float]]


class Archive:
    """`archive.Region(...)` defines the next region, and returns its id."""

    def __init__(self, folder: str, creator: str = "") -> None:
        self.handle = _otf2.Archive_Open(folder, "run", 0, 256 << 10, 256 << 10, 1, 1)
        self.flush = _otf2.FlushCallbacks(pre_flush=self.agree, post_flush=None)
        _otf2.Archive_SetFlushCallbacks(self.handle, self.flush, None)
        _otf2.Archive_SetSerialCollectiveCallbacks(self.handle)
        _otf2.Archive_SetCreator(self.handle, creator)
        _otf2.Archive_OpenEvtFiles(self.handle)
        _otf2.Archive_OpenDefFiles(self.handle)
        self.writer = _otf2.Archive_GetGlobalDefWriter(self.handle)
        self.counts: dict[str, int] = {}
        self.ids: dict[tuple[str, str], int] = {}
        self.locations: list[Location] = []
        self.clock = (10**9, 0, 10**6)
        self.node = self.SystemTreeNode("node", "node", NONE)

    @staticmethod
    def agree(*_: object) -> object:
        return _otf2.FLUSH

    def __getattr__(self, kind: str) -> Callable[..., int]:
        def define(*fields: Any) -> int:
            ids = [
                self.string(field) if isinstance(field, str) else field
                for field in fields
            ]
            family = {"InterComm": "Comm", "MetricInstance": "MetricClass"}.get(
                kind, kind
            )
            number = self.counts[family] = self.counts.get(family, -1) + 1
            getattr(_otf2, f"GlobalDefWriter_Write{kind}")(self.writer, number, *ids)
            return number

        return define

    def once(self, kind: str, name: str, define: Callable[[], int]) -> int:
        if (kind, name) not in self.ids:
            self.ids[kind, name] = define()
        return self.ids[kind, name]

    def string(self, text: str) -> int:
        def define() -> int:
            number = self.counts["String"] = self.counts.get("String", -1) + 1
            _otf2.GlobalDefWriter_WriteString(self.writer, number, text)
            return number

        return self.once("String", text, define)

    def region(self, name: str, role: int = 1) -> int:
        fields = (name, name, "", role, 1, 0, "app.c", 7, 9)
        return self.once("Region", name, lambda: self.Region(*fields))

    def attribute(self, name: str, kind: str) -> int:
        return self.once(
            "Attribute", name, lambda: self.Attribute(name, "", TYPES[kind])
        )

    def process(self, name: str = "process") -> int:
        return self.LocationGroup(name, 1, self.node, NONE)

    def location(self, group: int, name: str = "thread", kind: int = 1) -> "Location":
        location = Location(self, self.Location(name, kind, 1, group))
        self.locations.append(location)
        return location

    def world(self, ranks: Sequence["Location"], paradigm: int = MPI) -> int:
        self.Group("", COMM_LOCATIONS, paradigm, 0, [rank.id for rank in ranks])
        return self.comm("world", range(len(ranks)), paradigm)

    def comm(
        self, name: str, ranks: Sequence[int], paradigm: int = MPI, flags: int = 0
    ) -> int:
        return self.Comm(
            name, self.Group("", COMM_GROUP, paradigm, flags, list(ranks)), NONE, 0
        )

    def close(self) -> None:
        _otf2.GlobalDefWriter_WriteClockProperties(self.writer, *self.clock, 2**64 - 1)
        _otf2.Archive_Close(self.handle)


class Location:
    """`location.MpiSend(time, ...)` writes an event."""

    def __init__(self, archive: Archive, number: int) -> None:
        self.archive, self.id = archive, number
        self.writer = _otf2.Archive_GetEvtWriter(archive.handle, number)
        self.definitions = _otf2.Archive_GetDefWriter(archive.handle, number)

    def __getattr__(self, kind: str) -> Callable[..., None]:
        def write(time: int, *fields: Any, attributes: Attributes = ()) -> None:
            listed = _otf2.AttributeList_New() if attributes else None
            for name, form, value in attributes:
                add = getattr(_otf2, f"AttributeList_Add{form}")
                add(listed, self.archive.attribute(name, form), value)
            getattr(_otf2, f"EvtWriter_{kind}")(self.writer, listed, time, *fields)

        return write

    def enter(self, time: int, name: str, attributes: Attributes = ()) -> None:
        self.Enter(time, self.archive.region(name), attributes=attributes)

    def leave(self, time: int, name: str, attributes: Attributes = ()) -> None:
        self.Leave(time, self.archive.region(name), attributes=attributes)

    def map(self, kind: int, pairs: dict[int, int]) -> None:
        """The table is dense if its keys count from 0."""
        table = _otf2.IdMap_Create(
            int(list(pairs) != list(range(len(pairs)))), len(pairs)
        )
        for local, mapped in pairs.items():
            _otf2.IdMap_AddIdPair(table, local, mapped)
        _otf2.DefWriter_WriteMappingTable(self.definitions, kind, table)

    def offset(self, time: int, offset: int) -> None:
        _otf2.DefWriter_WriteClockOffset(self.definitions, time, offset, 0.0)
